"""Tells watchers what the trainer knows and its logs leave out, so that they judge the job as it judges itself."""

import json
from pathlib import Path

from aitkenwatch.integrations.core.guard import guarded
from aitkenwatch.logs.model.facts import Facts

EVENTS = "events"
"""The name that all of a folder's event files go by."""


@guarded
def write_plan_file(log: Path, facts: Facts) -> None:
    """Beside a log whose axis is the callback's own."""
    stated = {
        "last_step": facts.last_step,
        "lr_scheduler": facts.schedule,
        "monitor": facts.selected_by,
        "mode": facts.selected_mode,
    }
    path = log.with_suffix(".plan.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    draft.write_text(json.dumps({key: value for key, value in stated.items() if value is not None}) + "\n")
    draft.replace(path)
