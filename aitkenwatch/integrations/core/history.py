"""All that a job has logged, kept in memory and in its checkpoints."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np

from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.log import printable
from aitkenwatch.logs.model.names import counts
from aitkenwatch.logs.model.points import Floats, Unit
from aitkenwatch.logs.runs.roles import completed, name_and_meaning

STATE_VERSION = 1
EPOCH = "epoch"


def number_of(value: Any) -> float | None:
    """None for anything but one number, which may be in a tensor."""
    if isinstance(value, str | bytes | bool):
        return None
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


class _Points:
    def __init__(self) -> None:
        self.step = array("d")
        self.value = array("d")

    def keep(self, count: int) -> None:
        del self.step[count:]
        del self.value[count:]


class History:
    def __init__(self) -> None:
        self.rows = 0
        """How many times values have been added since the job last started."""
        self.resumed_at: float | None = None
        self._points: dict[str, _Points] = {}
        self._is_resuming = False

    def __bool__(self) -> bool:
        return bool(self._points)

    def add(self, step: float, values: Mapping[str, Any]) -> None:
        """A value replaces one at the same step. A step that goes back is a restart, as in a log."""
        if self._is_resuming:
            self._restart_at(step)
        for name, given in values.items():
            value = given if type(given) is float else number_of(given)
            if value is None:
                continue
            points = self._points.get(name)
            if points is None:
                points = self._points[name] = _Points()
            elif points.step and step <= points.step[-1]:
                if step < points.step[-1]:
                    self._restart_at(step)
                points.keep(bisect_left(points.step, step))
            points.step.append(step)
            points.value.append(value)
        self.rows += 1

    def forget(self, name: str) -> None:
        self._points.pop(name, None)

    def resume(self) -> None:
        """The next values to be added are the first after a resume, and until then there is nothing new."""
        self.rows = 0
        self._is_resuming = True

    def _restart_at(self, step: float) -> None:
        for points in self._points.values():
            count = bisect_left(points.step, step)
            # NaN that ended a run is not NaN that it survived, which would make the policy patient with the next.
            while count and not math.isfinite(points.value[count - 1]):
                count -= 1
            points.keep(count)
        self.resumed_at = step
        self._is_resuming = False

    def state(self) -> dict[str, Any]:
        """Plain lists, which JSON and `torch.load(weights_only=True)` both accept."""
        series = {name: [points.step.tolist(), points.value.tolist()] for name, points in self._points.items()}
        return {"version": STATE_VERSION, "series": series}

    @staticmethod
    def of_state(state: Mapping[str, Any]) -> "History":
        if state.get("version") != STATE_VERSION:
            raise ValueError(f"the saved history is not of version {STATE_VERSION}")
        history = History()
        for name, (steps, values) in state["series"].items():
            if len(steps) != len(values):
                raise ValueError(f"the saved history of {name} is damaged")
            points = history._points[name] = _Points()
            points.step.extend(steps)
            points.value.extend(values)
        return history

    def _epochs_at(self, step: Floats) -> Floats | None:
        epochs = self._points.get(EPOCH)
        if epochs is None or not epochs.step:
            return None
        latest = np.array(epochs.step).searchsorted(step, side="right") - 1
        return np.array(epochs.value).take(latest.clip(min=0))

    def _series(self, logged_name: str, unit: Unit, facts: Facts) -> Series:
        points = self._points[logged_name]
        name, meaning = name_and_meaning(printable(logged_name))
        step = np.array(points.step)
        return Series(
            name=name,
            role=meaning.role,
            kind=meaning.kind,
            rank=meaning.rank,
            unit=unit,
            step=step,
            value=np.array(points.value),
            # As a clock, the steps show that all the series share one axis, which need not then be guessed.
            wall=step,
            epoch=self._epochs_at(step) if facts.epochs and unit == "step" else None,
        )

    def as_run(self, unit: Unit, facts: Facts) -> Run:
        """The run that a log of the same numbers would be read as."""
        names = [name for name, points in self._points.items() if points.step and counts(name) in (None, "epoch")]
        series = [self._series(name, unit, facts) for name in names]
        return Run(
            name="",
            path="",
            folder="",
            series=completed({it.name: it for it in series}),
            facts=facts,
            resumed_at=self.resumed_at,
        )
