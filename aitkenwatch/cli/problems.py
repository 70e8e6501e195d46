"""Tells the user of paths and files that gave no run."""

import os
import sys

from aitkenwatch.cli.errors import CommandError
from aitkenwatch.monitor import Snapshot
from aitkenwatch.views.words import plain

MOST_PROBLEMS_SHOWN = 20
"""Chosen to fit one screen."""


def require_paths(paths: list[str]) -> None:
    """At least one must exist; the others are reported as problems while the rest are read."""
    if not any(map(os.path.exists, paths)):
        raise CommandError(plain(f"{', '.join(paths)}: no such file or folder"))


def print_problems(snapshot: Snapshot) -> None:
    for problem in snapshot.problems[:MOST_PROBLEMS_SHOWN]:
        print(f"aitkenwatch: {plain(str(problem))}", file=sys.stderr)
    if len(snapshot.problems) > MOST_PROBLEMS_SHOWN:
        print(f"aitkenwatch: and {len(snapshot.problems) - MOST_PROBLEMS_SHOWN:,} more such files", file=sys.stderr)


def require_runs(snapshot: Snapshot, paths: list[str]) -> None:
    if not snapshot.runs:
        known = "TensorBoard events, CSV, JSON lines, console logs, trainer_state.json, MLflow, W&B, Optuna or Trackio"
        raise CommandError(plain(f"no training logs found in {', '.join(paths)} (looked for {known})"))
    if not any(status.curves for status in snapshot.runs.values()):
        first = snapshot.by_name()[0]
        raise CommandError(plain(f"{first.run.name}: {first.problems[-1]}"))
