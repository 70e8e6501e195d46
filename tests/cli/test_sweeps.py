import json
import subprocess
import time

from tests.cli.daemons import daemon
from tests.helpers import COMMAND, append, cli, environment, report
from tests.monitor.sweeps.grids import FLOORS, PLAN, RATES, write_grid, write_run

WORST = "lr=0.0003"
PLANNED = ("--total-steps", str(PLAN))


def test_the_report_advises_and_only_prune_stops(tmp_path):
    write_grid(tmp_path / "grid")
    advice = cli("report", "grid", "--check", *PLANNED, cwd=tmp_path)
    assert advice.returncode == 0
    assert "lr=0.1 leads." in advice.stdout
    assert "cannot win: stopping" in advice.stdout
    assert "lr decides most of the result" in advice.stdout
    done = cli("report", "grid", "--check", "--json", *PLANNED, cwd=tmp_path, AITKENWATCH_PRUNE="1")
    document = json.loads(done.stdout)
    worst = next(run for run in document["runs"] if run["name"] == WORST)
    assert (done.returncode, worst["verdict"], worst["stop"]) == (3, "outclassed", True)
    assert (worst["sweep"], worst["params"]) == ("grid", {"lr": 0.0003})
    assert worst["chance"] < 0.05
    assert "lr=0.1" in worst["reason"]
    [sweep] = document["sweeps"]
    assert sweep["seconds_saved"] == sweep["cannot_win"] * 60 * 60
    assert cli("report", tmp_path, "--check", "--prune", *PLANNED, AITKENWATCH_KEEP="6").returncode == 0


def test_a_run_by_itself_has_no_sweep(tmp_path):
    write_run(tmp_path / "a", 1, {"lr": 1})
    run = report(tmp_path, "--prune")["a"]
    assert [run["sweep"], run["params"], run["chance"]] == [None] * 3


def test_bad_options(tmp_path):
    assert cli("report", tmp_path, "--keep", 0).returncode == 2
    assert "needs --prune" in cli("wait", tmp_path, "--on", "outclassed").stderr


def test_secrets_in_configs_are_never_shown(tmp_path):
    for number, (lr, floor) in enumerate(zip(RATES, FLOORS, strict=True)):
        secret = f"hunter{number}"
        config = {
            "lr": lr,
            "api_key": secret,
            "hub": {"hfToken": secret},
            "db": {"password": secret, "address": f"postgres://me:{secret}@db/x"},
            "remote": f"https://example.org/?key={secret}",
            "blob": f"sk-{secret}",
            "dataset": "https://me:hunter@example.org/birds",
        }
        write_run(tmp_path / f"t{number}", floor, config, points=PLAN if number < 2 else 40)
    commands = ["report", "report --json --prune --same-task", "backtest", "backtest --json"]
    said = [cli(*command.split(), tmp_path, "--debug", *PLANNED) for command in commands]
    assert "lr=0.1" in said[0].stdout
    assert all(done.stdout and "hunter" not in done.stdout + done.stderr for done in said)
    with daemon(tmp_path, "--prune", *PLANNED) as watcher:
        assert "--same-task" in watcher.until("problem")["message"]
        assert "hunter" not in watcher.said


def test_the_daemon_stops_the_outclassed_run_and_no_other(tmp_path):
    logs = write_grid(tmp_path)
    with daemon(tmp_path, "--prune", "--on", "outclassed", "--stop-file", "STOP", *PLANNED) as watcher:
        watcher.until("found")
        append(logs[0], "41,1.31,2400\n")
        append(logs[-1], "41,6.31,2400\n")
        assert watcher.until("action")["run"]["name"] == WORST
    [stop_file] = tmp_path.rglob("STOP")
    assert json.loads(stop_file.read_text())["verdict"] == "outclassed"


def wait_while_growing(folder, awaited, logs, *options):
    command = [*COMMAND, "wait", awaited, "--prune", "--poll", "0.1", *PLANNED, *options]
    with subprocess.Popen(command, cwd=folder, env=environment(), stdout=subprocess.PIPE, text=True) as waiting:
        for tenth in range(401, 800):
            if waiting.poll() is not None:
                break
            for log, floor in zip(logs, FLOORS, strict=True):
                append(log, f"{tenth / 10},{floor + 2 / (tenth / 10) ** 0.5},{6 * tenth}\n")
            time.sleep(0.2)
        waiting.terminate()
        return waiting.wait(), waiting.stdout.read()


def test_wait_sees_the_rivals_and_returns_for_its_own_run_alone(tmp_path):
    logs = write_grid(tmp_path / "grid")
    code, printed = wait_while_growing(tmp_path, f"grid/{WORST}/metrics.csv", logs)
    assert (code, json.loads(printed)["run"]["verdict"]) == (0, "outclassed")
    assert json.loads(printed)["run"]["path"] == f"grid/{WORST}"
    logs = write_grid(tmp_path / "grid")
    assert wait_while_growing(tmp_path, "grid/lr=0.1", logs, "--timeout", "2") == (5, "")


def test_backtest_replays_a_sweep_beside_its_peers(tmp_path):
    write_grid(tmp_path, points=PLAN)
    [sweep] = json.loads(cli("backtest", tmp_path, "--json").stdout)["sweeps"]
    assert (sweep["winner"], sweep["comparable"]) == ("lr=0.1", True)
    rules = [(it["rule"], it["workers"]) for it in sweep["replays"]]
    assert rules == [(rule, count) for count in (1, 6) for rule in ("aitkenwatch", "median rule", "ASHA")]
    ours = sweep["replays"][3]
    assert ours["winner_survived"]
    assert ours["saved"] > 0.1
    assert WORST in ours["pruned_at"]
    assert cli("backtest", tmp_path, "--workers", 2).stdout.count("median rule") == 1
