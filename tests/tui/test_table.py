"""The sweep table, and the keys that change what every run is asked."""

import itertools
import json
import re
import time

import numpy as np
import pytest

import aitkenwatch
from aitkenwatch.engine import Tolerance
from aitkenwatch.stop_files import Record, write_record
from aitkenwatch.views.table import layout, row
from tests.helpers import append, power_law, write_csv
from tests.monitor.sweeps.grids import DAY, PLAN, write_grid, write_run
from tests.tui.driving import running, screen, showing

PLANNED = {"total_steps": PLAN}
GRID = [(0.01, 256, 1.0), (0.01, 32, 1.3), (0.001, 256, 1.6), (0.0001, 32, 2.5)]


@pytest.fixture
def grid(tmp_path):
    """Four settings of three seeds. The loss ranks them in this order, and the accuracy in the opposite one."""
    for number, ((lr, width, floor), seed) in enumerate(itertools.product(GRID, range(3))):
        accuracy = floor / 3 - power_law(PLAN, floor=0, size=0.2, noise=0.002, seed=number)[:40]
        config = {"optimizer": {"lr": lr}, "width": width, "seed": seed, "batch_size": 64}
        write_run(tmp_path / f"t{number:02}", floor + seed / 100, config, val_acc=accuracy)
        (tmp_path / f"t{number:02}/model_30.pt").touch()
    return tmp_path


def table(app):
    """The words of each line, without the cursor and the marks."""
    return [line[2:].split() for line in app.panels["table"].text.splitlines() if line.strip()]


def at_cursor(app):
    return next(line for line in app.panels["table"].text.splitlines() if line[0] in "▸>")


async def test_a_grid_shows_params_and_moves_what_is_constant_to_the_title(grid):
    async with running(grid, "12 running", settings=PLANNED) as (app, _):
        titles, *rows = table(app)
        assert "4 settings × 3 seeds · val_acc · step 40/100" in app.panels["title"].text
        assert titles[:2] == ["LR", "WIDTH"]
        assert {"BEST", "FINAL", "CHANCE", "STAGES", "VERDICT"} <= set(titles)
        assert not {"METRIC", "STEP", "SEED", "BATCH_SIZE"} & set(titles)
        assert [words[:2] for words in rows] == [["0.0001", "32"], ["0.001", "256"], ["0.01", "32"], ["0.01", "256"]]
        assert at_cursor(app).startswith("▸★ 0.0001")
        assert re.search(r"\d+ · \d+m", at_cursor(app))
        assert re.search(r"Keep +t(09|10|11)/model_30.pt, the best saved by val_acc", screen(app))


async def test_seeds_open_and_fold(grid):
    async with running(grid, "12 running", (100, 40), settings=PLANNED) as (app, pilot):
        assert "enter seeds" in screen(app)
        await pilot.press("enter")
        await pilot.pause()
        assert sorted(words[1] for words in table(app)[2:5]) == ["seed=0", "seed=1", "seed=2"]
        await pilot.press("j", "enter")
        assert app.scene.view == "detail"
        await pilot.press("escape", "z")
        await pilot.pause()
        assert (len(table(app)), app.scene.table.cursor) == (5, 0)
        await pilot.press("z")
        assert len(app.scene.table.listed) == 16
        await pilot.press("z")
        await pilot.click("#table", offset=(5, 2), times=2)
        assert (app.scene.table.cursor, len(app.scene.table.listed)) == (1, 7)


async def test_one_seed_that_fails_shows_on_its_setting(grid):
    append(grid / "t04/metrics.csv", "".join(f"{step},nan,{60 * 39},nan\n" for step in range(41, 55)))
    async with running(grid, "12 running", settings=PLANNED) as (app, pilot):
        assert "■ diverged 1/3" in app.panels["table"].text
        await pilot.press("j", "j")
        assert app.panels["notes"].text.startswith(" t04: ")
        await pilot.press("g", "exclamation_mark")
        assert (app.scene.table.selected.run.name, "seed=1" in at_cursor(app)) == ("t04", True)


async def test_muting_a_setting_mutes_every_seed(grid):
    async with running(grid, "12 running", settings=PLANNED, stop_file="STOP") as (app, pilot):
        await pilot.press("M")
        for name in ("t09", "t10", "t11", "t00"):
            append(grid / name / "metrics.csv", "".join(f"{step},nan,{60 * 39},nan\n" for step in range(41, 55)))
        await showing(app, "t00 diverged")
        await showing(app, "diverged 1/3")
        await showing(app, "■ diverged  ")
    assert [path.parent.name for path in grid.glob("*/STOP")] == ["t00"]


