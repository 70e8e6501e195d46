"""A terminal chart's margins: the ruler of steps with its marks, the labels of values, and the legend."""

from rich.text import Text

from aitkenwatch.views.charts.axes import Axis
from aitkenwatch.views.charts.description import FORECAST_INK, Chart, ChartView, Event, Line, Mark, Plot
from aitkenwatch.views.charts.layout import step_label
from aitkenwatch.views.names import shortened
from aitkenwatch.views.words import number

LABEL_WIDTH = 8
EVENT_STYLES = {Event.STOP: "bold red", Event.BEST: "green", Event.RESTART: "yellow", Event.REGIME: "yellow"}
# Sizes in cells, chosen by eye.
_CELLS_FOR_A_TICK = 12
_FEWEST_TICKS = 5
_LABEL_ROOMS = (32, 18, 12)
_LEAST_TITLE = 12
_RULE_ENDS = 4
_Ruler = list[tuple[str, str]]
"""A letter and its style for each cell."""


def cell_of(axis: Axis, step: float, width: int) -> int:
    return min(int(axis.share(step) * width), width - 1)


def _is_free(ruler: _Ruler, start: int, length: int) -> bool:
    return 0 <= start <= len(ruler) - length and all(style == "dim" for _, style in ruler[start : start + length])


def _has_room_for_a_word(ruler: _Ruler, start: int, length: int) -> bool:
    """A word between two glyphs would seem to belong to either."""
    neighbours = ruler[max(start - 1, 0) : start] + ruler[start + length : start + length + 1]
    return _is_free(ruler, start, length) and sum(style != "dim" for _, style in neighbours) == 1


def _place_glyphs(ruler: _Ruler, axis: Axis, marks: list[Mark]) -> dict[tuple[Event, str], list[int]]:
    """Returns their cells. The first of each kind gives way to the others by a cell or so, and is never left out."""
    placed: dict[tuple[Event, str], list[int]] = {}
    for event in Event:
        for label, step, _ in (it for it in marks if it.event is event and axis.low <= it.step <= axis.high):
            own = cell_of(axis, step, len(ruler))
            reach = 0 if (event, label) in placed else len(Event)
            nearby = sorted(range(own - reach, own + reach + 1), key=lambda cell: abs(cell - own))
            cell = next((cell for cell in nearby if _is_free(ruler, cell, 1)), None)
            if cell is not None:
                ruler[cell] = event.value, EVENT_STYLES[event]
                placed.setdefault((event, label), []).append(cell)
    return placed


def _place_events(ruler: _Ruler, axis: Axis, marks: list[Mark]) -> list[tuple[Event, str]]:
    """Puts each event's glyph on the ruler, and its word beside one of them. Returns those whose word found no room."""
    wordless = []
    for (event, label), cells in _place_glyphs(ruler, axis, marks).items():
        word = f" {label} "
        starts = [start for cell in reversed(cells) for start in (cell + 1, cell - len(word))]
        start = next((it for it in starts if _has_room_for_a_word(ruler, it, len(word))), None)
        if start is None:
            wordless.append((event, label))
        else:
            ruler[start : start + len(word)] = [(letter, EVENT_STYLES[event]) for letter in word]
    return wordless


def step_ruler(axis: Axis, width: int, chart: Chart, view: ChartView) -> tuple[list[Text], Text]:
    """Its two lines, and what the legend has to add to them."""
    ruler = [("─", "dim")] * width
    labels = " " * LABEL_WIDTH
    for tick in axis.ticks(max(width // _CELLS_FOR_A_TICK, _FEWEST_TICKS)):
        cell, label = cell_of(axis, tick, width), step_label(tick, chart, view)
        start = LABEL_WIDTH + 1 + min(cell - len(label) // 2, width - len(label))
        if start >= len(labels):
            ruler[cell] = "┬", "dim"
            labels = f"{labels.ljust(start)}{label} "
    wordless = _place_events(ruler, axis, chart.marks)
    line = Text.assemble((" " * LABEL_WIDTH + "└", "dim"), *ruler)
    unexplained = Text.assemble(*((f" {event.value} {label} ", EVENT_STYLES[event]) for event, label in wordless))
    return [line, Text(labels.rstrip(), "dim")], unexplained


def value_labels(axis: Axis, height: int) -> dict[int, str]:
    """By row, with as few digits as tell them apart."""
    # One label alone gives no scale.
    ticks = next(found for most in range(max(2, height // 2), 99) if len(found := axis.ticks(most)) > 1)
    is_plain = not axis.log and 1e-3 <= abs(axis.high) < 1e5
    for digits in range(2, LABEL_WIDTH):
        labels = [f"{tick:.{digits + 1}g}" if is_plain or not tick else number(tick, digits) for tick in ticks]
        if len(set(labels)) == len(labels):
            break
    rows = (height - 1 - round(float(axis.share(tick)) * (4 * height - 1)) // 4 for tick in ticks)
    return {row: label[:LABEL_WIDTH] for row, label in zip(rows, labels, strict=True)}


def _entry(line: Line, room: int, ascii_only: bool) -> tuple[str, str]:
    sample = line.ink.letter * 2 if ascii_only else "⠂⠂" if line.dashed else "⠒⠒"
    return f" {line.tag or sample} {shortened(line.label, room)} ", line.ink.terminal


def _legends(plot: Plot, ascii_only: bool) -> list[Text]:
    """From the fullest to the briefest."""
    main, *others = plot.lines
    band = [(" ░ 90% ", FORECAST_INK.terminal)] if main.forecast else []
    if not plot.series:
        named = [[_entry(line, room, ascii_only) for line in plot.lines] for room in _LABEL_ROOMS]
        return [*(Text.assemble(*it, *band) for it in named), Text.assemble(named[-1][0])]
    # The title names the main line.
    series = f" {shortened(plot.series, _LABEL_ROOMS[1])} ", main.ink.terminal
    named = [[_entry(line, room, ascii_only) for line in others] for room in _LABEL_ROOMS[:-1]]
    tags = [(f" {line.tag}", line.ink.terminal) for line in others if line.tag]
    brief = [*tags, (" others ", "dim")] if tags else []
    brief += [_entry(line, _LABEL_ROOMS[-1], ascii_only) for line in others if not line.tag]
    return [*(Text.assemble(series, *it, *band) for it in (*named, brief)), Text.assemble(series)]


def heading(title: str, plot: Plot | None, width: int, ascii_only: bool, marks: Text | None = None) -> Text:
    """A rule with the title and as much of the legend as fits. The title gives way only to the briefest."""
    legends = [Text.assemble(it, marks or "") for it in _legends(plot, ascii_only)] if plot else []
    room = width - _RULE_ENDS
    fitting = [it for it in legends if it.cell_len + min(len(title), width // 2) <= room]
    fitting += [it for it in legends[-1:] if it.cell_len + _LEAST_TITLE <= room]
    right = fitting[0] if fitting else Text()
    left = Text.assemble(("─ ", "dim"), (shortened(title, room - right.cell_len), "bold"), " ") if title else Text()
    return Text.assemble(left, ("─" * (width - left.cell_len - right.cell_len), "dim"), right)
