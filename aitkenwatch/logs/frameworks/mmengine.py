"""mmengine, which logs to `vis_data/` below a run's folder."""

import os
from dataclasses import replace

from aitkenwatch.logs.config.selection import Selection, agreed_selection
from aitkenwatch.logs.frameworks.framework import Framework, Listing
from aitkenwatch.logs.model.config import Config, Section
from aitkenwatch.logs.model.facts import Facts, Mode

_LOG_FOLDER = "vis_data"
_LOOP = ("train_cfg",)
_RULES: dict[str | None, Mode] = {"greater": "max", "less": "min"}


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
