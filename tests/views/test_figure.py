"""Saved charts."""

import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from aitkenwatch.monitor import Settings, snapshot_of
from aitkenwatch.views.charts.description import Chart, ChartView, Line, Plot
from aitkenwatch.views.figure import ChartError, figure_from, figure_of, save_as_new, save_figure
from tests.engine.test_forecast import AWKWARD
from tests.helpers import cli, environment, power_law, write_csv
from tests.monitor.sweeps.grids import snapshot, write_grid

PNG = b"\x89PNG"


def texts_in(figure):
    """As the SVG file has them: mathematics would be split into pieces."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        picture = ElementTree.fromstring(figure.encoded("svg"))
    return [text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")]


def explain_in_a_process(prelude, *arguments):
    program = f"import sys; {prelude}; from aitkenwatch.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "explain", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment())


def test_explain_saves_a_chart_or_says_why_not(tmp_path):
    log = write_csv(tmp_path / "log.csv", loss=power_law(200))
    assert cli("explain", log, "--chart", tmp_path / "a.PNG").returncode == 0
    assert (tmp_path / "a.PNG").read_bytes().startswith(PNG)
    for name, message in (("log.csv", "must end in .svg or .png"), ("missing/a.svg", "No such file")):
        done = cli("explain", log, "--chart", tmp_path / name)
        assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert log.read_text().startswith("step,loss")


def test_only_a_saved_chart_needs_matplotlib(tmp_path):
    log = write_csv(tmp_path / "log.csv", loss=power_law(200))
    without = "sys.modules['matplotlib'] = None; import aitkenwatch.tui.app"
    assert explain_in_a_process(without, log).returncode == 0
    done = explain_in_a_process(without, log, "--chart", tmp_path / "a.svg")
    assert (done.returncode, done.stdout) == (1, "")
    assert 'pip install ".[plot]"' in done.stderr


def test_a_spike_keeps_its_value_in_the_picture(tmp_path):
    norm = power_law(5000, floor=0.6, size=0, noise=0.05)
    norm[3001] = 2.07
    write_csv(tmp_path / "log.csv", loss=power_law(5000), grad_norm=norm)
    assert {"loss", "grad_norm", "2.07"} <= set(texts_in(figure_of(snapshot_of([str(tmp_path)], Settings()))))


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("$x$", "$x$"),
        ("$\\frac{$", "$\\frac{$"),
        ("_a", "_a"),
        ("a\x1b[2J\uffff", "a\\x1b[2J\\uffff"),
        ("损<&", "损<&"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_names_stay_text(name, shown):
    lines = [Line(label, np.arange(50.0), power_law(50)) for label in (name, "other")]
    texts = texts_in(figure_from([Chart([Plot(lines)], title=name)]))
    assert texts.count(shown) == 3


def test_a_sweep_is_drawn_by_its_leaders(tmp_path):
    write_grid(tmp_path)
    texts = texts_in(figure_of(snapshot(tmp_path)))
    assert {"1. lr=0.1", "5. lr=0.001", "val_loss"} <= set(texts)
    assert any(text.endswith("the leading 5 of 6 runs") for text in texts)


@pytest.mark.parametrize("name", AWKWARD)
def test_any_curve_can_be_saved(name):
    values = np.asarray(AWKWARD[name], dtype=float)
    chart = Chart([Plot([Line("loss", np.arange(float(len(values))), values)])])
    view = ChartView(log_x=len(name) % 3 == 0, log_y=len(name) % 2 == 0)
    assert "loss" in texts_in(figure_from([chart], view))


def test_a_new_file_overwrites_nothing_and_stays_in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figure = figure_from([Chart([Plot([Line("loss", np.arange(50.0), power_law(50))])])])
    (tmp_path / "chart-runs-a.png").write_text("mine")
    (tmp_path / "chart-runs-a-2.png").symlink_to(tmp_path / "elsewhere")
    assert str(save_as_new(figure, "../runs/a")) == "chart-runs-a-3.png"
    assert (tmp_path / "chart-runs-a.png").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()
    with pytest.raises(ChartError, match="cannot write"):
        save_figure(figure, tmp_path / "chart-runs-a.png/b.svg")