async def test_a_run_that_honours_its_stop_clears_its_alarm(tmp_path):
    log = write_csv(tmp_path / "a/log.csv", loss=power_law(50))
    async with running(tmp_path, "1 running", stop_file="STOP") as (app, _):
        append(log, "".join(f"{step},nan\n" for step in range(51, 65)))
        await showing(app, "wrote")
        assert app.scene.banners
        write_record(str(log.parent), Record(time=time.time(), step=64, verdict="diverged", reason="It was NaN."))
        (log.parent / "STOP").unlink()
        await showing(app, "✓ stopped")
        assert not (app.scene.banners or app.scene.table.alarms)


@pytest.mark.parametrize(
    ("typed", "runs"),
    [
        ("lr=0.01", 6),
        ("LR=1e-2", 6),
        ("optimizer.lr=0.001", 3),
        ("lr=0.0", 0),
        ("lr=", 12),
        ("lr<0.01 width>=256", 3),
        ("width!=32", 6),
        ("seed=1", 4),
        ("t1", 2),
    ],
)
async def test_filtering_by_a_param(grid, typed, runs):
    async with running(grid, "12 running", settings=PLANNED) as (app, pilot):
        await pilot.press("slash", *typed, "enter")
        assert app.scene.table.matched == runs
        assert sum(it.row.parent is not None for it in app.scene.table.listed) == (runs if runs in (2, 4) else 0)


async def test_sorting_by_a_param_and_back(grid):
    async with running(grid, "12 running", settings=PLANNED) as (app, pilot):
        ranked = table(app)
        await pilot.click("#table", offset=(app.panels["table"].text.index("WIDTH"), 0))
        assert [words[1] for words in table(app)] == ["WIDTH↓", "32", "32", "256", "256"]
        await pilot.press("S")
        assert [words[1] for words in table(app)] == ["WIDTH↑", "256", "256", "32", "32"]
        while app.scene.table.sort:
            await pilot.press("s")
        assert table(app) == ranked


async def test_choosing_columns(grid):
    async with running(grid, "12 running", settings=PLANNED) as (app, pilot):
        await pilot.press("c", *"chance", "enter", "escape", "c", *"val_loss", "enter", "escape")
        await showing(app, " val_loss ")
        titles, leader, *_ = table(app)
        assert "CHANCE" not in titles
        last_values = [status.run.series["val_loss"].value[-1] for status in app.scene.table.row.statuses]
        assert f"{sum(last_values) / 3:.3f}" in leader


async def test_another_metric_ranks_all_the_runs_again(grid):
    async with running(grid, "12 running", settings=PLANNED) as (app, pilot):
        await pilot.press("j", "m", *"val_loss", "enter")
        await showing(app, "seeds · val_loss")
        assert at_cursor(app)[2:].split()[:2] == table(app)[1][:2] == ["0.01", "256"]
        assert "What if metric val_loss (display only" in screen(app)
        await pilot.press("r")
        await showing(app, "seeds · val_acc")
        assert table(app)[1][:2] == ["0.0001", "32"]


async def test_alerts_and_actions_keep_to_the_metric_of_the_command_line(tmp_path):
    """`aux_loss` of one run, and `loss` of the other, turn to NaN while the screen judges by `aux_loss`."""
    logs = [write_csv(tmp_path / name / "log.csv", loss=power_law(50), aux_loss=power_law(50)) for name in "ab"]
    given = {"metric": "loss", "total_steps": 1500}
    async with running(tmp_path, "2 running", settings=given, stop_file="STOP") as (app, pilot):
        await pilot.press("m", *"aux", "enter")
        await showing(app, "What if metric aux_loss")
        later = list(enumerate(power_law(64)[50:], 51))
        append(logs[0], "".join(f"{step},{loss},nan\n" for step, loss in later))
        await showing(app, "■ diverged")
        assert not app.scene.banners
        append(logs[1], "".join(f"{step},nan,{loss}\n" for step, loss in later))
        await showing(app, "STOP  b diverged")
        assert len(app.scene.banners) == 1
    assert [path.parent.name for path in tmp_path.glob("*/STOP")] == ["b"]


