"""From the bytes of training logs to runs. Reading once and tailing are the same code."""

from aitkenwatch.logs.model.options import LogError, ReadOptions
from aitkenwatch.logs.model.run import Run, Series
from aitkenwatch.logs.workspace import Problem, Workspace, load

__all__ = ["LogError", "Problem", "ReadOptions", "Run", "Series", "Workspace", "load"]
