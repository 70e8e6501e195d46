"""How a job's output ends. Each log is also read a line at a time."""

import pytest

from tests.logs.writers import points, read

TRAINING = "step 1 loss 3.5\nstep 2 loss 2.5\n"
FRAMES = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    loss = 0.5 * model(x)\n'
OUT_OF_MEMORY = FRAMES + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n"
ITS_CAUSE = "OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
TIME_LIMIT = "slurmstepd: error: *** JOB 123 ON gpu CANCELLED AT 2024-03-13T10:00:00 DUE TO TIME LIMIT ***\n"


@pytest.fixture
def log(tmp_path):
    return lambda ending: read(tmp_path / "slurm-1.out", TRAINING + ending)


def labelled(label, text):
    return "".join(label + line for line in text.splitlines(keepends=True))


CRASHES = {
    "out of memory": (OUT_OF_MEMORY, ITS_CAUSE),
    "under torchrun": (
        labelled("[rank0]: ", OUT_OF_MEMORY) + FRAMES + "torch.distributed.errors.ChildFailedError: \n====\nFAILED\n",
        ITS_CAUSE,
    ),
    "under srun": (labelled("0: ", OUT_OF_MEMORY) + "srun: error: n1: task 0: Exited with exit code 1\n", ITS_CAUSE),
    "with a tracker's summary": (OUT_OF_MEMORY + "wandb: Run summary:\nwandb:   loss 2.5\n", ITS_CAUSE),
    "after a bar": (" 20%|##  | 2/10 [00:01<00:04]" + OUT_OF_MEMORY, ITS_CAUSE),
    "chained": (
        FRAMES + "Empty\n\nThe above exception was the direct cause of the following exception:\n\n" + OUT_OF_MEMORY,
        ITS_CAUSE,
    ),
    "about the loss": (FRAMES + "ValueError: loss 9.5 at step 3\n", "ValueError: loss 9.5 at step 3"),
    "interrupted": (FRAMES + "KeyboardInterrupt\n", "KeyboardInterrupt"),
    "NCCL": (
        "[E ProcessGroupNCCL.cpp:563] [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\n",
        "Watchdog caught collective operation timeout",
    ),
    "segmentation fault": (
        "job.sh: line 9: 411 Segmentation fault      (core dumped) python a.py\n",
        "Segmentation fault",
    ),
    "killed": ("Killed\n", "Killed"),
    "killed in a script": ("job.sh: line 9: 411 Killed                  python a.py --key abc\n", "Killed"),
    "time limit": (TIME_LIMIT, "JOB 123 ON gpu CANCELLED AT ... DUE TO TIME LIMIT"),
    "time limit after an error": (OUT_OF_MEMORY + TIME_LIMIT, "JOB 123 ON gpu CANCELLED AT ... DUE TO TIME LIMIT"),
    "time limit alone": (
        "slurmstepd: error: *** JOB CANCELLED DUE TO TIME LIMIT ***\n",
        "JOB CANCELLED DUE TO TIME LIMIT",
    ),
    "cancelled": (
        "slurmstepd: error: *** JOB 1 ON gpu CANCELLED AT 2024-03-13T10:00:00 ***\n",
        "JOB 1 ON gpu CANCELLED",
    ),
    "oom-kill": (
        "Killed\nslurmstepd: error: Detected 1 oom_kill event in StepId=1.batch.\n",
        "Detected 1 oom_kill event",
    ),
    "PBS": (
        "=>> PBS: job killed: walltime 3620 exceeded limit 3600\n",
        "PBS: job killed: walltime 3620 exceeded limit 3600",
    ),
    "LSF": (
        "TERM_RUNLIMIT: job killed after reaching LSF run time limit.\n",
        "TERM_RUNLIMIT: job killed after reaching LSF run time limit.",
    ),
}


@pytest.mark.parametrize(("ending", "cause"), CRASHES.values(), ids=CRASHES)
def test_a_crash_is_quoted_and_adds_no_point(log, ending, cause):
    run = log(ending)
    assert run.facts.crash == cause
    assert points(run) == {"loss": {1: 3.5, 2: 2.5}}


SURVIVED = {
    "nothing": "",
    "a point follows": OUT_OF_MEMORY + "step 3 loss 2.0\n",
    "an epoch follows": OUT_OF_MEMORY + "Epoch 2/9\n",
    "a bar moves": OUT_OF_MEMORY + "Evaluating:  20%|##  | 2/10 [00:01<00:04]\n",
    "it goes on printing": OUT_OF_MEMORY + "a sample\n" * 401,
    "it says so": FRAMES + "ConnectionError: reset\nRetry succeeded. Continuing training\n",
    "requeued": TIME_LIMIT + "step 3 loss 2.0\n",
    "ignored": "Exception ignored in: <function _Iter.__del__>\n" + FRAMES + "AssertionError: not a child\n",
    "in a thread": "Exception in thread Thread-3:\n" + FRAMES + "OSError: reset\n",
    "in a finaliser": FRAMES + '  File "util.py", line 300, in _run_finalizers\nOSError: [Errno 16] busy\n',
    "a warning": "WARNING: RuntimeError: CUDA out of memory, skipping this batch\n",
    "prose": "Killed 3 idle workers\nNCCL INFO Connected all rings\nSegmentation faults are rare\n",
}


@pytest.mark.parametrize("ending", SURVIVED.values(), ids=SURVIVED)
def test_what_training_outlives_is_no_crash(log, ending):
    assert log(ending).facts.crash is None


@pytest.mark.parametrize(
    "message",
    [
        "401 for url: https://me:swordfish@example.org/a",
        "cannot reach db?x=swordfish",
        "wrong password swordfish",
        "the API key is swordfish",
        "refused 'my swordfish here'",
        "refused hf_swordfish",
        "refused \x1b]0;swordfish\x07",
    ],
)
def test_a_cause_quotes_no_secret(log, message):
    cause = log(f"{FRAMES}HTTPError: {message}\n").facts.crash
    assert cause.startswith("HTTPError: ")
    assert "swordfish" not in cause
