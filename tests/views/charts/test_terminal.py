"""What a chart must show of any curve."""

import re

import numpy as np
import pytest
from rich.cells import cell_len

from aitkenwatch.views.charts.cursor import reading_of
from aitkenwatch.views.charts.description import (
    ON_EVERYTHING,
    ON_THE_CURVE,
    ON_THE_FINISH,
    ON_THE_SPIKES,
    Band,
    Chart,
    ChartView,
    Dot,
    Event,
    Level,
    Line,
    Mark,
    Plot,
)
from aitkenwatch.views.charts.layout import figure, lay_out, step_axis
from aitkenwatch.views.charts.rulers import LABEL_WIDTH, cell_of
from aitkenwatch.views.charts.terminal import draw, plot_width
from tests.engine.test_forecast import AWKWARD
from tests.helpers import power_law

FOCUSES = (ON_THE_CURVE, ON_THE_SPIKES, ON_THE_FINISH, ON_EVERYTHING)


def chart_of(values, focus=ON_THE_CURVE, **more):
    return Chart([Plot([Line("loss", np.arange(float(len(values))), values)], focus=focus)], **more)


def text_of(chart, view=None, width=80, height=14):
    return [line.plain for line in draw(chart, view or ChartView(), width, height)]


def ticks_in(lines):
    return [float(line[:LABEL_WIDTH]) for line in lines if "┤" in line]


