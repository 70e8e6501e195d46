"""The chart and the why screen in the real app."""

import sys

import numpy as np
import pytest

from tests.helpers import power_law, write_csv
from tests.monitor.sweeps.grids import PLAN, write_grid
from tests.tui.driving import running, screen, showing


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Its gradient norm has one spike, at step 15,001."""
    monkeypatch.chdir(tmp_path)
    loss, norm = power_law(20_000, noise=0.03), power_law(20_000, floor=0.6, size=0, noise=0.05)
    norm[15_000] = 2.07
    write_csv(tmp_path / "run/log.csv", loss=loss, val_acc=1 - loss / 8, lr=np.full(20_000, 0.003), grad_norm=norm)
    return "run"


def body(app):
    return app.panels["body"].text


@pytest.mark.parametrize("ascii_only", [False, True])
async def test_a_stack_fits_a_small_terminal_and_one_cursor_reads_it_all(run, ascii_only):
    async with running(run, "Final", ascii_only=ascii_only, settings={"total_steps": 40_000}) as (app, pilot):
        assert "grad_norm" not in body(app)
        await pilot.press("V")
        await showing(app, "grad_norm")
        assert all(name in body(app) for name in ("loss", "val_acc", " lr", "2.07"))
        column = 9 + int(15_001 / 40_000 * 71)
        await pilot.click("#body", offset=(column, 3))
        reading = " ".join(app.panels["notes"].text.split())
        assert all(part in reading for part in ("step 15,001", "loss 2.", "val_acc 0.7", "lr 0.003", "grad_norm 2.07"))
        await pilot.press(*["plus"] * 6)
        assert "2.07" in body(app)
        assert screen(app).isascii() == ascii_only
        assert "?" not in body(app)
        await pilot.press("V")
        await showing(app, "Final")


async def test_scales_zoom_cursor_and_other_series(run):
    async with running(run, "Final", settings={}) as (app, pilot):
        seen = {body(app)}
        for key in ("l", "L", "plus", "left"):
            await pilot.press(key)
            assert body(app) not in seen
            seen.add(body(app))
        assert "step 20,000 · loss" in screen(app)
        await pilot.press("minus", "x")
        assert "no times" in screen(app)
        await pilot.press("r", "v", *"grad", "enter")
        await showing(app, "⠒⠒ grad_norm")
        assert "2.07" in body(app)


async def test_a_sweep_opens_on_its_leaders_and_a_run_can_be_overlaid(tmp_path):
    write_grid(tmp_path, series="val_acc", loss=power_law(40))
    async with running(tmp_path, "6 running", (120, 40), settings={"total_steps": PLAN}) as (app, pilot):
        await showing(app, "2 lr=0.03  3 lr=0.01")
        assert "val_acc" in body(app).splitlines()[0]
        await pilot.press("G", "space", "k")
        assert "a lr=0.0003" in body(app).splitlines()[0]
        await pilot.press("r", "enter")
        await showing(app, "⠒⠒ loss")


async def test_a_run_with_one_series_has_nothing_to_stack(tmp_path):
    write_csv(tmp_path / "log.csv", loss=power_law(50))
    async with running(tmp_path, "Final") as (app, pilot):
        await pilot.press("V")
        assert "logs no score, rate or gradient norm" in screen(app)


async def test_why_leads_with_the_grounds_and_the_diagnostics_are_one_key_away(run):
    async with running(run, "Final", settings={}) as (app, pilot):
        await pilot.press("w")
        await showing(app, "intervals")
        assert body(app).splitlines()[1].startswith(" Points    20,000 of loss")
        assert "SOUND?" not in body(app)
        await pilot.press("i")
        await showing(app, "SOUND?")
        await pilot.press("i")
        await showing(app, "Points")


async def test_on_a_clean_log_the_diagnostics_come_first(tmp_path):
    write_csv(tmp_path / "log.csv", loss=power_law(300, noise=0))
    async with running(tmp_path, "Final") as (app, pilot):
        await pilot.press("w")
        await showing(app, "SOUND?")
        assert body(app).index("SOUND?") < body(app).index("Points")


async def test_saving_twice_makes_two_files(run, tmp_path):
    async with running(run, "Final", settings={}) as (app, pilot):
        await pilot.press("e", "V", "e")
        await showing(app, "Saved chart-run-2.png")
    first, second = ((tmp_path / name).read_bytes() for name in ("chart-run.png", "chart-run-2.png"))
    assert first.startswith(b"\x89PNG")
    assert first != second


async def test_saving_without_the_extra_says_how_to_get_it(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    async with running(run, "Final", settings={}) as (app, pilot):
        await pilot.press("e")
        await showing(app, 'pip install ".[plot]"')
    assert not list(tmp_path.glob("*.png"))


async def test_a_broken_matplotlib_does_not_end_the_watch(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "aitkenwatch.views.charts.picture", None)
    async with running(run, "Final", settings={}) as (app, pilot):
        await pilot.press("e")
        await showing(app, "Not saved: matplotlib failed")
        assert app.is_running
