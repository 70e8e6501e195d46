"""What all commands share: parsing, variables, completion, ways of ending and --debug."""

import json
import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import termios

import pytest

from tests.helpers import COMMAND, cli, environment, eventually, power_law, write_csv

URL = "json://127.0.0.1/s3cret,s3cret?a=s3cret s3cret"


@pytest.fixture
def runs(tmp_path):
    for name in ("a", "b", "c"):
        write_csv(tmp_path / "runs" / name / "log.csv", loss=power_law(50))
    return tmp_path / "runs"


def test_the_default_command_takes_options_on_either_side_and_negative_numbers(runs):
    done = cli("--target", -3, runs / "a", "--exclude", "x", runs / "b", "--debug")
    assert (
        done.returncode,
        done.stdout.count("improving:") + done.stdout.count("too-early:"),
        "target=-3.0" in done.stderr,
    ) == (0, 2, True)


@pytest.mark.parametrize(("arguments", "names"), [([], ["c"]), (["--exclude", "c"], ["a", "b"])])
def test_a_repeatable_variable_is_split_on_spaces_unless_the_option_is_given(runs, arguments, names):
    done = cli("report", runs, "--json", *arguments, AITKENWATCH_EXCLUDE="a b")
    assert [run["name"] for run in json.loads(done.stdout)["runs"]] == names


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "runs", f"--notify={URL}"],
        ["wait", "runs", URL],
        ["daemon", "runs", "--on", URL],
        ["daemon", "runs", "--mode", URL],
        ["daemon", "runs", "--notify", "json://127.0.0.1", URL],
    ],
)
def test_no_usage_error_shows_a_url(runs, arguments):
    done = cli(*arguments, cwd=runs.parent)
    assert (done.returncode, "s3cret" in done.stdout + done.stderr) == (2, False)


def test_a_missing_value_does_not_swallow_dry_run(runs):
    done = cli("daemon", runs, "--test-alert", "--exec", "touch fired", "--exclude", "--dry-run", cwd=runs)
    assert (done.returncode, (runs / "fired").exists()) == (2, False)


def test_blas_is_limited_as_numpy_loads_but_not_for_the_users_command(runs):
    script = """
import os, sys
class Spy:
    def find_spec(self, name, *_):
        if name == "numpy":
            print(os.environ.get("OPENBLAS_NUM_THREADS"))
os.environ.pop("OPENBLAS_NUM_THREADS", None)
sys.meta_path.insert(0, Spy())
from aitkenwatch.cli import main
sys.exit(main(["daemon", ".", "--test-alert", "--exec", 'test -z "$OPENBLAS_NUM_THREADS"']))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=runs, text=True).startswith("1\n")


def test_a_closed_pipe_ends_a_report_quietly(runs):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "report", runs, "--json"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_interrupted_wait_is_no_alert(runs):
    with subprocess.Popen([*COMMAND, "wait", runs, "--debug", "--timeout", "60"], stderr=subprocess.PIPE) as waiter:
        waiter.stderr.readline()
        waiter.send_signal(signal.SIGINT)
        assert waiter.wait(60) == 130


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rep", ["report", "reproduce"]),
        ("--stop", ["--stop-file"]),
        ("daemon runs --stop", ["--stop-file"]),
        ("runs --mode m", ["min", "max"]),
    ],
)
def test_bash_completes(tmp_path, line, offered):
    launcher = tmp_path / "aitkenwatch"
    launcher.write_text(f'#!/bin/bash\nexec {shlex.join(COMMAND)} "$@"\n')
    launcher.chmod(0o755)
    script = f"""
        eval "$({launcher} completion bash)"
        COMP_WORDS=(aitkenwatch {line}) COMP_CWORD={len(line.split())}
        _aitkenwatch_completion {launcher}
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split() == offered


def test_nothing_is_logged_without_debug(runs):
    assert cli("report", runs).stderr == ""
    assert "aitkenwatch.cli.options: Settings(" in cli("report", runs, AITKENWATCH_DEBUG="1").stderr


def test_a_logged_traceback_holds_no_escape_code_or_url():
    script = f"""
import logging
from aitkenwatch.cli.debug import debug_logging
with debug_logging():
    logging.getLogger("aitkenwatch.logs").debug("failed", exc_info=ValueError("\\x1b[2J {URL}"))
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert said.endswith("failed\nValueError: \\x1b[2J <URL>\n")


@pytest.mark.parametrize("redirected", [False, True])
def test_debug_lines_keep_off_the_screen(runs, tmp_path, redirected):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 80))
    shown = bytearray()

    def receive():
        while select.select([master], [], [], 0)[0]:
            shown.extend(os.read(master, 65536))
        return shown

    with open(tmp_path / "debug.txt", "wb") as file:
        streams = {"stdin": slave, "stdout": slave, "stderr": file if redirected else slave}
        with subprocess.Popen([*COMMAND, runs, "--debug"], env=environment(TERM="xterm"), **streams) as ui:
            try:
                eventually(lambda: b"3 run" in receive())
                os.write(master, b"q")
                eventually(lambda: receive() and ui.poll() is not None)
            finally:
                ui.kill()
    screen, _, afterwards = receive().rpartition(b"\x1b[?1049l")
    os.close(master)
    os.close(slave)
    logged = (tmp_path / "debug.txt").read_bytes() if redirected else afterwards
    assert (ui.returncode, b"tui.feed" in screen, b"tui.feed" in logged) == (0, False, True)
