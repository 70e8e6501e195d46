"""What is on a chart, as plain data. Its names are already safe to show."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from aitkenwatch.logs.model.points import Floats


class Ink(NamedTuple):
    terminal: str
    letter: str
    """What stands for its dots in ASCII."""
    paper: str


MAIN_INK = Ink("cyan", "*", "#0b7a9e")
TRAINING_INK = Ink("blue", "+", "#7c8fc9")
BASELINE_INK = Ink("default", "=", "#6b6b6b")
FORECAST_INK = Ink("magenta", "~", "#a23b9c")
LEVEL_INK = Ink("green", "-", "#2e7d32")
RIVAL_INKS = (
    Ink("yellow", "&", "#d98e04"),
    Ink("green", "x", "#3c9a5f"),
    Ink("red", "#", "#c8453b"),
    Ink("blue", "%", "#5558c8"),
)


class Band(NamedTuple):
    """A 90% interval at some steps."""

    step: Floats
    low: Floats
    middle: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Line:
    """It has at least one point, and its steps rise."""

    label: str
    step: Floats
    value: Floats
    ink: Ink = MAIN_INK
    dashed: bool = False
    forecast: Band | None = None
    bounds: tuple[Floats, Floats] | None = None
    """An interval around each value."""
    tag: str = ""
    """Written at its end and in the legend, so that it can be told from its rivals without colour."""
    is_reference: bool = False
    """Such a line is drawn only as far as the others go."""


class Level(NamedTuple):
    label: str
    value: float


class Event(Enum):
    """Something that happened at a step, with its glyph. Where there is little room, the earlier ones keep it."""

    STOP = "■"
    BEST = "●"
    RESTART = "↻"
    REGIME = "◆"


class Mark(NamedTuple):
    label: str
    step: float
    event: Event | None = None
    """None for a point in time, such as the present or the plan's end."""


class Dot(NamedTuple):
    step: float
    value: float


class Focus(NamedTuple):
    """What the range of values is fitted to. The shares are chosen by eye."""

    early_share: float
    """This much of the start of each line may lie off the scale."""
    room: float
    """By how many times its own range the curve gives way to take in a logged extreme."""
    smooth: bool = True


ON_THE_CURVE = Focus(early_share=0.08, room=0.6)
ON_THE_FINISH = Focus(early_share=0.3, room=0.3)
"""Rivals differ by little of what they have all gained."""
ON_THE_SPIKES = Focus(early_share=0.08, room=3.0)
ON_EVERYTHING = Focus(early_share=0.0, room=0.0, smooth=False)


@dataclass(frozen=True, eq=False)
class Plot:
    """Lines on one axis of values. The first is the main one: it gets the range of its raw values, and the band."""

    lines: list[Line]
    series: str = ""
    """What the values are, where the lines are named after runs."""
    level: Level | None = None
    best: Dot | None = None
    focus: Focus = ON_THE_CURVE


@dataclass(frozen=True, eq=False)
class Chart:
    """Plots, from the top down, on one axis of steps. With none, there is nothing to draw."""

    plots: list[Plot]
    title: str = ""
    unit: str = "step"
    marks: list[Mark] = field(default_factory=list)
    last_step: float | None = None
    """Where the axis should end, if that lies ahead."""
    seconds_per_step: float | None = None

    @property
    def lines(self) -> list[Line]:
        return [line for plot in self.plots for line in plot.lines]

    @property
    def now(self) -> float:
        return float(self.plots[0].lines[0].step[-1])


@dataclass(frozen=True)
class ChartView:
    """How a chart is looked at."""

    log_x: bool = False
    log_y: bool = False
    by_time: bool = False
    zoom: int = 0
    """Each level halves the steps shown, around the cursor or else the present."""
    cursor: float | None = None
    """A step."""
    ascii_only: bool = False
