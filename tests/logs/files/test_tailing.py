"""After any fault, what a live workspace holds equals a fresh read of the files."""

import os
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from aitkenwatch.logs import ReadOptions, Workspace
from aitkenwatch.logs.formats import json_lines as json_format
from aitkenwatch.logs.formats import lines
from aitkenwatch.logs.formats.tensorboard.records import masked_crc
from aitkenwatch.logs.model import log
from aitkenwatch.logs.model.limits import MAX_LINE_BYTES, MAX_RECORD_BYTES
from tests.logs import writers
from tests.logs.writers import APPENDED, FORMATS, add_to_database, assert_current, contents, poll, watch, write

TEXT = [name for name in APPENDED if "tfevents" not in name and "wandb" not in name]


def steps(count):
    return range(1, count + 1)


class Job:
    """One log of 100 steps that is being watched."""

    def __init__(self, folder, name):
        self.root, self.path, self._writer = folder / "runs", folder / "runs" / "a" / name, FORMATS[name]
        write(self.path, self.data(100))
        self.live = watch(self.root)

    def data(self, count, scale=1):
        return self._writer(steps(count), scale)

    def run(self):
        runs = assert_current(self.live)
        return runs[0] if runs else None

    def assert_holds(self, count, scale=1):
        run = self.run()
        assert run.metric.value.tolist() == pytest.approx([writers.loss_at(step, scale) for step in steps(count)])
        assert not run.problems


@pytest.fixture(params=FORMATS)
def job(request, tmp_path):
    return Job(tmp_path, request.param)


appended = pytest.mark.parametrize("job", APPENDED, indirect=True)
text = pytest.mark.parametrize("job", TEXT, indirect=True)


def test_a_half_written_line_or_record(job):
    whole = job.data(102)
    for end in [*range(len(job.data(100)) - 1, len(whole), 5), len(whole)]:
        write(job.path, whole[:end])
        job.run()
    job.assert_holds(102)


@pytest.mark.parametrize("job", ["slurm-1.out", "log.jsonl", "metrics.csv"], indirect=True)
def test_an_unterminated_line_counts_once_the_file_rests_and_is_replaced_if_it_grows(job):
    cut = job.data(101).rstrip().removesuffix(b"7, time 12.5ms").removesuffix(b"1")
    write(job.path, cut, age=-1)
    assert len(poll(job.live).runs[next(iter(job.live.runs))].metric) == 100
    write(job.path, cut)
    assert (len(job.run().metric), job.run().metric.provisional) == (101, 1)
    write(job.path, job.data(102)[len(cut) :], "ab")
    job.assert_holds(102)
    assert job.run().metric.provisional == 0


def test_a_step_cut_short_is_no_restart(tmp_path):
    write(tmp_path / "a.csv", "loss,step\n3,100\n2,200\n1,3")
    (run,) = assert_current(watch(tmp_path))
    assert run.metric.step.tolist() == [100, 200]


@pytest.mark.parametrize("count", [40, 100, 160])
def test_a_rewrite_in_place(job, count):
    write(job.path, job.data(count, scale=2))
    job.assert_holds(count, scale=2)


@pytest.mark.parametrize("more", [b"", b"2001,0.5,0.01\r\n"])
@pytest.mark.parametrize("unfinished", [b"", b"20"])
def test_a_rewrite_that_changes_only_the_middle(tmp_path, more, unfinished):
    data = writers.table(steps(2000))
    live = watch(write(tmp_path / "a.csv", data + unfinished).parent)
    write(tmp_path / "a.csv", data.replace(b"\n1000,0.5", b"\n1000,9.5") + more + unfinished)
    assert assert_current(live)[0].metric.value[999] > 9


def test_a_rewrite_during_a_read(tmp_path, monkeypatch):
    path = write(tmp_path / "a.csv", writers.table(steps(50)))
    live, original = watch(tmp_path), lines.LineReader.read

    def rewritten_first(*arguments):
        monkeypatch.undo()
        write(path, writers.table(steps(70), scale=2))
        return original(*arguments)

    write(path, writers.table(steps(60)))
    monkeypatch.setattr(lines.LineReader, "read", rewritten_first)
    poll(live)
    assert assert_current(live)[0].metric.value[0] == writers.loss_at(1, 2)


