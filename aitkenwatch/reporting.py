"""`report`: the command's answers, as objects. It runs the command's own code, and adds no rule."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from aitkenwatch.cli import values
from aitkenwatch.engine import Forecast, Tolerance
from aitkenwatch.logs import LogError, Problem, ProblemKind, ReadOptions, Run
from aitkenwatch.logs.model.problems import short_list
from aitkenwatch.logs.workspace import PathLike
from aitkenwatch.monitor import RunStatus, Settings, Snapshot, snapshot_of
from aitkenwatch.monitor.deadline import parse_deadline
from aitkenwatch.views.document import report_json
from aitkenwatch.views.figure import figure_of
from aitkenwatch.views.flat import Row, rows_of
from aitkenwatch.views.page import Table, as_html, as_markdown, as_text, tables_of
from aitkenwatch.views.rows import verdict_word
from aitkenwatch.views.summary import facts_about
from aitkenwatch.views.words import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Value = TypeVar("Value")


class Fields(dict[str, Any]):
    """An object of the JSON, whose fields are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no field {name!r}, only {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class RunReport(Fields):
    """One of the JSON's runs, with what it was made from."""

    def __init__(self, fields: Fields, status: RunStatus, snapshot: Snapshot) -> None:
        super().__init__(fields)
        self._status = status
        self._snapshot = snapshot

    @property
    def forecast(self) -> Forecast:
        """For what the JSON leaves out, such as the value at any step."""
        return self._status.forecast

    @property
    def run(self) -> Run:
        """Its series, as `load` gives them."""
        return self._status.run

    def plot(self) -> "Figure":
        return figure_of(self._snapshot, self._status)

    def _table(self) -> Table:
        verdict = "Verdict", plain(f"{verdict_word(self._status)}: {self.reason}")
        return Table(["Run", plain(self.name)], [*facts_about(self._status, time.time()), verdict])

    def __repr__(self) -> str:
        return as_text([self._table()])

    def _repr_html_(self) -> str:
        return as_html([self._table()])


class Report:
    """What `aitkenwatch report` says. Index it by a run's name, or iterate over its runs."""

    def __init__(self, snapshot: Snapshot, prune: bool) -> None:
        self._snapshot = snapshot
        self._prune = prune
        self._json = report_json(snapshot)
        document = json.loads(self._json, object_hook=Fields)
        self.runs: dict[str, RunReport] = {
            fields.name: RunReport(fields, status, snapshot)
            for fields, status in zip(document.runs, snapshot.by_name(), strict=True)
        }
        self.sweeps: dict[str, Fields] = {sweep.name: sweep for sweep in document.sweeps}
        self.problems: list[str] = document.problems

    @property
    def rows(self) -> list[Row]:
        """Those of `--format csv`, as `pandas.DataFrame` takes them."""
        return rows_of(list(self))

    def to_json(self) -> str:
        return self._json

    def to_markdown(self) -> str:
        return as_markdown(tables_of(self._snapshot, self._prune))

    def plot(self) -> "Figure":
        """That of `--chart`. It needs the `plot` extra."""
        return figure_of(self._snapshot)

    def __getitem__(self, name: str) -> RunReport:
        if name not in self.runs:
            raise KeyError(f"there is no run named {name!r}, only {short_list(self.runs)}")
        return self.runs[name]

    def __contains__(self, name: object) -> bool:
        return name in self.runs

    def __iter__(self) -> Iterator[RunReport]:
        return iter(self.runs.values())

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        return as_text(tables_of(self._snapshot, self._prune, brief=True))

    def _repr_html_(self) -> str:
        return as_html(tables_of(self._snapshot, self._prune))


def _checked(name: str, given: object, parse: Callable[[str], Value]) -> Value | None:
    """As the option of that name would take its text."""
    try:
        return None if given is None else parse(str(given))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _deadline(given: str | datetime | timedelta | None) -> float | None:
    now = time.time()
    if isinstance(given, timedelta):
        given = datetime.fromtimestamp(now).astimezone() + given
    return _checked("deadline", given, lambda text: parse_deadline(text, now))


def report(
    *paths: PathLike,
    metric: str | None = None,
    mode: Literal["min", "max"] | None = None,
    tolerance: str | float = "auto",
    target: float | None = None,
    total_steps: float | None = None,
    stage: float | None = None,
    baseline: PathLike | None = None,
    deadline: str | datetime | timedelta | None = None,
    prune: bool = False,
    keep: int = 1,
    same_task: bool = False,
    step: str | None = None,
    pattern: str | None = None,
    exclude: str | Iterable[str] = (),
) -> Report:
    """Read and forecast the runs under these files and folders, as `aitkenwatch report` does.

    The keywords are the command's options; its environment variables are not read. A wrong one raises `ValueError`,
    and a path or a baseline that cannot be found raises `LogError`.
    """
    if not paths:
        raise ValueError("report needs at least one path")
    if mode not in (None, "min", "max"):
        raise ValueError(f"mode: must be min or max, not {mode!r}")
    settings = Settings(
        reading=ReadOptions(
            metric=metric,
            step=step,
            pattern=_checked("pattern", pattern, values.line_pattern),
            exclude=(exclude,) if isinstance(exclude, str) else tuple(exclude),
        ),
        metric=metric,
        mode=mode,
        tolerance=_checked("tolerance", tolerance, Tolerance.parse) or Tolerance(),
        target=_checked("target", target, values.real),
        total_steps=_checked("total_steps", total_steps, values.positive),
        stage=_checked("stage", stage, values.positive),
        baseline=_checked("baseline", baseline and os.fspath(baseline), values.name_or_path),
        deadline=_deadline(deadline),
        prune=prune,
        keep=_checked("keep", keep, values.count) or 1,
        same_task=same_task,
    )
    for path in paths:
        if not os.path.exists(path):
            raise LogError(Problem(ProblemKind.NO_SUCH_PATH, path=os.fspath(path)))
    snapshot = snapshot_of([os.fspath(path) for path in paths], settings)
    for problem in snapshot.problems:
        if problem.kind is ProblemKind.NO_BASELINE:
            raise LogError(problem)
    return Report(snapshot, prune)
