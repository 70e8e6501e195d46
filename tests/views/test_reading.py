"""`explain` says what was taken from the logs, why, and what corrects it."""

from pathlib import Path

from tests.helpers import cli
from tests.logs.writers import console, csv, loss_at, table, write

STEPS = range(1, 41)


def explained(*arguments):
    return " ".join(cli("explain", *arguments).stdout.split())


def test_files_series_and_plan(tmp_path):
    write(tmp_path / "metrics.csv", table(STEPS))
    write(tmp_path / "slurm-1.out", console(STEPS))
    said = explained(tmp_path)
    assert "(text): it holds the same values wherever the two overlap, and no other log does. Known." in said
    assert "To change it: --exclude slurm-1.out" in said
    assert "Metric loss: no validation loss is logged. Known." in said
    assert "Plan to step 90,000: its config or log states 90,000 steps. Known." in said


def test_a_guess_is_shown_as_one_until_its_flag_settles_it(tmp_path):
    path = write(tmp_path / "log.csv", csv("objective", ([loss_at(step)] for step in STEPS)))
    said = explained(path)
    assert "so it causes no stop. Guessed. To change it: --metric NAME --mode min|max" in said
    assert "Axis rows: no step or epoch that rises is logged. Guessed." in said
    assert "Plan none: no config or log states one length. To change it: --total-steps STEP" in said
    assert "--mode says that it should fall. Known." in explained(path, "--mode", "min")


def test_a_trial_in_a_database():
    said = explained(Path(__file__).parents[1] / "fixtures/frameworks/optuna/study.db/trial-2")
    assert 'crashed: It ended in "Optuna marked the trial as failed".' in said
    assert "its config says that it should rise. Known." in said
