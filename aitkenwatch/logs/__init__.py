"""From the bytes of training logs to runs. Reading once and tailing are the same code.

Other packages import from here, or from `model`. Inside, each room imports only from those after it:

    workspace -> runs -> files -> formats -> frameworks -> config -> model
"""

from aitkenwatch.logs.files.discovery import find_logs
from aitkenwatch.logs.formats import Format, event_record, format_of
from aitkenwatch.logs.formats.delimited import NumberedRow, rows_in
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind
from aitkenwatch.logs.model.run import Run
from aitkenwatch.logs.model.series import Series
from aitkenwatch.logs.workspace import Workspace, load

__all__ = [
    "Format",
    "LogError",
    "NumberedRow",
    "Problem",
    "ProblemKind",
    "ReadOptions",
    "Run",
    "Series",
    "Workspace",
    "event_record",
    "find_logs",
    "format_of",
    "load",
    "rows_in",
]
