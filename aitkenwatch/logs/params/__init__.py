"""What tells one run from another: the params in its config and its name, and the folder that its sweep is in."""

from aitkenwatch.logs.params.configured import Configured, configured
from aitkenwatch.logs.params.folders import folder_around, sweep_folders
from aitkenwatch.logs.params.kinds import REPEATS, Param, ParamKind, is_a_size, is_round
from aitkenwatch.logs.params.run_names import Naming, naming_of

__all__ = [
    "REPEATS",
    "Configured",
    "Naming",
    "Param",
    "ParamKind",
    "configured",
    "folder_around",
    "is_a_size",
    "is_round",
    "naming_of",
    "sweep_folders",
]
