"""Which files are found, and which are never opened."""

import os
import shutil

import pytest

from aitkenwatch.logs import LogError, ProblemKind, ReadOptions, Workspace, load
from aitkenwatch.logs.files import folders
from aitkenwatch.logs.files.clutter import BARREN_SIBLINGS, CROWD, FOLDER_COST
from aitkenwatch.logs.formats.text import GIVE_UP_LINES
from tests.logs.writers import assert_current, events, json_lines, poll, table, watch, write

LOG = table(range(1, 20))


def names(workspace):
    return sorted(run.name for run in assert_current(workspace))


def pictures(folder):
    folder.mkdir(parents=True)
    for number in range(25):
        (folder / f"{number}.png").touch()


@pytest.fixture
def opened(monkeypatch):
    paths, original = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *rest, **named: paths.append(path) or original(path, *rest, **named))
    return paths


@pytest.mark.parametrize(
    "folder", [".git/logs", ".venv", "node_modules/x", "web/node_modules", "lib/site-packages/x", "data/labels", "env"]
)
def test_what_holds_no_runs_is_not_opened(tmp_path, opened, folder):
    write(tmp_path / "env" / "pyvenv.cfg", "")
    write(tmp_path / folder / "metrics.csv", LOG)
    kept = write(tmp_path / "a" / "metrics.csv", LOG)
    assert names(watch(tmp_path)) == ["a"]
    assert set(opened) == {str(kept)}


def test_a_project_that_is_its_own_environment(tmp_path):
    write(tmp_path / "pyvenv.cfg", "")
    write(tmp_path / "a" / "metrics.csv", LOG)
    assert names(watch(tmp_path)) == ["a"]


def test_a_run_after_many_folders_of_pictures_is_found(tmp_path):
    for number in range(3 * BARREN_SIBLINGS):
        pictures(tmp_path / f"class{number:02}")
    pictures(tmp_path / "wide")
    write(tmp_path / "wide" / "metrics.csv", LOG)
    assert names(watch(tmp_path)) == ["wide"]


def test_a_data_set_past_the_limit_is_passed_over_with_a_note_but_not_the_runs_in_it(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_MEDIA", 2 * BARREN_SIBLINGS * FOLDER_COST)
    for number in range(4 * BARREN_SIBLINGS):
        pictures(tmp_path / f"class{number:02}")
        os.utime(tmp_path / f"class{number:02}", (1000, 1000))
    for name in ("logs", "wide"):
        write(tmp_path / name / "metrics.csv", LOG)
    listed, original = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or original(path))
    workspace = watch(tmp_path, once=True)
    assert sorted(run.name for run in workspace.runs.values()) == ["logs", "wide"]
    assert len(set(listed)) == 2 * BARREN_SIBLINGS + 3
    assert [problem.kind for problem in workspace.problems()] == [ProblemKind.DATA_SET]


@pytest.mark.parametrize(
    ("name", "data"), [("{}.csv", "x,y\n1,2\n"), ("train_{}.csv", "0.5,1\n2,3\n"), ("{}.jsonl", '{"id": 1}\n' * 2)]
)
def test_among_a_crowd_of_data_files_logs_are_read_first_and_none_is_missed(tmp_path, name, data):
    for number in range(2 * CROWD):
        write(tmp_path / name.format(number), data)
    write(tmp_path / "wide.csv", LOG)
    hidden = name.format(99999)
    write(tmp_path / hidden, table(range(9), 2) if hidden.endswith(".csv") else json_lines(range(9), 2))
    live = Workspace([tmp_path], ReadOptions())
    while not live.runs:
        assert not live.problems()
        live.advance(0)
    assert ([run.name for run in live.runs.values()], live.file_counts) == (["wide.csv"], (1, 1))
    assert names(live) == [hidden, "wide.csv"]
    assert live.file_counts[1] < CROWD / 4


