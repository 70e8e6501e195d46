import os
import pty
import subprocess

import numpy as np
import pytest

from aitkenwatch.tui.keys import KEYS
from tests.helpers import COMMAND, append, environment, power_law, write_csv
from tests.monitor.sweeps.grids import PLAN, write_grid, write_run
from tests.tui.driving import running, screen, showing


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """Fifty runs, of which one is stuck, one is NaN and one slowly diverges."""
    monkeypatch.chdir(tmp_path)
    step = np.arange(1, 601)
    for index in range(50):
        loss = power_law(600, floor=1.5 * 1.03 ** ((index * 7 + 3) % 50) + 0.5 * (index != 21), seed=index)
        if index == 7:
            loss = power_law(600, floor=6.9, size=0)
        elif index == 23:
            loss += np.maximum(step - 300, 0) / 60
        elif index == 31:
            loss[400:] = np.nan
        write_csv(tmp_path / f"runs/sweep_2027-01-02_seed{index:02}/log.csv", loss=loss, grad_norm=1 / step)
    return "runs"


def cursor_line(app):
    lines = enumerate(app.panels["table"].text.splitlines())
    return [(place, line.split()[:2]) for place, line in lines if "▸" in line]


def names(app):
    return [row.lead.run.name[-2:] for _, row in app.scene.table.listed]


async def test_a_sweep_shows_its_chances_and_what_pruning_would_save(tmp_path):
    write_grid(tmp_path, points=PLAN)
    for number in range(10, 30):
        write_run(tmp_path / f"lr={number}", 1 + number / 10, points=PLAN)
    async with running(tmp_path, "cannot win") as (app, _):
        assert app.panels["sweep"].text.startswith(" lr=0.1 leads.")
        assert "(--prune)" in app.panels["sweep"].text
        assert "CHANCE" in app.panels["table"].text
        assert not app.scene.banners


async def test_among_several_sweeps_the_banner_names_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("mnist", "cifar10"):
        write_grid(tmp_path / name)
    async with running(".", "12 running") as (app, _):
        own = app.scene.table.selected.run.name.partition("/")[0]
        assert app.panels["sweep"].text.startswith(f" {own}: lr=0.1 leads")


async def test_it_opens_on_the_leader_and_points_to_the_runs_that_need_a_look(sweep):
    async with running(sweep, "50 running") as (app, pilot):
        assert app.scene.table.selected.run.name.endswith("21")
        assert "seed21 leads; its chance" in screen(app)
        assert "STOP" in app.panels["banner"].text
        assert "runs out of view need a look" in screen(app)
        visited = []
        for _ in range(4):
            await pilot.press("exclamation_mark")
            visited.append(app.scene.table.selected.run.name[-2:])
        assert (sorted(visited[:3]), visited[3]) == (["07", "23", "31"], visited[0])


@pytest.mark.parametrize(
    ("size", "ascii_only"), [((80, 24), False), ((160, 48), False), ((60, 15), False), ((80, 24), True)]
)
async def test_layouts(sweep, size, ascii_only, snapshot):
    async with running(sweep, "50 running", size, ascii_only) as (app, pilot):
        await pilot.press(
            "d",
            "d",
        )
        screens = [screen(app)]
        for key, text in (
            ("enter", "Its forecast from" if size[1] > 15 else "Final"),
            ("w", "intervals"),
            ("a", "Alerts"),
        ):
            await pilot.press(key)
            await showing(app, text)
            await pilot.pause()
            screens += [screen(app)] * (key != "a")
        for shown in screens:
            assert len(shown.splitlines()) == size[1]
            assert shown.isascii() == ascii_only
        assert "\n\n".join(screens) == snapshot


