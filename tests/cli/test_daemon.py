import http.server
import json
import signal
import socket
import subprocess
import sys
import threading
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.cli.daemons import NANS, daemon
from tests.helpers import COMMAND, append, cli, eventually, power_law, write_csv

HOSTILE = "a b;$(touch x)"


@pytest.fixture
def log(tmp_path):
    return write_csv(tmp_path / HOSTILE / "log.csv", loss=power_law(50))


@pytest.fixture
def webhook():
    """A loopback server that refuses the first message, so that only a retry gets through."""
    received = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if len(received) > 1 else 500)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}/s3cret", received
        server.shutdown()


def test_the_reference_trainer_is_stopped_through_the_stop_file(tmp_path):
    with daemon(tmp_path, "--stop-file", "STOP", "--tolerance", "0.2") as watcher:
        trainer = cli("train", "alphanumeric", "--epochs", 10**7, "--out", tmp_path / "letters")
        assert "Stopped by the STOP file" in trainer.stdout
        assert watcher.until("action")["run"]["verdict"] == "converged"
        assert watcher.until("state")["run"]["state"] == "stopped"
    assert not (tmp_path / "letters/STOP").exists()


def test_a_hostile_name_reaches_the_command_as_text(tmp_path, log):
    command = 'printf "%s|%s" "$AITKENWATCH_RUN_NAME" "$AITKENWATCH_RUN_VERDICT" > .said; cat > .event; echo noise'
    with daemon(tmp_path, "--exec", command, "--stop-file", "STOP") as watcher:
        watcher.until("found")
        append(log, NANS)
        watcher.until("action")
        watcher.until("action")
    assert (tmp_path / ".said").read_text() == f"{HOSTILE}|diverged"
    assert json.loads((tmp_path / ".event").read_text())["run"]["name"] == HOSTILE
    assert json.loads((log.parent / "STOP").read_text())["verdict"] == "diverged"
    assert not list(tmp_path.rglob("x"))


@pytest.mark.parametrize("scheme", ["json", "http"])
def test_a_notification_arrives_after_a_retry_and_its_url_stays_secret(tmp_path, log, webhook, scheme):
    address, received = webhook
    with daemon(tmp_path, AITKENWATCH_NOTIFY=f"{scheme}://{address}") as watcher:
        watcher.until("found")
        append(log, NANS)
        watcher.until("action")
        watcher.terminate()
        assert "s3cret" not in watcher.said + "".join(watcher.communicate())
    assert len(received) == 2
    assert received[1]["message"].startswith(f"{HOSTILE} diverged")


def test_metrics_are_served_on_loopback(tmp_path, log):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with daemon(tmp_path, "--prometheus", str(port)) as watcher:
        run = watcher.until("found")["run"]
        text = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        assert "cannot serve metrics on 127.0.0.1" in cli("daemon", tmp_path, "--prometheus", port).stderr
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert {sample.labels["run"] for sample in samples} == {HOSTILE}
    assert [it.value for it in samples if it.name == "aitkenwatch_final"] == [run["final"]["value"]]
    assert [it.labels["verdict"] for it in samples if it.name == "aitkenwatch_verdict" and it.value] == ["improving"]


def test_a_slow_command_holds_nothing_up_and_is_killed(tmp_path, log):
    with daemon(tmp_path, "--exec", "touch .began; sleep 600", "--exec-timeout", "4") as watcher:
        watcher.until("found")
        append(log, NANS)
        eventually((tmp_path / ".began").exists)
        write_csv(tmp_path / "next/log.csv", loss=power_law(20))
        watcher.until("found", "next")
        assert "killed after 4 s" in watcher.until("problem")["message"]


def test_no_stop_file_in_a_dry_run(tmp_path, log):
    with daemon(tmp_path, "--stop-file", "STOP", "--dry-run") as watcher:
        watcher.until("found")
        append(log, NANS)
        assert "would write" in watcher.until("action")["message"]
    assert not list(tmp_path.rglob("STOP"))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, None])
def test_it_exits_cleanly(tmp_path, log, ending):
    with daemon(tmp_path) as watcher:
        watcher.until("found")
        watcher.send_signal(ending) if ending else watcher.stdout.close()
        assert (watcher.wait(30), watcher.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("module", "options", "extra"),
    [
        ("apprise", ["--notify", "json://127.0.0.1"], "notify"),
        ("prometheus_client", ["--prometheus", "9"], "prometheus"),
    ],
)
def test_a_missing_extra_is_named_at_start(tmp_path, module, options, extra):
    script = f"import sys; sys.modules['{module}'] = None; from aitkenwatch.cli import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", script, "daemon", tmp_path, *options], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, f'pip install ".[{extra}]"' in done.stderr) == (1, True)


def test_a_test_alert_touches_no_real_run(tmp_path, log):
    done = cli(
        "daemon",
        tmp_path,
        "--test-alert",
        "--stop-file",
        "STOP",
        "--exec",
        'echo "$AITKENWATCH_RUN_NAME" > .name',
        cwd=tmp_path,
    )
    assert (done.returncode, (tmp_path / ".name").read_text()) == (0, "aitkenwatch-test-alert\n")
    assert not list(tmp_path.rglob("STOP"))
    failed = cli("daemon", tmp_path, "--test-alert", "--exec", "echo broken; exit 7")
    assert (failed.returncode, "exited with 7: broken" in failed.stderr) == (1, True)
    refused = cli("daemon", tmp_path, "--notify", "nonsense://s3cret")
    assert (refused.returncode, "s3cret" in refused.stderr) == (1, False)


def test_wait_follows_a_run_that_does_not_exist_yet(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "wait", tmp_path / "run", "--poll", "0.05", "--timeout", "60"], stdout=subprocess.PIPE
    ) as waiter:
        log, steps = write_csv(tmp_path / "run/log.csv", loss=power_law(50)), iter(range(51, 10**6))
        eventually(lambda: append(log, f"{next(steps)},nan\n") or waiter.poll() is not None)
        assert (waiter.returncode, json.loads(waiter.stdout.read())["run"]["verdict"]) == (0, "diverged")


def test_wait_tells_an_ended_run_and_a_time_out_from_an_alert(tmp_path, log):
    append(log, NANS)
    assert cli("wait", log.parent, "--timeout", 0.5).returncode == 5
    assert (
        cli(
            "wait", write_csv(tmp_path / "old/log.csv", 10**6, loss=power_law(50)).parent, "--restart-timeout", 1
        ).returncode
        == 4
    )