def test_a_log_is_followed_while_a_crowd_is_sifted(tmp_path):
    for number in range(2 * CROWD):
        write(tmp_path / f"{number}.csv", "x,y\n1,2\n")
    path = write(tmp_path / "metrics.csv", LOG)
    live = Workspace([tmp_path], ReadOptions())
    while not live.runs:
        live.advance(0)
    write(path, "20,0.5,0.01\n", "ab")
    (key,) = live.advance(0)
    assert (len(live.runs[key].metric), live.busy) == (20, True)


def test_like_problems_are_summed_up_in_one_that_stays_the_same(tmp_path):
    for number in range(30):
        write(tmp_path / f"{number}.csv", f"x{number},y\n1,2\n")
    live = watch(tmp_path)
    (problem,) = live.problems()
    assert problem.message.startswith(f"has 30 files with one problem, such as {tmp_path}/0.csv: has no loss")
    write(tmp_path / "00.csv", "a,b\n1,2\n")
    assert poll(live).problems() == [problem]


def test_wandbs_debug_logs_and_start_up_text_are_no_faults(tmp_path):
    for name in ("debug.log", "debug-internal.log", "debug-cli.me.log", "run-1/logs/debug-internal.log"):
        write(tmp_path / "wandb" / name, "2025-01-31 14:00:00 INFO setting up\n")
    assert not watch(tmp_path).problems()
    write(tmp_path / "slurm-1.out", "Loading the data\nUsing 4 GPUs\n")
    assert [problem.is_fault for problem in watch(tmp_path).problems()] == [False]


def test_one_folder_of_samples_that_keeps_growing_is_no_data_set(tmp_path):
    pictures(tmp_path / "samples")
    live = watch(tmp_path)
    for number in range(2 * BARREN_SIBLINGS):
        (tmp_path / "samples" / f"new{number}.png").touch()
        poll(live)
    write(tmp_path / "wide" / "metrics.csv", LOG)
    assert names(live) == ["wide"]


