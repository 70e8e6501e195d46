"""A stop reaches the right job and no other, with the daemon as a real process."""

import http.server
import json
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from aitkenwatch.stop_files import RECORD_NAME
from tests.cli.daemons import NANS, daemon, fail, job
from tests.helpers import COMMAND, append, cli, environment, eventually, power_law, report, write_csv
from tests.logs.writers import add_to_database, wandb_file, wandb_items, write

DAY = 86_400
LOSS = power_law(50).round(5)


def printed(losses, first=1):
    return "".join(f"step {step} loss {loss}\n" for step, loss in enumerate(losses, start=first))


def stop_files(folder):
    return sorted(str(path.parent.relative_to(folder)) for path in folder.rglob("STOP"))


def test_a_job_is_stopped_and_every_later_reader_knows(tmp_path):
    logs = [tmp_path / name / "metrics.jsonl" for name in ("bad", "good")]
    with job(logs[0], logs[0].parent) as bad, job(logs[1], logs[1].parent, fails=False) as good:
        with daemon(tmp_path, "--stop-file", "STOP") as watcher:
            watcher.until("found", "bad")
            fail(logs[0])
            assert watcher.until("state", '"stopped"')["run"]["name"] == "bad"
        assert (bad.wait(30), good.poll()) == (0, None)
        runs = report(tmp_path)
    assert (runs["bad"]["state"], runs["bad"]["verdict"], runs["good"]["state"]) == ("stopped", "diverged", "running")
    assert json.loads((tmp_path / "bad" / RECORD_NAME).read_text())["version"] == 1
    with daemon(tmp_path) as restarted:
        assert restarted.until("found", '"bad"')["run"]["state"] == "stopped"


@pytest.mark.parametrize("inner", ["tb", "logs", "lightning_logs/version_0", "runs/Jan04_10-00-00_node1"])
def test_a_job_that_logs_in_a_sub_folder_is_asked_in_its_own(tmp_path, inner):
    log = tmp_path / "a" / inner / "metrics.jsonl"
    with job(log, looks_in=tmp_path / "a") as process, daemon(tmp_path, "--stop-file", "STOP") as watcher:
        watcher.until("found")
        fail(log)
        assert process.wait(60) == 0
        watcher.until("state", '"stopped"')
    assert not stop_files(tmp_path)


def test_a_job_is_asked_in_the_folder_that_its_config_names(tmp_path):
    log = tmp_path / "tb/a/metrics.jsonl"
    write(log.with_name("config.json"), json.dumps({"output_dir": "out/a", "teacher": {"output_dir": "out/b"}}))
    (tmp_path / "out/a").mkdir(parents=True)
    (tmp_path / "out/b").mkdir()
    with job(log, looks_in=tmp_path / "out/a") as process, daemon(tmp_path, "--stop-file", "STOP") as watcher:
        watcher.until("found")
        fail(log)
        assert "out/b" not in watcher.until("action")["message"]
        assert process.wait(60) == 0


def wandb_run(folder, losses, **config):
    rows = [wandb_items(2, {"step": step, "loss": loss}) for step, loss in enumerate(losses, start=1)]
    data = wandb_file([wandb_items(5, config), *rows])
    path = folder / "run-a.wandb"
    write(path, data[path.stat().st_size if path.exists() else 0 :], "ab", age=0)


def test_with_wandb_the_file_goes_beside_its_folder(tmp_path):
    own = tmp_path / "a/wandb/run-20270104_100000-a"
    wandb_run(own, LOSS)
    with daemon(tmp_path, "--stop-file", "STOP") as watcher:
        watcher.until("found")
        wandb_run(own, [*LOSS, *[np.nan] * 15])
        watcher.until("action")
    assert "a" in stop_files(tmp_path)


def test_nothing_is_written_outside_what_is_watched_and_that_is_said_at_the_start(tmp_path):
    own = tmp_path / "wandb/run-20270104_100000-a"
    (tmp_path / "out").mkdir()
    wandb_run(own, LOSS, output_dir=str(tmp_path / "out"))
    with daemon(tmp_path, "--stop-file", "STOP", watching=tmp_path / "wandb") as watcher:
        assert "may not reach it" in watcher.until("problem")["message"]
        wandb_run(own, [*LOSS, *[np.nan] * 15], output_dir=str(tmp_path / "out"))
        assert "where a job seldom looks" in watcher.until("problem", "wrote")["message"]
    assert stop_files(tmp_path) == ["wandb/run-20270104_100000-a"]


