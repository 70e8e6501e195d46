"""mmengine, which logs to `vis_data/` below a run's folder."""

import os
import re
from dataclasses import replace

from aitkenwatch.logs.config.selection import Selection, agreed_selection
from aitkenwatch.logs.frameworks.framework import Framework, Listing
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config, Section
from aitkenwatch.logs.model.facts import Facts, Mode

_LOG_FOLDER = "vis_data"
_LOOP = ("train_cfg",)
_RULES: dict[str | None, Mode] = {"greater": "max", "less": "min"}
_CHECKPOINT = re.compile(r"(?:best_.+_)?epoch_(\d+)\.pth")
_LAUNCH_FOLDER = re.compile(r"\d{8}_\d{6}")


def _repeats_the_scalars(name: str) -> bool:
    return name.endswith(".json") and name != "scalars.json"


def _first_of(config: Config, section: Section, key: str) -> str | None:
    """A value that may also be given as a list."""
    return config.at(section, key).text or config.at((*section, key), "0").text


def _selection(config: Config) -> Selection:
    in_lists = [section[:-1] for section in config.sections_with("0") if section[-1:] == ("save_best",)]
    selections = []
    for section in [*config.sections_with("save_best"), *in_lists]:
        metric = _first_of(config, section, "save_best")
        # `auto` is whichever metric the evaluator gives first.
        if metric != "auto":
            selections.append((metric, _RULES.get(_first_of(config, section, "rule"))))
    return agreed_selection(selections)


class Mmengine(Framework):
    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        if folder_name != _LOG_FOLDER:
            return None
        return Listing(files=[name for name in listing.files if not _repeats_the_scalars(name)], folders=[])

    def run_folder(self, folder: str) -> str | None:
        return os.path.dirname(folder) if folder.endswith(f"/{_LOG_FOLDER}") else None

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        # A `max_epochs` at the top is only a variable, which an option on the command line leaves as it was.
        epochs, steps = config.at(_LOOP, "max_epochs").positive, config.at(_LOOP, "max_iters").positive
        if bool(epochs) != bool(steps):
            facts = replace(facts, epochs=epochs, steps=steps, ends_at=None)
        metric, mode = _selection(config)
        return replace(facts, selected_by=metric, selected_mode=mode) if metric else facts

    def checkpoint_home(self, run_folder: str) -> str | None:
        """Each launch logs to a folder named for the time, and saves to the `work_dir` above it."""
        parent, _, name = run_folder.rpartition("/")
        is_a_launch = _LAUNCH_FOLDER.fullmatch(name) and os.path.isdir(f"{run_folder}/{_LOG_FOLDER}")
        return parent if is_a_launch else None

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        """Many scripts write `epoch_12.pth`; only mmengine keeps a `last_checkpoint` beside it."""
        found = _CHECKPOINT.fullmatch(name)
        if found and os.path.exists(f"{folder}/last_checkpoint"):
            return SavedAt(epoch=float(found[1]), first_epoch=1)
        return None