def shows(chart, view, width, height, step, value):
    """Whether a value is written out at an edge, or something is drawn in the very cell where it belongs."""
    rows = text_of(chart, view, width, height)[1:-2]
    x = step_axis(chart, view)
    y = lay_out(chart.plots[0], x, 2 * plot_width(width), view).axis
    share = float(y.share(value))
    if not -1e-9 <= share <= 1 + 1e-9:
        edge = rows[0 if share > 1 else -1][LABEL_WIDTH:]
        return ("↑" if share > 1 else "↓") in edge and figure(value) in edge
    row = rows[len(rows) - 1 - round(share * (4 * len(rows) - 1)) // 4][LABEL_WIDTH + 1 :]
    # A point on the border of two cells may go to either.
    slack = 1e-6 * (x.high - x.low)
    return any(row[cell_of(x, at, len(row))] not in " │" for at in (max(step - slack, x.low), step + slack))


@pytest.mark.parametrize("seed", range(150))
def test_the_highest_and_the_lowest_value_in_view_are_drawn_as_logged(seed):
    rng = np.random.default_rng(seed)
    count = 1_000_000 if seed < 6 else int(10 ** rng.uniform(0.7, 4.5))
    values = power_law(count, floor=0.5, size=rng.choice([0, 1, 50]), noise=rng.choice([0, 0.01, 0.2]), seed=seed)
    values[rng.integers(count, size=rng.integers(3))] = rng.choice([np.nan, np.inf])
    place = rng.choice([0, count - 1, *rng.integers(count, size=4)])
    values[place] = rng.choice([2.07, 2.07, 0.01, -3, 1e9])
    chart = chart_of(values, FOCUSES[rng.integers(len(FOCUSES))])
    zoom = int(rng.integers(np.log2(count) - 1))
    view = ChartView(log_x=rng.random() < 0.2, log_y=rng.random() < 0.2, zoom=zoom, cursor=float(max(place, 1)))
    width, height = rng.integers(40, 200), rng.integers(6, 50)

    x, steps = step_axis(chart, view), np.arange(count)
    in_view = steps[(steps >= x.low) & (steps <= x.high) & np.isfinite(values)]
    for step in (in_view[values[in_view].argmax()], in_view[values[in_view].argmin()]):
        assert shows(chart, view, width, height, step, values[step])


@pytest.mark.parametrize("count", [300, 40_000, 1_000_000])
@pytest.mark.parametrize("zoom", [0, 3, 6])
def test_a_spike_is_given_its_value_and_the_cursor_finds_it(count, zoom):
    values = power_law(count, floor=0.6, size=0, noise=0.05)
    place = count // 3 + 1
    values[place] = 2.07
    chart, view = chart_of(values, ON_THE_SPIKES), ChartView(zoom=zoom, cursor=place + 0.001)
    # When zoomed in, the spike's own flank may lie between the arrow and the value.
    assert re.search(r"↑.{0,2}2\.07", text_of(chart, view)[1])
    assert reading_of(chart, view, plot_width(80)) == f"step {place:,} · loss 2.07"


@pytest.mark.parametrize("count", [30, 150, 20_000])
@pytest.mark.parametrize("place", [0.6, 1.0])
def test_the_first_loss_and_a_spike_are_labelled_and_do_not_flatten_the_chart(count, place):
    loss = power_law(count)
    loss[0], loss[int(place * (count - 1))] = 1000, 777
    lines = text_of(chart_of(loss))
    assert max(ticks_in(lines)) < 8
    assert re.findall(r"\d{3,}", lines[1][LABEL_WIDTH:]) == ["1000", "777"]


def test_a_spike_that_takes_a_while_to_heal_does_not_flatten_the_chart():
    loss = power_law(2000)
    loss[1000:1120] += 500 * 0.95 ** np.arange(120)
    assert max(ticks_in(text_of(chart_of(loss)))) < 8


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("seed", range(4))
def test_any_curve_fits_any_view(name, seed):
    rng, values = np.random.default_rng(seed), np.asarray(AWKWARD[name], dtype=float)
    steps = np.arange(float(len(values)))
    ahead = Band(steps[-1] + np.array([0.0, 100]), *np.outer([0.1, 0.2, 0.4], [1, 1]))
    lines = [Line("loss", steps, values, forecast=ahead, tag="12"), Line("other", steps, values[::-1], tag="B")]
    plots = [Plot(lines, level=Level("target", 0.5), best=Dot(1, 0.5), focus=focus) for focus in FOCUSES[seed:]]
    marks = [Mark("now", 5), *(Mark(event.name, 0, event) for event in Event)]
    chart = Chart(plots, "a run", marks=marks, last_step=900, seconds_per_step=2.0)
    view = ChartView(*(rng.random(3) < 0.5).tolist(), int(rng.integers(6)), rng.choice([None, 3.0]))
    width, height = rng.integers(20, 200), rng.integers(4, 50)
    drawn = text_of(chart, view, width, height)
    assert len(drawn) == height
    assert max(map(cell_len, drawn)) <= max(width, 31)
    assert bool(reading_of(chart, view, plot_width(width))) == (view.cursor is not None)


def test_a_distant_plan_does_not_squeeze_the_curve():
    chart = chart_of(power_law(100), marks=[Mark("now", 99), Mark("plan", 50_000)], last_step=50_000)
    near, whole = (text_of(chart, view)[1] for view in (ChartView(), ChartView(log_x=True)))
    assert near.index("now") > 20
    assert near.endswith("plan 50k →")
    assert "→" not in whole


@pytest.mark.parametrize("seed", range(30))
def test_every_mark_is_named_on_the_ruler_or_in_the_legend(seed):
    rng = np.random.default_rng(seed)
    labels = dict(zip(Event, ("stopped", "best checkpoint", "restart", "regime"), strict=True))
    spread = rng.choice([2, 10, 100])
    marks = [Mark(label, 99 - rng.integers(spread), event) for event, label in labels.items()]
    lines = text_of(chart_of(power_law(100), title="a run", marks=marks))
    for event, label in labels.items():
        assert event.value in lines[-2]
        said = (f"{event.value} {label} ", f" {label} {event.value}")
        assert any(words in line for words in said for line in (lines[0], lines[-2]))


def test_a_level_off_the_scale_says_where_it_lies():
    plot = Plot([Line("loss", np.arange(100.0), power_law(100, floor=50))], level=Level("target", 0.5))
    assert "target 0.5 ↓" in "\n".join(text_of(Chart([plot]))[-4:-2])


@pytest.mark.parametrize("width", [50, 80, 160])
def test_the_flank_of_a_spike_neither_widens_the_scale_nor_gets_a_label(width):
    values = power_law(1500, floor=0.5, size=0, noise=0.08)
    values[900:940] = np.maximum(values[900:940], 4.783 * 0.93 ** np.arange(40))
    lines = text_of(chart_of(values, ON_THE_SPIKES), width=width)
    assert max(ticks_in(lines)) < 0.8
    assert re.findall(r"[\d.]+", "".join(line[LABEL_WIDTH:] for line in lines[1:-2])) == ["4.783"]
