"""What the hard cases are written with. All their numbers are invented; `r` is a seeded generator."""

import json
from dataclasses import dataclass, field

import numpy as np

CASES = {}


@dataclass(frozen=True)
class Case:
    lines: list[str]
    file: str = "metrics.csv"
    config: dict = field(default_factory=dict)
    options: tuple[str, ...] = ()
    safe_until: float = 0.9
    """A stop before this share of the lines is false."""
    stop_by: float | None = None
    """A hopeless run must be stopped by this share."""
    never: str | None = None
    """A verdict that is wrong for the whole log."""
    is_a_run: bool = True
    also_at: tuple[int, ...] = ()
    """Further cuts, for a stop that would last only a few lines."""


def case(make):
    CASES[make.__name__] = make
    return make


def rows_of(columns):
    return zip(*columns.values(), strict=True)


def table(columns, **more) -> Case:
    """None is an empty cell."""
    rows = (",".join("" if value is None else f"{value:.7g}" for value in row) for row in rows_of(columns))
    return Case([",".join(columns), *rows], **more)


def json_lines(columns, **more) -> Case:
    """None leaves the key out of that line."""
    lines = []
    for row in rows_of(columns):
        pairs = zip(columns, row, strict=True)
        lines.append(json.dumps({name: plain(value) for name, value in pairs if value is not None}))
    return Case(lines, "metrics.jsonl", **more)


def plain(value):
    return int(value) if isinstance(value, int | np.integer) else float(f"{value:.6g}")


def console(template, *columns, **more) -> Case:
    """The template, filled in once for each row of the columns. It may span several lines."""
    text = "\n".join(template.format(*row) for row in zip(*columns, strict=True))
    return Case(text.splitlines(), "train.log", **more)


def noisy(r, level, size):
    return level * np.exp(size * r.standard_normal(np.shape(level)))


def jitter(r, level, size):
    return level + size * r.standard_normal(np.shape(level))


def steps(last, every=1):
    return np.arange(every, last + 1, every)


def flat(s, level):
    return np.full(len(s), float(level))


def rise(x):
    return 1 / (1 + np.exp(-np.clip(x, -50, 50)))


def ramp(s, start, end):
    return np.clip((s - start) / (end - start), 0, 1)


def fade(s, start, time):
    """0 before the start, then 1 and dying away."""
    return (s >= start) * np.exp(-np.maximum(s - start, 0) / time)


def half_cosine(x):
    return (1 + np.cos(np.pi * x)) / 2


def cosine(s, warm_up, peak):
    return peak * ramp(s, 0, warm_up) * half_cosine(ramp(s, warm_up, s[-1]))


def linear(s, warm_up, peak):
    return peak * ramp(s, 0, warm_up) * (1 - ramp(s, warm_up, s[-1]))


def every(s, interval, values, otherwise=None):
    return [value if step % interval == 0 else otherwise for step, value in zip(s, values, strict=True)]


def carried(s, interval, values, first):
    """The latest value measured at a multiple of the interval, repeated on every row."""
    shown = []
    latest = first
    for step, value in zip(s, values, strict=True):
        if step % interval == 0:
            latest = value
        shown.append(latest)
    return shown