async def test_another_metric_inherits_no_direction_target_or_amount(grid):
    given = PLANNED | {"metric": "val_loss", "mode": "min", "target": 0.5, "tolerance": Tolerance(amount=0.3)}
    async with running(grid, "12 running", settings=given) as (app, pilot):
        await pilot.press("m", *"val_acc", "enter")
        await showing(app, "seeds · val_acc")
        status = app.scene.table.selected
        assert (status.forecast.mode, status.forecast.target, status.policy.tolerance.auto) == ("max", None, True)


async def test_a_baseline_and_a_deadline(tmp_path):
    write_run(tmp_path / "yesterday", 1.2, {"lr": 0.1}, points=PLAN, age=DAY)
    write_run(tmp_path / "today", 1.0, {"lr": 0.2})
    async with running(tmp_path, "1 finished", settings=PLANNED) as (app, pilot):
        assert "today leads" in screen(app)
        await pilot.press("j", "b", "k")
        await showing(app, "ahead at step 40")
        assert re.search(r"today .* 0\.\d+ ahead .*\n.*yesterday .* baseline", app.panels["table"].text)
        await pilot.press("D", *"20m", "enter")
        await showing(app, "it needs 40m more")
        assert "40m late" in at_cursor(app)
        await pilot.press("D", *"soon", "enter")
        assert "Not taken: must be a length" in screen(app)
        await pilot.press("D", *"2h", "enter")
        await showing(app, " fits ")
        await pilot.press("j", "b")
        await showing(app, "BASELINE", shown=False)


async def test_under_a_table_of_scores_the_baseline_and_a_typed_target_are_in_the_score(grid):
    """The favourite has the best accuracy and the worst loss."""
    async with running(grid, "12 running", settings=PLANNED) as (app, pilot):
        await pilot.press("G", "b")
        await showing(app, "0.50 ahead in val_acc")
        await pilot.press("g")
        assert " 0.50 ahead " in at_cursor(app)
        await pilot.press("t")
        assert "Target for val_acc" in str(app.query_one("#question").render())
        await pilot.press(*"0.99", "enter")
        await showing(app, "What if metric val_acc, target 0.99")
        assert app.scene.table.selected.forecast.target.chance < 0.05
        assert " 0.50 ahead " in at_cursor(app)


async def test_a_target_for_the_loss_says_so_among_scores(grid):
    async with running(grid, "12 running", settings=PLANNED | {"target": 2.7}) as (app, _):
        assert re.search(r"LOSS TARGET|TARGET \(val_loss\)", app.panels["table"].text)
        assert app.panels["notes"].text.startswith(" val_loss ")


async def test_the_command_line_s_questions_are_in_the_table(grid):
    given = PLANNED | {"target": 2.7, "baseline": "t00", "deadline": time.time() + 7200}
    async with running(grid, "12 running", (160, 48), settings=given) as (app, _):
        assert {"TARGET", "BASELINE", "DEADLINE"} <= set(table(app)[0])
        assert all(f" {label} " in app.panels["notes"].text for label in ("Target", "Baseline", "Deadline"))


async def test_another_plan_says_what_it_assumes(tmp_path):
    write_csv(tmp_path / "run/log.csv", loss=power_law(300), lr=[0.1] * 300)
    async with running(tmp_path, "Final") as (app, pilot):
        await pilot.press("p", *"9k", "enter")
        await showing(app, "assumes a continuation")


async def test_each_sweep_and_the_loose_runs_have_their_own_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_grid(tmp_path / "mnist")
    for width in (16, 64, 256):
        write_run(tmp_path / f"cifar10/width={width}", 16 / width)
    write_csv(tmp_path / "other/log.csv", reward=-power_law(40))
    async with running(".", "10 running", (100, 48), settings=PLANNED) as (app, pilot):
        firsts = [line.split()[0] for line in app.panels["table"].text.splitlines() if line[:2] not in ("▸★", "▸☆")]
        headings = [word for word in firsts if word in ("mnist", "cifar10", "Not", "LR", "WIDTH", "RUN")]
        assert headings == ["mnist", "LR", "cifar10", "WIDTH", "Not", "RUN"]
        await pilot.click("#table", offset=(5, 10))
        assert app.scene.table.selected.run.name == "cifar10/width=256"
        await pilot.resize_terminal(80, 16)
        await pilot.pause()
        for key, shown in zip("GkkkkG", ("other", "16", "64", "256", "0.0003", "other"), strict=True):
            await pilot.press(key)
            assert at_cursor(app)[2:].split()[0] == shown


