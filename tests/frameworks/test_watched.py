"""A daemon, or the batch script, reaches each callback wherever its logs are."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from aitkenwatch.stop_files import RECORD_NAME, read_record
from tests.frameworks.running import (
    FRAMEWORKS,
    MOST_SECONDS,
    NO_VERDICTS,
    job_command,
    job_environment,
    needs_frameworks,
    steps_of,
)
from tests.helpers import COMMAND, ROOT, eventually, report

pytestmark = needs_frameworks


@pytest.mark.parametrize(
    ("framework", "tracker"),
    [
        ("loop", None),
        *[(name, tracker) for name in ("lightning", "keras") for tracker in (None, "wandb", "mlflow")],
        *[("huggingface", tracker) for tracker in ("wandb", "mlflow", "tensorboard")],
        ("lightning", "tensorboard"),
    ],
)
def test_the_daemon_stops_a_job(framework, tracker):
    job = {"tracker": tracker, "nan_at": 80, "epochs": 400, "step_seconds": 0.1, "options": NO_VERDICTS}
    variables = job_environment(WANDB_DIR="runs", TENSORBOARD_LOGGING_DIR="runs/events/a")
    os.mkdir("runs")
    watch = [*COMMAND, "daemon", "runs", "--stop-file", "STOP"]
    with open(".events", "w") as events, subprocess.Popen(watch, stdout=events, env=variables) as daemon:
        try:
            subprocess.run(job_command(framework, [job]), env=variables, check=True, timeout=MOST_SECONDS)
            messages = [json.loads(line).get("message") for line in Path(".events").read_text().splitlines()]
            # The watcher may put the run's name before the record's.
            records = [json.loads(path.read_text()) for path in Path().rglob(f"*{RECORD_NAME}")]
            assert any(record["saved"] and record["verdict"] for record in records), messages
            eventually(lambda: not list(Path().rglob("STOP")))
        finally:
            daemon.terminate()
    assert [run["state"] for run in report("runs").values()] == ["stopped"]


@pytest.mark.parametrize(("framework", "ranks"), [*[(name, 1) for name in FRAMEWORKS], ("lightning", 2)])
def test_the_batch_script_reaches_a_job_that_is_still_starting(framework, ranks):
    command = job_command(framework, [{"folder": "elsewhere/a", "options": NO_VERDICTS}], ranks)
    late = ["bash", "-c", 'touch begun; until [ -e runs/a/STOP ]; do sleep 0.1; done; exec "$@"', "-"]
    with subprocess.Popen(
        ["bash", ROOT / "docs/recipes/job.sbatch", "runs/a", *late, *command], env=job_environment()
    ) as script:
        eventually(Path("begun").exists)
        script.send_signal(signal.SIGUSR1)
        assert script.wait(MOST_SECONDS) == 0
    record = read_record("runs/a")
    assert [steps_of(rank) for rank in range(ranks)] == [[record.step]] * ranks
    assert os.path.exists(record.saved)
    assert not os.path.exists("runs/a/STOP")
