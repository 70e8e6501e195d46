"""Which params decide the result, where the sweep is large enough to tell."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.params import comparable
from aitkenwatch.sweep.settings import Setting
from aitkenwatch.sweep.trial import Param

FALSE_ALARMS = 0.05
"""The share of sweeps in which a param is named although none matters."""
FEWEST_SETTINGS = 6
_MOST_GROUPS = 5
_GROUP_SIZE = 3
"""Tuned: a number with many values is cut into at most five ranges, of at least three settings each."""


@dataclass(frozen=True)
class Influence:
    param: str
    share: float
    """Of the variance in the settings' ranks, less what it would explain by luck."""


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank."""
    ordered = np.sort(values)
    return np.asarray((ordered.searchsorted(values) + ordered.searchsorted(values, side="right") - 1) / 2)


def _groups(values: Sequence[Param]) -> list[list[int]]:
    """The places of the settings that have the same value of a param, or one in the same range."""
    labels: list[Hashable] = [comparable(value) for value in values]
    numbers = {place: value for place, value in enumerate(labels) if isinstance(value, int | float)}
    ranges = min(_MOST_GROUPS, max(2, len(numbers) // _GROUP_SIZE))
    if len(set(numbers.values())) > ranges:
        for place, rank in zip(numbers, _ranks(np.array(list(numbers.values()), dtype=float)), strict=True):
            labels[place] = ("range", int(rank * ranges / len(numbers)))
    groups = defaultdict(list)
    for place, label in enumerate(labels):
        groups[label].append(place)
    return list(groups.values())


def influences_in(settings: Sequence[Setting]) -> list[Influence]:
    """Strongest first, by an analysis of variance on ranks with Bonferroni's correction.

    Params that always change together cannot be told apart, and so none of them is named.
    """
    settings = [setting for setting in settings if setting.params and setting.final_best is not None]
    if len(settings) < FEWEST_SETTINGS:
        return []
    # Loading scipy takes longer than a whole report of a few runs.
    from scipy.special import fdtrc

    ranks = _ranks(np.array([setting.expected for setting in settings]))
    ranks -= ranks.mean()
    total = float(ranks @ ranks)
    names = dict.fromkeys(name for setting in settings for name in setting.params)
    groupings = {name: _groups([setting.params.get(name) for setting in settings]) for name in names}
    found = []
    for name, groups in groupings.items():
        between, within = len(groups) - 1, len(settings) - len(groups)
        if not (total and between and within) or list(groupings.values()).count(groups) > 1:
            continue
        explained = sum(float(ranks[group].sum()) ** 2 / len(group) for group in groups)
        residual = max(total - explained, 1e-12) / within
        if fdtrc(between, within, explained / between / residual) < FALSE_ALARMS / len(names):
            found.append(Influence(name, share=(explained - between * residual) / total))
    return sorted(found, key=lambda influence: -influence.share)
