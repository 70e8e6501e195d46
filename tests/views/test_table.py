import random
from dataclasses import replace

import pytest
from rich.cells import cell_len

from aitkenwatch import Estimate
from aitkenwatch.monitor import State
from aitkenwatch.views.params import short_names, shortest_names, value_texts
from aitkenwatch.views.rows import badge_of
from aitkenwatch.views.sweeps import summary_of
from aitkenwatch.views.table.layout import Choices, Layout
from aitkenwatch.views.table.section import sections_of
from aitkenwatch.views.words import plus_or_minus
from tests.helpers import cli, power_law, write_csv
from tests.monitor.sweeps.grids import PLAN, snapshot, write_grid, write_run


def lines(folder, width):
    [section] = sections_of(snapshot(folder))
    layout = Layout(section, section.rows, width, Choices())
    return [line.plain.rstrip() for line in (layout.titles(), *map(layout.line, section.rows))]


@pytest.mark.parametrize("seed", range(20))
def test_no_two_values_read_alike(seed):
    rng = random.Random(seed)
    base = 10 ** rng.uniform(-8, 8)
    numbers = {base * (1 + rng.random() * 10 ** rng.uniform(-15, 0)) for _ in range(30)}
    words = {"_".join(rng.choices(["resnet", "resnext", "wide", "50", "pretrained"], k=6)) for _ in range(30)}
    for values in (numbers, words):
        assert len(set(value_texts(frozenset(values)).values())) == len(values)


def test_a_typed_value_is_whole_and_a_drawn_one_is_short():
    texts = value_texts(frozenset((0.9995, 3e-5, 1000.0, 0.012345678, None)))
    assert texts == {0.9995: "0.9995", 3e-5: "3e-5", 1000.0: "1000", 0.012345678: "0.0123", None: "None"}


def test_no_two_titles_read_alike():
    names = ["optim.lr", "head.lr", "model.name", "weight_decay", "warmup_days", "batch_size", "data.dropout"]
    assert short_names(names)["data.dropout"] == "dropout"
    shortest = list(shortest_names(names, dict.fromkeys(names, 3)).values())
    assert shortest == ["ol", "hl", "mn", "weight_decay", "warmup_days", "bs", "drop"]


def test_a_margin_covers_the_wider_side():
    estimates = [(0.968, 0.96, 0.977), (3.2, 0.89, 26), (-120, -135, -110), (2e-5, 1e-5, 5e-5), (0.5, 0.5, 0.5)]
    shown = [" ".join(plus_or_minus(Estimate(*it, 1)).split()) for it in estimates]
    assert shown == ["0.9680 ±0.0090", "3.2 ±23", "-120 ±15", "2.0e-5 ±3.0e-5", "0.5000"]


@pytest.mark.parametrize("width", [60, 80, 100, 160])
def test_many_long_params_fit_and_still_tell_the_rows_apart(tmp_path, width):
    rng = random.Random(0)
    for number in range(12):
        config = {f"model.encoder.block_{at}.attention_dropout": rng.choice([0.1, 0.15]) for at in range(14)}
        write_run(tmp_path / f"an_experiment_with_a_long_name_{number}", 1 + number**2 / 10, config)
    titles, *rows = lines(tmp_path, width)
    assert max(map(cell_len, (titles, *rows))) <= width
    assert len({row[2 : titles.index("BEST") - len("FINAL ")] for row in rows}) == len(rows)
    assert {"CHANCE", "VERDICT"} <= set(titles.split())
    assert len({("±" in row, " to " in row) for row in rows}) == 1


def test_a_sweep_with_no_params_goes_by_its_names(tmp_path):
    for number in range(5):
        write_run(tmp_path / f"version_{number}", 2 - number / 5)
    assert [line[2:].split()[0] for line in lines(tmp_path, 80)[:3]] == ["RUN", "version_4", "version_3"]


@pytest.mark.parametrize(("points", "shared"), [(41, "step 40–41/100"), (20, None)])
def test_only_runs_that_are_in_step_share_a_step(tmp_path, points, shared):
    write_grid(tmp_path)
    write_run(tmp_path / "lr=7", 1.7, points=points)
    assert sections_of(snapshot(tmp_path))[0].shared_step == shared
    assert ("STEP" in lines(tmp_path, 80)[0]) == (shared is None)


def test_a_setting_shows_the_means_of_its_seeds(tmp_path):
    for lr, floors in ((0.1, (1.0, 1.4)), (0.2, (2.0, 2.2))):
        for seed, floor in enumerate(floors):
            write_run(tmp_path / f"lr={lr},seed={seed}", floor)
    leader = sections_of(snapshot(tmp_path))[0].rows[0]
    first, second = leader.seeds
    assert leader.best == pytest.approx((first.best + second.best) / 2)
    assert leader.final_best.value == pytest.approx((first.final_best.value + second.final_best.value) / 2)
    assert leader.chance == pytest.approx(first.chance + second.chance)


def test_the_news_names_the_likeliest_winner_when_another_is_forecast_best(tmp_path):
    write_grid(tmp_path)
    [sweep] = snapshot(tmp_path).sweeps.values()
    chances = dict.fromkeys(sweep.keys, 0.0) | {"lr=0.1": 0.2, "lr=0.03": 0.8}
    standings = {key: replace(it, chance=chances[key]) for key, it in sweep.ranking.standings.items()}
    news = summary_of(replace(sweep, ranking=replace(sweep.ranking, standings=standings)), prune=False)
    assert news.startswith("lr=0.03 is likeliest to win (80%)")


def test_a_run_that_honoured_its_stop_is_no_alarm(tmp_path):
    write_csv(tmp_path / "log.csv", loss=[*power_law(50), *[float("nan")] * 15])
    [status] = snapshot(tmp_path).runs.values()
    badge = badge_of(replace(status, state=State.STOPPED))
    assert (badge_of(status).is_alarm, badge.is_alarm, badge.text) == (True, False, "✓ stopped")


def test_the_report_has_the_same_table(tmp_path):
    for lr, floor in ((0.1, 1.0), (0.01, 2.0)):
        for seed in range(7):
            write_run(tmp_path / f"lr={lr},seed={seed}", floor + seed / 100)
    printed = cli("report", tmp_path, "--total-steps", PLAN, "--baseline", "lr=0.01,seed=0", "--deadline", "20m").stdout
    heading, titles, leader, other, *_ = printed.splitlines()
    assert heading.endswith("2 settings × 7 seeds · val_loss · step 40/100")
    assert (titles.split()[:3], leader.split()[:3]) == (["LR", "RUN", "BEST"], ["★", "0.1", "lr=0.1,seed=0"])
    assert ("ahead" in leader, "40m late" in leader, "baseline" in other) == (True, True, True)
    assert "lr=0.1,seed=0: Against lr=0.01,seed=0: " in printed