async def test_moving_sorting_filtering_and_the_mouse(sweep):
    async with running(sweep, "50 running") as (app, pilot):
        table = app.scene.table
        for key, place in (
            ("down", 1),
            ("j", 2),
            ("k", 1),
            ("G", 49),
            ("g", 0),
            ("pagedown", app.table.page),
            ("pageup", 0),
        ):
            await pilot.press(key)
            assert table.cursor == place
        await pilot.press("s")
        assert names(app)[:2] == ["00", "01"]
        await pilot.press("S")
        assert names(app)[:2] == ["49", "48"]
        await pilot.press("slash", *"seed1")
        assert len(names(app)) == 10
        await pilot.press("2", "enter")
        assert names(app) == ["12"]
        await pilot.press("escape")
        await pilot.click("#table", offset=(app.panels["table"].text.index("VERDICT"), 0))
        assert sorted(names(app)[:3]) == ["07", "23", "31"]
        await pilot.click("#table", offset=(5, 3), times=2)
        assert (table.cursor, app.scene.view) == (2, "detail")


async def test_the_cursor_keeps_its_run_and_line_when_the_order_changes(sweep, tmp_path):
    async with running(sweep, "50 running") as (app, pilot):
        await pilot.press(*"j" * 15)
        before = cursor_line(app)
        write_csv(tmp_path / "runs/sweep_2027-01-02_seed99/log.csv", loss=power_law(600, floor=2.45))
        await showing(app, "51 running")
        assert before == cursor_line(app)


async def test_what_ifs_answer_at_once_and_fire_nothing(tmp_path):
    log = write_csv(tmp_path / "run/log.csv", loss=power_law(300))
    async with running(tmp_path, "Final", stop_file="STOP") as (app, pilot):
        await pilot.press("p", *"9k", "enter")
        await showing(app, "at step 9,000")
        await pilot.press("o", *"5%", "enter", "t", "3")
        await showing(app, "reached the target of 3")
        await pilot.press("enter")
        append(log, "301,2.29\n")
        await showing(app, "step 301")
        await pilot.press("t", *"no", "enter")
        assert "not a usable target" in screen(app)
        await pilot.press("r")
        await showing(app, "at step 1,500")
        assert not app.scene.banners
    assert not (log.parent / "STOP").exists()


@pytest.mark.parametrize("muted", [False, True])
async def test_it_waits_for_logs_and_then_alerts_unless_muted(tmp_path, muted):
    async with running(tmp_path, "Waiting for logs", stop_file="STOP") as (app, pilot):
        bells = []
        app.bell = lambda: bells.append(1)
        log = write_csv(tmp_path / "[red]x\x1b[2J/log.csv", loss=power_law(50))
        await showing(app, "─ [red]x\\x1b[2J")
        await pilot.press(*"M" * muted)
        append(log, "".join(f"{step},nan\n" for step in range(51, 65)))
        await showing(app, "NaN or infinite")
        assert (app.panels["banner"].display, len(bells)) == (not muted, int(not muted))
        await pilot.press("d", "a")
        assert not app.panels["banner"].display
        assert "diverged" in screen(app)
    assert (log.parent / "STOP").exists() != muted


async def test_help_the_palette_and_quitting(sweep):
    async with running(sweep, "50 running") as (app, pilot):
        await pilot.press("question_mark")
        shown = str(app.screen.query_one("Static").render())
        assert all(key.description in shown for key in KEYS)
        await pilot.press("escape", "ctrl+p", *"past alerts")
        await app.workers.wait_for_complete()
        await pilot.pause(0.3)
        await pilot.press("enter")
        await showing(app, "Alerts, newest first")
        await pilot.press("q")
    assert app.return_code == 0


def test_the_ui_ends_when_its_terminal_goes_with_no_signal(tmp_path):
    write_csv(tmp_path / "log.csv", loss=power_law(50))
    master, slave = pty.openpty()
    ends = {"stdin": slave, "stdout": slave, "stderr": slave}
    ui = subprocess.Popen([*COMMAND, tmp_path], **ends, env=environment(TERM="xterm"), start_new_session=True)
    try:
        os.close(slave)
        shown = b""
        while b"quit" not in shown:
            shown += os.read(master, 1 << 20)
        os.close(master)
        assert ui.wait(30) in (0, 1)
    finally:
        ui.kill()
