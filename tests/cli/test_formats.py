"""`report` in each format, with the questions asked of it."""

import csv
import io
import json
import subprocess
import time
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt

from aitkenwatch import report
from tests.helpers import COMMAND, cli, environment, power_law, write_csv

HOSTILE = [
    "=1+1",
    "-2",
    "+x",
    "@SUM(A1)",
    " =x",
    "\t=x",
    "a|b",
    "a\\|b",
    "[x](y)",
    "![x](y)",
    "<img src=x onerror=y>",
    "two\nlines",
    '"q", r',
    "**b** _i_ `c` ~~s~~ &amp;",
    "\x1b[31mé",
]


def spelled(name):
    return name.replace("\t", "\\t").replace("\n", "\\n").replace("\x1b", "\\x1b")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    for number, name in enumerate(HOSTILE):
        write_csv(folder / name / "metrics.csv", loss=power_law(50, floor=-9 + number / 10))
        (folder / name / "config.json").write_text(json.dumps({"lr": -number - 0.5}))
    return folder


@pytest.fixture
def pair(tmp_path):
    for name, points, floor in (("yesterday", 1000, 2.0), ("today", 750, 1.93)):
        clock = time.time() - 10 * np.arange(points)[::-1]
        write_csv(tmp_path / name / "metrics.csv", loss=power_law(points, floor, noise=0.003), timestamp=clock)
        (tmp_path / name / "config.json").write_text('{"max_steps": 1000}')
    return tmp_path


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(hostile):
    done = cli("report", hostile, "--format", "csv", "--baseline=./=1+1", cwd=hostile, PYTHONIOENCODING="ascii")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert len(done.stdout.splitlines()) == 1 + len(HOSTILE)
    assert {row["name"].removeprefix("'") for row in rows} == set(map(spelled, HOSTILE))
    for row in rows:
        assert float(row["current"]) < 0 and float(row["param_lr"]) < 0
        for column in ("name", "path", "reason", "baseline_name", "sweep"):
            assert not row[column].lstrip().startswith(("=", "+", "-", "@"))


def test_text_stays_text_in_markdown_and_in_a_notebook(hostile):
    markdown = cli("report", hostile, "--format", "markdown").stdout
    for html in (MarkdownIt().enable(["table", "strikethrough"]).render(markdown), report(hostile)._repr_html_()):
        page = Page(html)
        assert page.tags <= {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}
        assert {spelled(name).strip() for name in HOSTILE} <= set(page.texts)
    assert "img" not in Page(report(hostile)["<img src=x onerror=y>"]._repr_html_()).tags


@pytest.mark.parametrize("output_format", ["csv", "markdown"])
def test_a_secret_in_a_path_is_masked(tmp_path, output_format):
    write_csv(tmp_path / "token=hunter2/metrics.csv", loss=power_law(50))
    done = cli("report", tmp_path, "--format", output_format, "--baseline", "nobody")
    assert "token=" in done.stdout and "hunter2" not in done.stdout + done.stderr


QUESTIONS = ("--baseline", "yesterday", "--deadline", "20m", "--target", "2.09")


@pytest.mark.parametrize("output_format", ["table", "markdown"])
def test_people_are_answered_in_words(pair, output_format):
    printed = cli("report", pair, "--format", output_format, *QUESTIONS).stdout
    for words in ("0.07 ahead at step 750", "likely to end better", "will not fit", "the target is"):
        assert words in printed


def test_scripts_are_answered_in_figures_and_the_daemon_agrees(pair):
    today, yesterday = json.loads(cli("report", pair, "--format", "json", *QUESTIONS).stdout)["runs"]
    assert today["baseline"]["difference"] == pytest.approx(-0.07, abs=0.002)
    assert set(today["target"]) == {"value", "chance", "step"}
    assert today["deadline"]["step"] == pytest.approx(870, abs=3) and today["deadline"]["fits"] is False
    assert (yesterday["baseline"], yesterday["deadline"], yesterday["stopped"]) == (None, None, None)
    with subprocess.Popen([*COMMAND, "daemon", pair, *QUESTIONS], stdout=subprocess.PIPE, env=environment()) as daemon:
        events = [json.loads(daemon.stdout.readline()) for _ in range(3)]
        daemon.terminate()
    [warning] = [event for event in events if event["event"] == "problem"]
    assert "will not reach its plan by the deadline" in warning["message"]
    assert (warning["run"]["baseline"], warning["run"]["target"]) == (today["baseline"], today["target"])


def test_what_cannot_be_answered_is_an_error(pair):
    unknown = cli("report", pair, "--baseline", "tomorrow")
    assert unknown.returncode == 1 and "today" in unknown.stdout
    assert "no baseline: tomorrow is neither a path nor the name of a run (today, yesterday)" in unknown.stderr
    for wrong in (("--deadline", "90"), ("--json", "--format", "csv"), ("--baseline", "")):
        assert cli("report", pair, *wrong).returncode == 2


def test_the_command_line_wins_over_a_variable(pair):
    assert cli("report", pair, "--format", "csv", AITKENWATCH_JSON="1").stdout.startswith("name,")
    assert cli("report", pair, "--json", AITKENWATCH_FORMAT="csv").stdout.startswith("{")


def test_a_chart_is_saved_beside_the_report(pair):
    done = cli("report", pair, "--json", "--chart", pair / "chart.svg")
    assert len(json.loads(done.stdout)["runs"]) == 2 and "<svg" in (pair / "chart.svg").read_text()
    refused = cli("report", pair, "--chart", pair / "chart.doc")
    assert (refused.returncode, refused.stdout) == (1, "") and "svg" in refused.stderr
