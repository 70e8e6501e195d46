"""How a run was read: its files, what each series was taken for, its axis and its plan, and the flag for each."""

from typing import NamedTuple

from aitkenwatch.engine import Metric
from aitkenwatch.engine.stopping.words import plural, whole
from aitkenwatch.logs import Series
from aitkenwatch.logs.model.measures import is_guess
from aitkenwatch.logs.model.names import Kind, role_of
from aitkenwatch.logs.model.problems import short_list
from aitkenwatch.logs.model.sources import Link, Source
from aitkenwatch.monitor import RunStatus, Settings

_MOST_FILES = 8
"""Chosen to fit a screen. MLflow has a file for each series."""
_ROLES = {"train": "training loss", "validation": "validation loss", "score": "score"}


class Choice(NamedTuple):
    topic: str
    taken: str
    why: str
    known: bool | None = None
    """None where nothing was taken."""
    flag: str = ""
    """What corrects it."""


def _files(sources: list[Source]) -> list[Choice]:
    choices = []
    for source in sources[:_MOST_FILES]:
        flag = "" if source.link is Link.OWN else f"--exclude {source.path.rpartition('/')[2]}"
        choices.append(Choice("File", f"{source.path} ({source.holds})", source.link.value, source.link.is_known, flag))
    if len(sources) > _MOST_FILES:
        choices.append(Choice("File", f"{len(sources) - _MOST_FILES:,} more", "--debug lists them all"))
    return choices


def _why_the_metric(status: RunStatus, metric: Metric, settings: Settings) -> str:
    if settings.metric:
        return "you named it"
    if status.curves is not None and status.curves.game is not None and metric.role == "score":
        return f"in {status.curves.game} training the loss measures no progress"
    if metric.role == "score":
        return "no loss is logged"
    if metric.role == "validation":
        return "validation loss comes first"
    return "validation loss has too few points yet" if status.run.validation_loss else "no validation loss is logged"


def _why_its_role(series: Series, metric: Metric) -> str:
    if role_of(series.name) is not None:
        return f"its name says {'training' if role_of(series.name) == 'train' else 'validation'}"
    if series.role == "validation":
        return "it is logged apart from the training loss"
    return "a loss that names no set is the training's" if metric.role == "train" else "it names no set"


def _why_its_direction(status: RunStatus, metric: Metric, settings: Settings) -> str:
    way = "rise" if metric.mode == "max" else "fall"
    if metric.is_mixed:
        return "two jobs seem to write it in turns, so it causes no stop"
    if not metric.known:
        return f"it is taken to {way} from how it has moved, so it causes no stop"
    if settings.mode and metric.name == status.metric:
        return f"--mode says that it should {way}"
    return f"its {'config' if is_guess(metric.name) else 'name'} says that it should {way}"


def _series(status: RunStatus, settings: Settings) -> list[Choice]:
    run, curves = status.run, status.curves
    if curves is None:
        return [Choice("Metric", "none", f"nothing to judge among {short_list(run.series)}", flag="--metric NAME")]
    why = _why_the_metric(status, curves.metric, settings)
    choices = [Choice("Metric", curves.metric.name, why, curves.metric.known, "--metric NAME")]
    used = set()
    for metric in (curves.metric, *curves.others):
        series = run.series[metric.name]
        used.add(metric.name)
        choices.append(
            Choice(
                topic="Series",
                taken=f"{metric.name} ({_ROLES[metric.role]}, {plural(len(series), 'point')})",
                why=f"{_why_its_role(series, metric)}; {_why_its_direction(status, metric, settings)}",
                known=metric.known,
                flag="" if metric.known else "--metric NAME --mode min|max",
            )
        )
    if rate := run.best(Kind.RATE):
        used.add(rate.name)
        choices.append(Choice("Series", f"{rate.name} (learning rate)", "its name says so", known=True))
    if others := [name for name in run.series if name not in used]:
        choices.append(Choice("Series", short_list(others), "not judged", flag="--metric NAME"))
    return choices


def _axis(series: Series, settings: Settings) -> Choice:
    flag = "--step COLUMN, or --pattern for console text"
    if series.unit == "row":
        return Choice("Axis", "rows", "no step or epoch that rises is logged", known=False, flag=flag)
    if settings.reading.step or settings.reading.pattern:
        return Choice("Axis", settings.reading.step or f"{series.unit}s", "you named it", known=True)
    if series.has_foreign_steps:
        return Choice("Axis", "the logger's own count", "the job logs no step", known=False, flag=flag)
    return Choice("Axis", f"{series.unit}s", "they are logged with each value", known=True, flag=flag)


def _plan(status: RunStatus, series: Series, settings: Settings) -> Choice:
    facts, flag = status.run.facts, "--total-steps STEP"
    lengths = {"steps": facts.steps or facts.last_step, "epochs": facts.epochs}
    stated = " and ".join(f"{whole(length)} {unit}" for unit, length in lengths.items() if length)
    if status.total_steps is not None:
        why = "you gave it" if settings.total_steps else f"its config or log states {stated}"
        return Choice("Plan", f"to {series.unit} {whole(status.total_steps)}", why, known=True, flag=flag)
    if stated:
        return Choice("Plan", "none", f"the stated {stated} are passed, or cannot be put on this axis", flag=flag)
    if status.run.shares_folder:
        return Choice("Plan", "none", "its log states none, and no config counts in a shared folder", flag=flag)
    return Choice("Plan", "none", "no config or log states one length", flag=flag)


def choices_in(status: RunStatus, sources: list[Source], settings: Settings) -> list[Choice]:
    choices = [*_files(sources), *_series(status, settings)]
    if status.series is not None:
        choices += [_axis(status.series, settings), _plan(status, status.series, settings)]
    return choices


def sentence_for(choice: Choice) -> str:
    standing = "" if choice.known is None else f" {'Known' if choice.known else 'Guessed'}."
    correction = f" To change it: {choice.flag}" if choice.flag else ""
    return f"{choice.taken}: {choice.why}.{standing}{correction}"