def test_truncation(job):
    write(job.path, b"")
    assert job.run() is None
    write(job.path, job.data(20, scale=2))
    job.assert_holds(20, scale=2)


def test_a_writer_that_keeps_its_offset_after_truncation(tmp_path):
    live = watch(write(tmp_path / "a.log", writers.console(steps(5))).parent)
    write(tmp_path / "a.log", bytes(MAX_LINE_BYTES + 99) + writers.console(range(6, 10)))
    assert assert_current(live)[0].metric.step.tolist() == [6, 7, 8, 9]


@pytest.mark.parametrize(("count", "scale"), [(150, 1), (100, 2)])
def test_replacement_by_rsync(job, count, scale):
    temporary = write(job.path.with_name(f".{job.path.name}.Xy12"), job.data(count, scale))
    job.assert_holds(100)
    os.utime(temporary, ns=(job.path.stat().st_mtime_ns,) * 2)
    temporary.replace(job.path)
    job.assert_holds(count, scale)


@pytest.mark.parametrize("seen_missing", [True, False])
@pytest.mark.parametrize("whole_folder", [True, False])
def test_deletion_and_recreation(job, seen_missing, whole_folder):
    shutil.rmtree(job.root / "a") if whole_folder else job.path.unlink()
    assert not seen_missing or job.run() is None
    write(job.path, job.data(120, scale=2))
    job.assert_holds(120, scale=2)


@appended
@pytest.mark.parametrize("landed", [0, 5, 17])
@pytest.mark.parametrize("time_changes", [True, False])
def test_zeros_at_the_tail_that_are_filled_in(job, landed, time_changes):
    whole, sound = job.data(130), len(job.data(100)) + landed
    write(job.path, whole[:sound].ljust(len(whole), b"\0"))
    assert not job.run().problems
    before = job.path.stat().st_mtime_ns
    write(job.path, whole)
    if not time_changes:
        os.utime(job.path, ns=(before, before))
    job.assert_holds(130)


@appended
@pytest.mark.parametrize("grows", [True, False])
def test_zeros_in_the_middle_that_are_filled_in(job, grows):
    whole, start = job.data(5000), len(job.data(2600))
    write(job.path, whole[:start] + bytes(300) + whole[start + 300 :])
    assert job.run().metric.step[-1] == 5000
    assert "damaged" in str(job.run().problems[0])
    before = job.path.stat().st_mtime_ns
    write(job.path, job.data(5000 + grows))
    os.utime(job.path, ns=(before, before))
    job.assert_holds(5000 + grows)


@pytest.mark.parametrize("job", [name for name in APPENDED if name != "slurm-1.out"], indirect=True)
def test_a_damaged_record_is_skipped_and_reported(job):
    whole, start = job.data(140), len(job.data(120)) + 2
    damaged = whole[:start] + b",x,y," + whole[start + 5 :]
    for end in (start + 20, len(job.data(125)), len(whole)):
        write(job.path, damaged[:end])
        run = job.run()
    assert run.metric.step.tolist() == [step for step in steps(140) if step != 121]
    assert f"damaged near byte {start - 2:,}" in str(run.problems[0])


def test_a_root_that_vanishes_keeps_its_runs_until_it_returns(job):
    before = contents(job.live)[0]
    away = job.root.rename(job.root.with_name("away"))
    assert contents(poll(job.live))[0] == before
    assert job.live.problems()
    write(away / job.path.relative_to(job.root), job.data(120))
    away.rename(job.root)
    job.assert_holds(120)


def test_a_mount_point_that_is_empty_for_a_while(job):
    away = job.root.rename(job.root.with_name("away"))
    job.root.mkdir()
    job.run()
    away.replace(job.root)
    job.assert_holds(100)


def test_a_single_file_that_is_deleted_and_comes_back(job):
    live = watch(job.path)
    job.path.unlink()
    assert not assert_current(live)
    write(job.path, job.data(20))
    assert len(assert_current(live)[0].metric) == 20


def test_a_file_replaced_by_a_fifo(job):
    job.path.unlink()
    os.mkfifo(job.path)
    assert job.run() is None


def test_hints_alone_bring_new_bytes_and_new_files(job):
    other = write(job.root / "b" / "metrics.csv", writers.table(steps(9), scale=3))
    write(job.path, job.data(120))
    job.live.check({str(job.path), str(other.parent)})
    job.live.advance()
    assert contents(job.live) == contents(watch(job.root))


