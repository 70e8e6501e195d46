import json
import os
import sys
from importlib import import_module
from pathlib import Path

from tests.frameworks.jobs import Job

if __name__ == "__main__":
    framework, jobs = sys.argv[1:]
    train = import_module(f"tests.frameworks.jobs.in_{framework}").train
    steps = [train(Job(**job)).steps for job in json.loads(jobs)]
    rank = os.environ.get("RANK") or os.environ.get("SLURM_PROCID", "0")
    Path(f"steps-{rank}.json").write_text(json.dumps(steps))
    # One of Gloo's threads sometimes aborts a DDP job as Python shuts down, with or without a callback.
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_initialized():
        sys.stdout.flush()
        os._exit(0)
