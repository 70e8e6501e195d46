"""What the user may tell any callback. A wrong value raises at once, before any training."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypedDict

from aitkenwatch.engine import Tolerance
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.stop_files import REQUEST_NAME

Folder = str | os.PathLike[str]
GivenMode = Literal["min", "max", "auto"]


class Keywords(TypedDict, total=False):
    """The keywords that every callback passes on to `Options`."""

    mode: GivenMode
    tolerance: str | float
    target: float | None
    min_epochs: float
    min_steps: float
    stop_file: str
    judge: bool


@dataclass(frozen=True, kw_only=True)
class Options:
    monitor: str | None = None
    """The series to judge the run by, alone. By default it is judged by all that it logs."""
    mode: GivenMode = "auto"
    """The way in which `monitor` should move, where its name does not say."""
    tolerance: str | float = "auto"
    """The gain that is not worth waiting for: a share such as `"1%"`, or an amount."""
    target: float | None = None
    """A value of the metric that is good enough."""
    min_epochs: float = 0
    min_steps: float = 0
    """Nothing stops the job before it has done this many."""
    folder: Folder | None = None
    """A folder of this job's own, to look in for requests and to save in."""
    stop_file: str = REQUEST_NAME
    judge: bool = True
    """False leaves verdicts to a watcher outside, and only honours requests."""

    def __post_init__(self) -> None:
        if not isinstance(self.monitor, str | None):
            raise ValueError(f"monitor must be a name or None, not {self.monitor!r}")
        if self.mode not in ("min", "max", "auto"):
            raise ValueError(f"mode must be 'min', 'max' or 'auto', not {self.mode!r}")
        Tolerance.parse(self.tolerance)
        if self.target is not None and not (isinstance(self.target, Real) and math.isfinite(self.target)):
            raise ValueError(f"target must be a finite number or None, not {self.target!r}")
        for name, least in (("min_epochs", self.min_epochs), ("min_steps", self.min_steps)):
            if not (isinstance(least, Real) and 0 <= least < math.inf):
                raise ValueError(f"{name} must be a number from 0 up, not {least!r}")
        if self.folder is not None and "://" in os.fspath(self.folder):
            raise ValueError("folder must be on a disk, not a URL")
        if self.stop_file in ("", os.curdir, os.pardir) or os.path.basename(self.stop_file) != self.stop_file:
            raise ValueError(f"stop_file must be a plain file name, not {self.stop_file!r}")

    def settings(self) -> Settings:
        return Settings(
            metric=self.monitor,
            mode=None if self.mode == "auto" else self.mode,
            tolerance=Tolerance.parse(self.tolerance),
            target=self.target,
        )

    def allows_a_stop(self, steps: float, epochs: float) -> bool:
        return steps >= self.min_steps and epochs >= self.min_epochs
