"""The same small job in each framework. Each module's `train(job)` returns what became of it.

python -m tests.frameworks.jobs FRAMEWORK '[{"folder": "runs/a"}, ...]'
"""

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

OFFLINE = {
    "DO_NOT_TRACK": "1",
    "GLOO_SOCKET_IFNAME": "lo0" if Path("/System").exists() else "lo",
    "HF_HUB_OFFLINE": "1",
    "JAX_PLATFORMS": "cpu",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "OMP_NUM_THREADS": "1",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "offline",
    "WANDB_X_DISABLE_MACHINE_INFO": "true",
    "WANDB_X_DISABLE_META": "true",
    "WANDB_X_DISABLE_STATS": "true",
}
"""Nothing is to be sent, or asked of any other host."""
BATCH = 25
TRAINING_ROWS = 100
STEPS_PER_EPOCH = TRAINING_ROWS // BATCH
LEARNING_RATE = 0.01


@dataclass(kw_only=True)
class Job:
    folder: str = "runs/a"
    epochs: int = 1000
    copies: int = 1
    """Of the training data, which make an epoch as many times longer."""
    options: dict = field(default_factory=dict)
    """For the callback."""
    tracker: str | None = None
    """`wandb`, `mlflow` or `tensorboard`, in place of the framework's plain log."""
    resume: str | None = None
    ask_at: int | None = None
    """The step at which a request appears, at `request`."""
    request: str | None = None
    nan_at: int | None = None
    """The step from which the loss is NaN."""
    step_seconds: float = 0.0
    trainer: dict = field(default_factory=dict)
    """More arguments for the framework."""

    def at_step(self, step):
        """What to multiply this step's loss by."""
        if self.step_seconds:
            time.sleep(self.step_seconds)
        if step == self.ask_at:
            path = Path(self.request or Path(self.folder, "STOP"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        return float("nan") if self.nan_at is not None and step >= self.nan_at else 1.0


def data(copies=1):
    """Training and validation pairs. With few examples and noisy labels, a network overfits."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((TRAINING_ROWS + 200, 16), dtype=np.float32)
    y = np.tanh(x[:, :4].sum(axis=1, keepdims=True)) + 0.5 * rng.standard_normal((len(x), 1), dtype=np.float32)
    training = np.tile(x[:TRAINING_ROWS], (copies, 1)), np.tile(y[:TRAINING_ROWS], (copies, 1))
    return training, (x[TRAINING_ROWS:], y[TRAINING_ROWS:])


def network():
    import torch

    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
