import pytest

from aitkenwatch import load
from tests.helpers import power_law, write_csv


@pytest.mark.parametrize(
    ("name", "others", "drop", "is_joined"),
    [("run", 0, 0.5, True), ("run", 40, 0.0, False), ("version_", 40, 0.5, False), ("version_", 40, 0.0, True)],
)
def test_among_many_jobs_a_resume_takes_more_evidence(tmp_path, name, others, drop, is_joined):
    loss = power_law(150, noise=0.002)
    for number in range(others):
        write_csv(tmp_path / f"{name}{number}/metrics.csv", 500, loss=power_law(20, floor=9, seed=number))
    write_csv(tmp_path / f"{name}50/metrics.csv", 500, loss=loss[:100])
    write_csv(tmp_path / f"{name}51/metrics.csv", step=range(101, 151), loss=loss[100:] - drop)
    assert len(load(tmp_path)) == others + (1 if is_joined else 2)
