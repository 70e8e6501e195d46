"""W&B's local `run-<id>.wandb`: `fragments` finds and checks records, and `messages` decodes them."""

from aitkenwatch.logs.formats.wandb.run_file import RunFile

__all__ = ["RunFile"]