@pytest.mark.parametrize("ascii_only", [False, True])
async def test_text_from_a_config_stays_text(tmp_path, ascii_only):
    for number, floor in enumerate((1.0, 1.5, 2.0, 2.5, 3.0)):
        write_run(tmp_path / f"[red]{number}\x1b[2J", floor)
        (tmp_path / f"[red]{number}\x1b[2J/config.json").write_text(
            json.dumps({"[b]lr": floor, "api_key": f"sk{floor}"})
        )
    async with running(tmp_path, "5 running", (120, 30), ascii_only, settings=PLANNED) as (app, _):
        assert "[red]0\\x1b[2J" in app.panels["table"].text
        assert not re.search("\x1b|sk1", screen(app))
        assert screen(app).isascii() == ascii_only


async def test_a_key_touches_only_the_rows_in_view(tmp_path, monkeypatch):
    for number in range(300):
        write_run(tmp_path / f"lr={number + 1}", 1 + number / 100, points=12)
    async with running(tmp_path, "300 running", settings=PLANNED) as (app, pilot):
        await showing(app, "CHANCE")
        drawn, measured = [], set()
        line, final_best = layout.Layout.line, row.Row.final_best.fget
        monkeypatch.setattr(layout.Layout, "line", lambda *args, **more: drawn.append(1) or line(*args, **more))
        monkeypatch.setattr(row.Row, "final_best", property(lambda it: measured.add(it.key) or final_best(it)))
        await pilot.press("G")
        assert 0 < len(drawn) < 24
        assert 0 < len(measured) < 50


def write_overtaking_grid(folder):
    """The first by final best is far behind and falling steeply, which seldom goes on for as long as forecast."""
    rng = np.random.default_rng(0)
    step = np.arange(1, 21)
    courses = {0.001: 2.0 * step**-0.42, 0.01: 0.47 + step**-1.0, 0.1: 0.9 + step**-1.0, 1.0: 1.5 + step**-1.0}
    for lr, loss in courses.items():
        write_csv(folder / f"lr={lr}/log.csv", val_loss=loss + rng.normal(0, 0.004, len(step)))


async def test_the_star_the_cursor_and_the_news_agree_on_the_likeliest_winner(tmp_path):
    write_overtaking_grid(tmp_path)
    async with running(tmp_path, "4 running", settings={"total_steps": 60}) as (app, _):
        first, second, *_ = (it.row for it in app.scene.table.listed)
        assert first.final_best.value < second.final_best.value and second.chance > 0.55
        assert at_cursor(app).startswith("▸★ 0.01 ")
        assert table(app)[1][0] == "0.001"
        assert app.panels["sweep"].text.startswith(" lr=0.01 ")
    [sweep] = aitkenwatch.report(tmp_path, total_steps=60).sweeps.values()
    assert [setting.favourite for setting in sweep.settings] == [False, True, False, False]


async def test_a_setting_stays_the_baseline_whichever_seed_leads_it(grid):
    async with running(grid, "12 running", settings=PLANNED | {"baseline": "t00"}) as (app, pilot):
        await pilot.press("G")
        assert app.scene.table.selected.run.name != "t00"
        assert re.search(r"t00, of this setting\. t(09|10|11): 0\.50 ahead", app.panels["notes"].text)
        await pilot.press("b")
        await showing(app, "BASELINE", shown=False)


async def test_a_checkpoint_beside_a_log_is_named_from_its_folder(tmp_path):
    for name, floor in (("a", 1), ("b", 2)):
        write_csv(tmp_path / name / "m.csv", val_loss=power_law(40, floor))
        (tmp_path / name / "model_30.pt").touch()
    async with running(tmp_path, "2 running", settings=PLANNED) as (app, _):
        assert app.scene.table.selected.run.name == "a/m.csv"
        assert "Keep      a/model_30.pt, " in screen(app)


async def test_nine_settings_and_a_banner_leave_a_readable_chart_at_80x24(tmp_path):
    for number in range(9):
        write_run(tmp_path / f"lr=0.00{number + 1}_width=256", 1 + number)
        (tmp_path / f"lr=0.00{number + 1}_width=256/model_30.pt").touch()
    append(tmp_path / "lr=0.009_width=256/metrics.csv", "".join(f"{step},nan,2400\n" for step in range(41, 55)))
    async with running(tmp_path, "STOP", settings=PLANNED) as (app, pilot):
        await showing(app, "cannot win")
        await pilot.pause()
        assert len(table(app)) == 1 + 9
        assert len(re.findall(r"(?m)^.{8}[│┤]", app.panels["body"].text)) >= 5
        assert all(key in app.panels["footer"].text for key in ("b baseline", "D deadline", "? help"))
