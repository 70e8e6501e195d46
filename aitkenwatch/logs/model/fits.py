"""A column such as `fold`, `run` or `phase`, whose change begins a new fit in the same file."""

from dataclasses import dataclass

import numpy as np

from aitkenwatch.logs.model.points import Floats

_FEWEST_ROWS = 2
"""Derived: a label that changes at every row counts the rows, and parts no curves."""


@dataclass(frozen=True, kw_only=True)
class FitLabel:
    """What one such column has shown so far."""

    values: tuple[float, ...] = ()
    """One for each fit."""
    first_row: float = 0.0
    """Of the latest fit."""
    rows: int = 0
    """How many the latest fit has."""
    parts_fits: bool = True
    """False once it has come back to an earlier value, as when folds take turns, or has changed too soon."""

    def after(self, rows: Floats, values: Floats) -> "FitLabel":
        if not (self.parts_fits and len(values)):
            return self
        before = np.concatenate((self.values[-1:] or [np.nan], values[:-1]))
        starts = np.flatnonzero(values != before)
        if not len(starts):
            return FitLabel(values=self.values, first_row=self.first_row, rows=self.rows + len(values))
        lengths = np.diff(starts, prepend=-self.rows)[0 if self.values else 1 :]
        seen = (*self.values, *values[starts].tolist())
        if (lengths < _FEWEST_ROWS).any() or len(set(seen)) < len(seen):
            return FitLabel(parts_fits=False)
        return FitLabel(values=seen, first_row=float(rows[starts[-1]]), rows=len(values) - int(starts[-1]))

    @property
    def has_changed(self) -> bool:
        return len(self.values) > 1