def add_to_store(path, run, steps, folder=None, nan=False):
    add_to_database(path, [], run=run * 32)
    with closing(sqlite3.connect(path)) as database, database:
        rows = [("loss", 2 + 5 / step, int(1000 * time.time()), step, nan, run * 32) for step in steps]
        database.executemany("INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)", rows)
        if folder:
            folder.mkdir()
            database.execute("INSERT INTO params VALUES ('output_dir', ?, ?)", (str(folder), run * 32))


@pytest.mark.parametrize(("runs", "expected"), [("a", [".", "a"]), ("ab", ["a"])])
def test_a_run_in_mlflows_database_is_asked_in_its_own_folder(tmp_path, runs, expected):
    for run in runs:
        add_to_store(tmp_path / "mlflow.db", run, range(1, 51), folder=tmp_path / run)
    with daemon(tmp_path, "--stop-file", "STOP") as watcher:
        watcher.until("found")
        add_to_store(tmp_path / "mlflow.db", "a", range(51, 66), nan=True)
        watcher.until("action")
        assert stop_files(tmp_path) == expected
        (tmp_path / "a/STOP").unlink()
        watcher.until("state", '"stopped"')
    assert [run["state"] for run in report(tmp_path).values()] == ["stopped", "running"][: len(runs)]


@pytest.mark.parametrize(
    ("watching", "options"), [("logs", []), ("logs/slurm-1.out", []), ("logs", ["--exclude", "other*"])]
)
@pytest.mark.parametrize(
    ("name", "text"), [("slurm-2.out", "Loading data\n"), ("other.log", printed(power_law(50, seed=1)))]
)
def test_a_folder_in_which_another_job_logs_gets_no_file(tmp_path, watching, options, name, text):
    log = write(tmp_path / "logs/slurm-1.out", printed(LOSS), age=0)
    write(tmp_path / "logs" / name, text, age=0)
    with daemon(tmp_path, "--stop-file", "STOP", *options, watching=watching) as watcher:
        watcher.until("problem", f"cannot be written for it: it shares its folder with {name}")
        append(log, printed([np.nan] * 15, first=51))
        watcher.until("problem", "failed to write")
    assert not stop_files(tmp_path)


def test_only_live_jobs_share_a_folder(tmp_path):
    log = write_csv(tmp_path / "a/metrics.csv", loss=LOSS)
    write(tmp_path / "a/slurm-1.out", printed(power_law(80, seed=1)), age=7 * DAY)
    write(tmp_path / "a/predictions.csv", "loss\n" + "\n".join(map(str, power_law(30, seed=2))) + "\n", age=0)
    with daemon(tmp_path, "--stop-file", "STOP") as watcher:
        watcher.until("found")
        append(log, NANS)
        watcher.until("action")
        assert stop_files(tmp_path) == ["a"]
        (tmp_path / "a/STOP").unlink()
        watcher.until("state", '"stopped"')
    assert [run["metric"] for run in report(tmp_path).values() if run["state"] == "stopped"] == ["loss"]


def test_a_table_beside_a_healthy_job_runs_no_command(tmp_path):
    write_csv(tmp_path / "a/metrics.csv", loss=LOSS)
    table = write_csv(tmp_path / "a/usage.csv", packet_loss=power_law(50, seed=3), loss=power_law(50, seed=4))
    with daemon(tmp_path, "--exec", "touch .ran") as watcher:
        watcher.until("found", "usage")
        append(table, NANS.replace("nan", "nan,nan"))
        watcher.until("problem", "did not run")
    assert not (tmp_path / ".ran").exists()


