"""Each framework's habits, in a module of its own. To add one, subclass `Framework` and list it in `FRAMEWORKS`.

The rest of the package names no framework: it calls the functions here, which put a question to all of them.
`Framework` says what each question means.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import ParamSpec, TypeVar

from aitkenwatch.logs.config import usual_facts
from aitkenwatch.logs.config.trees import TooLargeError, settings_of
from aitkenwatch.logs.frameworks.allennlp import AllenNlp
from aitkenwatch.logs.frameworks.basicsr import BasicSr
from aitkenwatch.logs.frameworks.catboost import CatBoost
from aitkenwatch.logs.frameworks.checkpoint_names import usual_saved_at
from aitkenwatch.logs.frameworks.coco import Coco
from aitkenwatch.logs.frameworks.cyclegan import CycleGan
from aitkenwatch.logs.frameworks.darknet import Darknet
from aitkenwatch.logs.frameworks.dvclive import DvcLive
from aitkenwatch.logs.frameworks.espnet import Espnet
from aitkenwatch.logs.frameworks.estimator import Estimator
from aitkenwatch.logs.frameworks.fairseq import Fairseq
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.frameworks.hugging_face import HuggingFace
from aitkenwatch.logs.frameworks.hydra import Hydra
from aitkenwatch.logs.frameworks.keras import Keras
from aitkenwatch.logs.frameworks.lightgbm import LightGbm
from aitkenwatch.logs.frameworks.lightning import Lightning
from aitkenwatch.logs.frameworks.litgpt import LitGpt
from aitkenwatch.logs.frameworks.llm_c import LlmC
from aitkenwatch.logs.frameworks.marian import Marian
from aitkenwatch.logs.frameworks.maxtext import MaxText
from aitkenwatch.logs.frameworks.mlflow import Mlflow
from aitkenwatch.logs.frameworks.mmengine import Mmengine
from aitkenwatch.logs.frameworks.nanogpt import NanoGpt
from aitkenwatch.logs.frameworks.pytorch import PyTorch
from aitkenwatch.logs.frameworks.ray import Ray
from aitkenwatch.logs.frameworks.sockeye import Sockeye
from aitkenwatch.logs.frameworks.speechbrain import SpeechBrain
from aitkenwatch.logs.frameworks.timm import Timm
from aitkenwatch.logs.frameworks.torchtitan import Torchtitan
from aitkenwatch.logs.frameworks.ultralytics import Ultralytics
from aitkenwatch.logs.frameworks.wandb import Wandb
from aitkenwatch.logs.frameworks.xgboost import XGBoost
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config, Setting
from aitkenwatch.logs.model.facts import NO_FACTS, Facts

FRAMEWORKS: tuple[Framework, ...] = (
    Wandb(),
    HuggingFace(),
    Mmengine(),
    Mlflow(),
    AllenNlp(),
    BasicSr(),
    CatBoost(),
    DvcLive(),
    Coco(),
    CycleGan(),
    Darknet(),
    Espnet(),
    Estimator(),
    Fairseq(),
    Hydra(),
    Keras(),
    Lightning(),
    LightGbm(),
    LitGpt(),
    LlmC(),
    Marian(),
    MaxText(),
    NanoGpt(),
    PyTorch(),
    Ray(),
    SpeechBrain(),
    Sockeye(),
    Timm(),
    Torchtitan(),
    Ultralytics(),
    XGBoost(),
)
"""Where two answer one question, the first counts."""

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


@cache
def _answering(question: str) -> list[Framework]:
    """The frameworks that override a method. The others are not asked, so they cost a large sweep nothing."""
    default = getattr(Framework, question)
    return [framework for framework in FRAMEWORKS if getattr(type(framework), question) is not default]


def _first_answer(default: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
    """A function that asks each framework in turn, until one answers with more than None or False."""
    methods = [getattr(framework, default.__name__) for framework in _answering(default.__name__)]
    if len(methods) == 1:
        only: Callable[_Arguments, _Answer] = methods[0]
        return only

    def ask(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Answer:
        for method in methods:
            answer: _Answer = method(*arguments, **keywords)
            if answer is not None and answer is not False:
                return answer
        return default(*arguments, **keywords)

    return ask


_DEFAULTS = Framework()
worth_reading = _first_answer(_DEFAULTS.worth_reading)
checkpoint_number = _first_answer(_DEFAULTS.checkpoint_number)
run_folder = _first_answer(_DEFAULTS.run_folder)
event_stream = _first_answer(_DEFAULTS.event_stream)
has_role_folders = _first_answer(_DEFAULTS.has_role_folders)
is_by_product = _first_answer(_DEFAULTS.is_by_product)
session = _first_answer(_DEFAULTS.session)
run_id = _first_answer(_DEFAULTS.run_id)
starts_over = _first_answer(_DEFAULTS.starts_over)
folder_above_logger = _first_answer(_DEFAULTS.folder_above_logger)
is_a_trackers_folder = _first_answer(_DEFAULTS.is_a_trackers_folder)
has_finished = _first_answer(_DEFAULTS.has_finished)
steps_are_epochs = _first_answer(_DEFAULTS.steps_are_epochs)
is_epoch_mean = _first_answer(_DEFAULTS.is_epoch_mean)
is_from_validation = _first_answer(_DEFAULTS.is_from_validation)
checkpoint_home = _first_answer(_DEFAULTS.checkpoint_home)
_own_saved_at = _first_answer(_DEFAULTS.saved_at)
run_name = _first_answer(_DEFAULTS.run_name)
is_deleted = _first_answer(_DEFAULTS.is_deleted)
config_part = _first_answer(_DEFAULTS.config_part)
facts_given_series = _first_answer(_DEFAULTS.facts_given_series)

CALL_COUNTERS = frozenset(name for framework in FRAMEWORKS for name in framework.call_counters)
SETTING_PREFIXES = tuple(prefix for framework in FRAMEWORKS for prefix in framework.setting_prefixes)
CLOSING_AVERAGES = frozenset(name for framework in FRAMEWORKS for name in framework.closing_averages)
CONSOLE_MARKS = tuple(mark for framework in FRAMEWORKS for mark in framework.console_marks)
CONFIG_NAMES = frozenset(name for framework in FRAMEWORKS for name in framework.config_names)
CONFIG_TAGS = frozenset(tag for framework in FRAMEWORKS for tag in framework.config_tags)


class ConsoleHabits:
    """What the frameworks make of one console log."""

    def __init__(self) -> None:
        self._rewriters = [type(framework)() for framework in _answering("plain_console")]

    def plain(self, text: str) -> str:
        for framework in self._rewriters:
            if not framework.console_marks:
                text = framework.plain_console(text)
        return text

    def plain_where_marked(self, text: str, outline: str) -> str:
        """The outline holds the shapes that may have a mark, each after a line break, and is quick to search."""
        for framework in self._rewriters:
            if any(mark in outline for mark in framework.console_marks):
                text = framework.plain_console(text)
        return text

    @staticmethod
    def finished(text: str) -> bool | None:
        answers = (framework.console_finished(text) for framework in _answering("console_finished"))
        return next((answer for answer in answers if answer is not None), None)


def saved_at(path: str) -> SavedAt:
    folder, _, name = path.rpartition("/")
    return _own_saved_at(folder, name) or usual_saved_at(name)


def distant_configs(run_folder: str, log_path: str) -> list[str]:
    frameworks = _answering("distant_configs")
    return [path for framework in frameworks for path in framework.distant_configs(run_folder, log_path)]


def facts_in(settings: Iterable[Setting], is_printed: bool = False) -> Facts:
    """What a run's settings say about it."""
    config = Config(settings, is_printed)
    if not config:
        return NO_FACTS
    facts = usual_facts(config)
    for framework in _answering("amended_facts"):
        facts = framework.amended_facts(facts, config)
    return facts


def facts_of(tree: object) -> Facts:
    """The same, for a config that is already nested mappings and lists."""
    try:
        return facts_in(settings_of(tree))
    except TooLargeError:
        return NO_FACTS
