"""PyTorch Lightning."""

import re
from dataclasses import replace

from aitkenwatch.logs.frameworks.checkpoint_names import usual_saved_at
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.names import words

_VERSION_FOLDER = re.compile(r"(?P<above>.*)/lightning_logs/version_\d+")


class Lightning(Framework):
    config_names = ("hparams",)

    def folder_above_logger(self, folder: str) -> str | None:
        found = _VERSION_FOLDER.fullmatch(folder) if "/lightning_logs/" in folder else None
        return found["above"] if found else None

    def is_epoch_mean(self, name: str) -> bool:
        """A value that is logged both ways becomes `<name>_step` and `<name>_epoch`."""
        return words(name)[-1:] == ("epoch",)

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        """A Trainer stops at the first of its limits, and one of them may be a time."""
        for section in config.sections_with("max_epochs", "max_steps"):
            as_text = config.at(section, "max_time").is_set
            as_parts = any(part.section == (*section, "max_time") for part in config.named("days", "hours", "minutes"))
            if as_text or as_parts:
                return facts.without_plan()
        return facts

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        """A name's `step` counts the steps done, which is one more than the step that was last logged."""
        if not name.endswith(".ckpt") or "=" not in name:
            return None
        usual = usual_saved_at(name)
        return replace(usual, step=usual.step - 1 if usual.step else None, first_epoch="as logged")