def test_a_failed_command_is_tried_again_and_its_urls_stay_secret(tmp_path):
    log = write_csv(tmp_path / "a/log.csv", loss=LOSS)
    command = "test -e .tried || { touch .tried; echo 404 /hook/s3cret-token; exit 1; } # http://a.invalid/s3cret-token"
    with daemon(tmp_path, "--exec", command) as watcher:
        watcher.until("found")
        append(log, NANS)
        assert "404" in watcher.until("problem")["message"]
        watcher.until("action")
        assert "s3cret" not in watcher.said


def test_output_that_nobody_reads_holds_up_neither_a_stop_nor_the_exit(tmp_path):
    logs = [write_csv(tmp_path / f"{'x' * 200}{number}/log.csv", loss=LOSS) for number in range(100)]
    with daemon(tmp_path, "--stop-file", "STOP") as watcher:
        watcher.until("found")
        steps = iter(range(51, 10**6))
        eventually(lambda: append(logs[0], f"{next(steps)},nan\n") or logs[0].with_name("STOP").exists())
        watcher.send_signal(signal.SIGTERM)
        assert watcher.wait(30) == 0


def test_a_webhook_is_called_at_exactly_its_url(tmp_path):
    paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(202)
            self.end_headers()

    signed = "/run/?sp=%2Ftriggers%2Fmanual&format=x&Sig=a%2Bb%3D&empty"
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = cli("daemon", tmp_path, "--test-alert", "--notify", f"http://127.0.0.1:{server.server_port}{signed}")
        server.shutdown()
    assert (done.returncode, paths) == (0, [signed])


@pytest.mark.parametrize(
    "words",
    [
        "daemon . --notify json://127.0.0.1/a URL",
        "daemon . --notify json://127.0.0.1/a 127.0.0.1:9/s3cret",
        "daemon URL",
        "daemon . --on URL",
        "daemon . --stop-file URL",
        "daemon . --prometheus URL",
        "daemon . --notfy=URL",
        "report . URL",
        "report . --metric URL",
        "report . --poll URL",
        "wait URL",
        "wait . URL",
        "explain URL",
        "train URL",
        "train xor --data URL",
        "completion URL",
    ],
)
def test_a_url_is_never_printed_wherever_it_was_typed(tmp_path, words):
    write_csv(tmp_path / "log.csv", loss=LOSS)
    done = cli(*words.replace("URL", "slack://s3cret/token").split(), cwd=tmp_path)
    assert (done.returncode, "s3cret" in done.stdout + done.stderr) == (2, False)


def waiting(path, *options):
    command = [*COMMAND, "wait", path, "--poll", "0.05", "--timeout", "60", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment())


def fail_until(log, condition, steps):
    eventually(lambda: append(log, f"{next(steps)},nan\n") or condition())


def test_wait_is_for_its_own_run_and_not_one_below_it(tmp_path):
    own, below = (write_csv(tmp_path / name / "log.csv", loss=LOSS) for name in ("a", "a/probe"))
    with waiting(own.parent) as waiter, waiting(below.parent) as witness:
        fail_until(below, lambda: witness.poll() is not None, iter(range(51, 10**6)))
        fail_until(own, lambda: waiter.poll() is not None, iter(range(51, 10**6)))
        assert json.loads(waiter.stdout.read())["run"]["path"] == str(own.parent)


def test_wait_does_not_return_for_one_of_two_jobs_in_its_folder(tmp_path):
    logs = [write_csv(tmp_path / f"{name}.csv", loss=power_law(50, seed=ord(name))) for name in "ab"]
    with waiting(tmp_path) as waiter:
        said = []
        threading.Thread(target=lambda: said.append(waiter.stderr.readline()), daemon=True).start()
        fail_until(logs[0], lambda: said, iter(range(51, 10**6)))
        assert ("b.csv logs in the same folder" in said[0], waiter.poll()) == (True, None)
        waiter.kill()


def test_wait_outlasts_yesterdays_log(tmp_path):
    log = write_csv(tmp_path / "log.csv", DAY, loss=LOSS)
    with waiting(tmp_path) as waiter:
        assert "in case it is restarting" in waiter.stderr.readline()
        write_csv(log, loss=LOSS[:20])
        fail_until(log, lambda: waiter.poll() is not None, iter(range(21, 10**6)))
        assert waiter.returncode == 0
