"""The Trainer of Hugging Face Transformers. Its `trainer_state.json` is a format, read by `formats.trainer_state`."""

import os
import re
from dataclasses import replace

from aitkenwatch.logs.config.sections import is_foreign
from aitkenwatch.logs.config.selection import mode_of
from aitkenwatch.logs.frameworks.framework import Framework, Listing, Session
from aitkenwatch.logs.frameworks.pytorch import DATED_FOLDER
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config, Section
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.log import Log, SeriesKey

STATE_FILE = "trainer_state.json"

_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_LOSS: SeriesKey = ("train/loss", "step")
_EPOCH: SeriesKey = ("train/epoch", "step")
_RUNTIMES: tuple[SeriesKey, ...] = (
    ("train/train_runtime", "step"),
    ("train_runtime", "step"),
    ("train_runtime", "epoch"),
)
"""The time that training took, which is logged once, on closing."""
_PRINTED_RUNTIME = "'train_runtime'"
_PRINTED_LOSS = "{'loss'"
_PRINTED_BATCH = re.compile(r"Total train batch size \(w\. [^)\n]{0,80}+\)")
_PRINTED_OVERRIDE = "max_steps is given, it will override"


def _with_step_limit(facts: Facts, config: Config, arguments: Section) -> Facts:
    """A positive `max_steps` overrides `num_train_epochs`. The example scripts call it `max_train_steps`."""
    for key in ("max_steps", "max_train_steps"):
        limit = config.at(arguments, key)
        if limit.is_set:
            return replace(facts, steps=limit.positive, epochs=None, ends_at=None)
    return facts


def _epochs_in_banner(config: Config, epochs: float, steps: float) -> float | None:
    """`Num Epochs` is rounded up, so where steps set the length it may be many times too long."""
    examples = config.at((), "num_examples").positive
    batch = config.at((), "total_train_batch_size").positive
    if examples and batch:
        steps_per_epoch = examples / batch
        # Versions round an epoch's steps in different ways.
        return epochs if abs(steps / epochs - steps_per_epoch) <= 1 else steps / steps_per_epoch
    is_set_by_steps = config.has("steps_override_epochs") or any(it.is_set for it in config.named("max_steps"))
    return None if is_set_by_steps or steps % epochs else epochs


def _with_banner(facts: Facts, config: Config) -> Facts:
    """The Trainer prints what it has worked out under `Running training`, which overrules its arguments."""
    epochs = config.at((), "num_epochs").positive
    steps = config.at((), "total_steps").positive
    is_banner = config.has("num_examples", "steps_override_epochs", "num_train_epochs")
    if not (is_banner and epochs and steps):
        return facts
    return replace(facts, steps=steps, epochs=_epochs_in_banner(config, epochs, steps), ends_at=None)


def _with_selection(facts: Facts, config: Config) -> Facts:
    for metric in config.named("metric_for_best_model"):
        if metric.text:
            is_maximised = config.at(metric.section, "greater_is_better").flag
            name = "eval_" + metric.text.removeprefix("eval_")
            return replace(facts, selected_by=name, selected_mode=mode_of(is_maximised))
    return facts


def _has_one_cycle(config: Config) -> bool:
    """Its `cosine_with_restarts` has no restart unless it is given more cycles."""
    is_named = any("cosine_with_restarts" in str(it.value).lower() for it in config.named("lr_scheduler_type"))
    has_cycles = any((it.positive or 0) > 1 for it in config.named("num_cycles"))
    given_as_text = any(it.is_set for it in config.named("lr_scheduler_kwargs"))
    return is_named and config.has("num_train_epochs") and not has_cycles and not given_as_text


class HuggingFace(Framework):
    closing_averages = ("train_loss", "train/train_loss")
    console_marks = ("Total train batch size", _PRINTED_OVERRIDE, _PRINTED_RUNTIME)
    config_names = ("training_args",)
    config_tags = ("args/text_summary",)

    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        if not _CHECKPOINT.fullmatch(folder_name):
            return None
        return Listing(files=[name for name in listing.files if name.lower() == STATE_FILE], folders=[])

    def checkpoint_number(self, folder_name: str) -> int | None:
        found = _CHECKPOINT.fullmatch(folder_name)
        return int(found[1]) if found else None

    def run_folder(self, folder: str) -> str | None:
        if _CHECKPOINT.fullmatch(folder.rpartition("/")[2]):
            return os.path.dirname(folder)
        return None

    def session(self, folder: str, log: Log) -> Session | None:
        if _LOSS not in log.series or _EPOCH not in log.series:
            return None
        found = DATED_FOLDER.fullmatch(folder)
        if found is None:
            return None
        loss = log.series[_LOSS].points()
        if loss.wall is None:
            return None
        return Session(run_folder=found["above"], began=float(loss.wall[0]), first_steps=loss.step[:2])

    def starts_over(self, later: Log, earlier: list[Log]) -> bool:
        """A rerun that logs less often starts at a later step, but its epoch gives it away."""
        before = [log.series[_EPOCH] for log in earlier if _EPOCH in log.series]
        if not before or _EPOCH not in later.series:
            return False
        old, new = before[-1].points(), later.series[_EPOCH].points()
        return bool(new.step[0] > old.step[-1] and new.value[0] < old.value[-1])

    def has_finished(self, log: Log) -> bool:
        return not log.series.keys().isdisjoint(_RUNTIMES)

    def plain_console(self, text: str) -> str:
        """Two sentences become settings. The closing line goes, since its `train_loss` is the whole run's mean."""
        text = _PRINTED_BATCH.sub("total_train_batch_size", text)
        text = text.replace(_PRINTED_OVERRIDE, "steps_override_epochs: true,")
        if _PRINTED_RUNTIME not in text:
            return text
        return "\n".join("" if _PRINTED_RUNTIME in line else line for line in text.split("\n"))

    def console_finished(self, text: str) -> bool | None:
        if "'" not in text:
            return None
        closed, logged = text.rfind(_PRINTED_RUNTIME), text.rfind(_PRINTED_LOSS)
        if closed < 0 and logged < 0:
            return None
        return closed > logged

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        arguments = [section for section in config.sections_with("num_train_epochs") if not is_foreign(section)]
        if len(arguments) == 1:
            facts = _with_step_limit(facts, config, arguments[0])
        if facts.schedule == "restarts" and _has_one_cycle(config):
            facts = replace(facts, schedule="cosine")
        return _with_selection(_with_banner(facts, config), config)

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        """Other scripts use the same name, and some of them count epochs."""
        number = self.checkpoint_number(name)
        if number is None:
            return None
        return SavedAt(step=number) if os.path.exists(f"{folder}/{name}/{STATE_FILE}") else SavedAt(number=number)