def test_in_a_crowd_of_text_files_only_logs_and_a_sample_are_opened(tmp_path, opened):
    for number in range(CROWD + 1):
        (tmp_path / f"{number}.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    kept = write(tmp_path / "train_log.txt", "step 1 loss 2.0\nstep 2 loss 1.0\n")
    assert len(load(tmp_path)) == 1
    assert str(kept) in opened
    assert len(set(opened)) < CROWD / 20


@pytest.mark.parametrize(("name", "line"), [("a.csv", "1,2,cat\n"), ("a.jsonl", '{"id": 1}\n'), ("a.txt", "a word\n")])
def test_little_is_read_of_a_large_data_file(tmp_path, monkeypatch, name, line):
    write(tmp_path / name, line * 1_000_000)
    sizes, original = [], os.pread
    monkeypatch.setattr(os, "pread", lambda file, size, at: sizes.append(size) or original(file, size, at))
    assert not load(tmp_path)
    assert sum(sizes) < 2 << 20


def test_fifos_and_devices_are_never_opened(tmp_path, opened):
    kept = write(tmp_path / "metrics.csv", LOG)
    for name in ("pipe.csv", "events.out.tfevents.1", "config.yaml"):
        os.mkfifo(tmp_path / name)
    (tmp_path / "null.log").symlink_to(os.devnull)
    assert len(names(watch(tmp_path))) == 1
    for name in ("pipe.csv", "null.log"):
        assert [problem.message for problem in watch(tmp_path / name).problems()] == ["is not a file or a folder"]
    assert set(opened) == {str(kept)}


def test_links_are_followed_but_not_round_loops_or_up(tmp_path):
    root = tmp_path / "runs"
    write(root / "b" / "metrics.csv", LOG)
    write(tmp_path / "scratch" / "metrics.csv", LOG)
    write(tmp_path / "private" / "metrics.csv", LOG)
    links = {"a": "b", "far": "../scratch", "b/loop": "..", "up": "..", "x": "y", "y": "x", "z.csv": "b/metrics.csv"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert names(watch(root)) == ["b", "far"]


def test_a_run_keeps_its_own_name_when_latest_moves_to_it(tmp_path):
    write(tmp_path / "sweep" / "one" / "metrics.csv", LOG)
    (tmp_path / "latest").symlink_to("sweep/one")
    live = watch(tmp_path)
    write(tmp_path / "sweep" / "two" / "metrics.csv", LOG)
    (tmp_path / "latest").unlink()
    (tmp_path / "latest").symlink_to("sweep/two")
    assert names(live) == ["sweep/one", "sweep/two"]


def test_a_link_whose_target_comes_later(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "far").symlink_to("../scratch")
    os.utime(tmp_path / "runs", (1000, 1000))
    live = watch(tmp_path / "runs")
    write(tmp_path / "scratch" / "metrics.csv", LOG)
    assert names(live) == ["far"]


def test_a_folder_swapped_for_one_with_the_same_time(tmp_path):
    for folder in ("runs/a", "other/b"):
        os.utime(write(tmp_path / folder / "metrics.csv", LOG).parent.parent, (1000, 1000))
    live = watch(tmp_path / "runs")
    shutil.rmtree(tmp_path / "runs")
    (tmp_path / "other").rename(tmp_path / "runs")
    assert names(live) == ["b"]


def test_runs_that_come_are_renamed_and_go(tmp_path):
    live = watch(tmp_path / "runs")
    assert live.problems()[0].message == "does not exist"
    write(tmp_path / "runs" / "x" / "a" / "events.out.tfevents.1", events(range(20)))
    assert names(live) == ["x/a"]
    (tmp_path / "runs" / "x").rename(tmp_path / "runs" / "y")
    assert names(live) == ["y/a"]
    shutil.rmtree(tmp_path / "runs" / "y")
    assert names(live) == []


def test_paths_that_overlap_give_each_run_once(tmp_path):
    path = write(tmp_path / "a" / "metrics.csv", LOG)
    assert len(load(tmp_path, tmp_path / "a", path)) == 1


def test_exclude(tmp_path):
    for folder in ("a", "old/b", "c/debug-1"):
        write(tmp_path / folder / "metrics.csv", LOG)
    assert [run.name for run in load(tmp_path, exclude=["old/", "debug-*"])] == ["a"]


def test_names_in_capitals(tmp_path):
    write(tmp_path / "METRICS.CSV", LOG)
    write(tmp_path / "Config.YAML", "max_steps: 50\n")
    assert [run.total_steps for run in load(tmp_path)] == [50]


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(LogError, match="no such file"):
        load(tmp_path / "nothing")


def test_a_crowd_of_numbered_text_logs_is_no_data_set(tmp_path):
    for number in range(CROWD + 1):
        write(tmp_path / f"seed_{number}.txt", f"step 1 loss {number + 2}.5\nstep 2 loss {number + 1}.5\n")
    assert len(watch(tmp_path).runs) == CROWD + 1


@pytest.mark.parametrize("name", ["log.txt", "train_log.txt", "stdout.txt"])
def test_a_text_file_that_is_named_as_a_log_may_take_long_to_start(tmp_path, name):
    write(tmp_path / name, "loading a shard\n" * GIVE_UP_LINES + "step 1 loss 2.0\nstep 2 loss 1.0\n")
    assert len(load(tmp_path)) == 1


@pytest.mark.parametrize(("name", "runs"), [("metrics.jsonl", 1), ("train_log.jsonl", 1), ("corpus.jsonl", 0)])
def test_json_lines_that_are_named_as_a_log_may_take_long_to_start(tmp_path, name, runs):
    write(tmp_path / name, '{"shard": 1}\n' * 2000 + '{"step": 1, "loss": 2.0}\n{"step": 2, "loss": 1.0}\n')
    assert len(load(tmp_path)) == runs


def test_runs_under_artifacts_are_found_unless_they_are_mlflows_copies(tmp_path):
    for folder in ("project/artifacts/a", f"mlruns/0/{'a' * 32}/artifacts"):
        write(tmp_path / folder / "metrics.csv", LOG)
    assert [run.name for run in load(tmp_path)] == ["project/artifacts/a"]
