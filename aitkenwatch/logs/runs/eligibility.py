"""Whether a log is a training run's. Tables and text have many other uses."""

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import TEXT
from aitkenwatch.logs.formats.exports import downloaded_series
from aitkenwatch.logs.model.log import Log, SeriesKey
from aitkenwatch.logs.model.names import GUESS, STAND_IN, Kind, is_curve, meaning_of, words

_FEWEST_PRINTED_POINTS = {"step": 2, "epoch": 2, "row": 3}
"""Tuned: any text may mention a loss once, and with no step beside it even twice."""
_LEAST_FORWARD_SHARE = 0.7
"""Tuned: a column of epochs that rises or stays less often than this is a setting of each row, and no axis."""

_ITEMS = frozenset(
    words(
        "model models method name algorithm architecture arch classifier dataset experiment exp config run trial "
        "variant optimizer task category class file filename image path sample text question prompt"
    )
)
"""A column of such a name that changes from row to row says what each row is about."""
_ITEM_NUMBERS = frozenset(words("id label target pred prediction predicted actual truth support seed"))
_MONEY = frozenset(words("price profit profits revenue sales usd eur dollars amount pnl income expense expenses"))


def _are_bare_mentions(log: Log, curves: list[SeriesKey]) -> bool:
    """A job that has only just begun is known by the rate, the gradient or the plan that it has printed too."""
    if any(log.series[name, unit].count >= _FEWEST_PRINTED_POINTS[unit] for name, unit in curves):
        return False
    if all(unit == "row" for _, unit in curves):
        return True
    has_optimiser = any(meaning_of(other).kind in (Kind.RATE, Kind.GRADIENT) for other, _ in log.series)
    return not (has_optimiser or log.facts.steps or log.facts.epochs)


def _has_axis(log: Log) -> bool:
    for (name, unit), series in log.series.items():
        if unit != "row" and is_curve(name):
            if series.rising:
                return True
            gaps = np.diff(series.points().step)
            if (gaps >= 0).mean() >= _LEAST_FORWARD_SHARE and (gaps > 0).any():
                return True
    return False


def _lists_other_things(log: Log) -> bool:
    """Whether the rows of a table are models, predictions or payments, and not moments of training."""
    if _has_axis(log):
        return False
    varying = [name for name, labels in log.labels.items() if len(labels) > 1]
    if any(not name or _ITEMS.intersection(words(name)) for name in varying):
        return True
    if any(unit != "row" for _, unit in log.series):
        return False
    others = [words(name) for name, _ in log.series if not is_curve(name)]
    if any(_MONEY.intersection(words(name)) for name, _ in log.series):
        return True
    if any(name and name[-1] in _ITEM_NUMBERS for name in others):
        return True
    meanings = [meaning_of(name) for name, _ in log.series if is_curve(name)]
    if any(meaning.kind is Kind.LOSS and meaning.rank < STAND_IN for meaning in meanings):
        return False
    # A `cost` or a `score` among other figures could be anything.
    return bool(varying) or (bool(others) and all(meaning.rank == GUESS for meaning in meanings))


def is_training_log(file: LogFile, log: Log, metric: str | None) -> bool:
    """A file in a format that has other uses counts only if it holds something to judge, or was asked for."""
    if not log.series:
        return False
    if file.is_root:
        return True
    if not file.format.has_other_uses:
        return not frameworks.is_by_product(file.path, log)
    if metric and any(name.casefold() == metric.casefold() for name, _ in log.series):
        return True
    if downloaded_series(file.name):
        return True
    curves = [key for key in log.series if is_curve(key[0])]
    if file.format is TEXT and _are_bare_mentions(log, curves):
        return False
    return bool(curves) and not _lists_other_things(log)