def test_reading_in_slices_of_no_time(job):
    write(job.path, job.data(20_000))
    live = Workspace([job.root], ReadOptions())
    while live.busy:
        live.advance(0)
    assert len(next(iter(live.runs.values())).metric) == 20_000


def test_a_config_that_changes_beside_an_old_log(tmp_path):
    write(tmp_path / "metrics.csv", writers.table(steps(20)), age=9000)
    live = watch(tmp_path)
    for plan in (100, 200):
        write(tmp_path / "config.yaml", f"max_steps: {plan}\n")
        assert assert_current(live)[0].total_steps == plan


def test_checkpoints_that_rotate_and_are_overwritten_by_a_rerun(tmp_path):
    def save(step, scale=1, age=100):
        write(
            tmp_path / f"checkpoint-{step}" / "trainer_state.json", writers.trainer_state(steps(step), scale), age=age
        )
        os.utime(tmp_path / f"checkpoint-{step}", (1000, 1000))

    live = watch(tmp_path)
    for step in (10, 20, 30, 40, 50):
        save(step, age=200 - step)
        assert len(assert_current(live)[0].metric) == step
    shutil.rmtree(tmp_path / "checkpoint-10")
    write(tmp_path / "checkpoint-60" / "trainer_state.json", writers.trainer_state(steps(60))[:99], age=120)
    assert len(assert_current(live)[0].metric) == 50
    write(tmp_path / "checkpoint-20" / "trainer_state.json", writers.trainer_state(steps(20), 2), age=10)
    assert len(assert_current(live)[0].metric) == 20


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_an_mlflow_database(tmp_path, journal):
    path = tmp_path / "mlflow.db"
    add_to_database(path, steps(10), journal=journal)
    live = watch(tmp_path)
    assert os.listdir(tmp_path) == ["mlflow.db"]
    with closing(sqlite3.connect(path)) as job:
        job.execute("SELECT * FROM runs").fetchall()
        add_to_database(path, range(11, 500), journal=journal)
        add_to_database(path, steps(500), run="b" * 32, journal=journal)
        assert sorted(len(run.metric) for run in assert_current(live)) == [499, 500]
    add_to_database(tmp_path / "other", steps(2000), scale=2)
    write(path, (tmp_path / "other").read_bytes())
    assert [len(run.metric) for run in assert_current(live)] == [2000]
    for data in (b"not a database" * 99, b""):
        write(path, data)
        assert not assert_current(live)


def assert_refused(job, message):
    write(job.root / "b" / "metrics.csv", writers.table(steps(9), scale=3))
    assert "b" in [run.name for run in assert_current(job.live)]
    assert [message in problem.message for problem in job.live.problems()] == [True]
    size = job.path.stat().st_size
    write(job.path, job.data(size // 15 if size < 1e5 else 100, scale=2))
    assert len(assert_current(job.live)) == 2
    assert not job.live.problems()


@text
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_the_limit_on_a_line(job, monkeypatch, mode):
    monkeypatch.setattr(lines, "BATCH_BYTES", 1 << 15)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1 << 16)
    write(job.path, b"x" * 70_000, mode)
    assert_refused(job, "has a line of more than")


def test_the_limit_on_a_record_applies_before_it_has_arrived(tmp_path):
    job, length = Job(tmp_path, "events.out.tfevents.1"), struct.pack("<Q", MAX_RECORD_BYTES + 1)
    write(job.path, length + masked_crc(length) + b"x" * 5000, "ab")
    assert_refused(job, "has a record of more than 64 MiB")


@pytest.mark.parametrize("job", ["trainer_state.json", "history.json"], indirect=True)
def test_the_limit_on_a_json_document(job, monkeypatch):
    monkeypatch.setattr(json_format, "MAX_JSON_BYTES", 100_000)
    write(job.path, job.data(10_000))
    assert_refused(job, "is larger than")


def test_the_limit_on_series(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "MAX_SERIES", 50)
    job = Job(tmp_path, "events.out.tfevents.1")
    write(job.path, b"".join(writers.scalar(1, f"layer {number}", 1) for number in range(60)), "ab")
    assert "more than 50 series" in poll(job.live).problems()[0].message
