"""Replays each hard case through `report`, from real files and on the defaults. Their answers are model-labelled."""

import json
import zlib

import numpy as np
import pytest

from aitkenwatch.cli import main
from tests.engine.hard_cases import CASES

EARLY_LINES = (9, 10, 11, 12, 14, 17, 21, 26)
PARTS = 30


def cuts_of(case):
    count = len(case.lines)
    even = (count * part // PARTS for part in range(1, PARTS + 1))
    return sorted({cut for cut in (*EARLY_LINES, *case.also_at, *even) if 2 < cut <= count})


def replay(case, root, capsys):
    """The run that is reported at each cut. Each has a parent folder to itself, so that none is history."""
    for cut in cuts_of(case):
        folder = root / str(cut) / "run"
        folder.mkdir(parents=True)
        (folder / case.file).write_text("".join(f"{line}\n" for line in case.lines[:cut]))
        if case.config:
            (folder / "config.json").write_text(json.dumps(case.config))
    main(["report", "--json", str(root), *case.options])
    runs = json.loads(capsys.readouterr().out)["runs"]
    return sorted(((int(run["name"].partition("/")[0]), run) for run in runs), key=lambda pair: pair[0])


@pytest.mark.parametrize("name", CASES)
def test_a_hard_case(name, tmp_path, capsys):
    case = CASES[name](np.random.default_rng(zlib.crc32(name.encode())))
    runs = replay(case, tmp_path, capsys)
    assert runs or not case.is_a_run
    assert not [problem for _, run in runs for problem in run["problems"] if "internal error" in problem]
    stops = [(cut / len(case.lines), run["reason"]) for cut, run in runs if run["stop"]]
    assert not [stop for stop in stops if stop[0] < case.safe_until]
    if case.stop_by:
        assert [stop for stop in stops if stop[0] <= case.stop_by]
    assert all(run["verdict"] != case.never for _, run in runs[-1:])
