import pytest

from tests.logs.writers import assert_current, faults_raised, poll, watch, write


@pytest.fixture(autouse=True)
def raising_faults():
    with faults_raised():
        yield


@pytest.fixture
def runs(tmp_path):
    """Writes files one after another under a live workspace, which must end equal to a fresh read."""

    def written(files):
        live = watch(tmp_path)
        for age, (name, data) in zip(range(900, 0, -30), files.items(), strict=False):
            write(tmp_path / name, data, age=age)
            poll(live)
        return {run.name: run for run in assert_current(live)}

    return written
