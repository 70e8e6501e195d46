"""Tells a study of scaling, in which every size of model is wanted, from a search for the best size."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from aitkenwatch.logs.params import is_a_size
from aitkenwatch.monitor.sweeps.lineup import Column, values_in, was_drawn


def _follows(drawn: Column, size: Column) -> bool:
    """Whether values only rise or only fall with the size, as those of a formula do."""
    pairs = zip(values_in(size), values_in(drawn), strict=True)
    numbers = [(at, value) for at, value in pairs if isinstance(at, int | float) and isinstance(value, float)]
    values = [value for _, value in sorted(numbers)]
    return len(values) == len(drawn) and values in (sorted(values), sorted(values, reverse=True))


def ladder_of_sizes(tuned: Mapping[str, Column]) -> Sequence[Hashable] | None:
    """Each run's size, if the other params go with the size rather than being tuned at it."""
    sizes = [column for name, column in tuned.items() if is_a_size(name)]
    others = [column for name, column in tuned.items() if not is_a_size(name)]
    if not (sizes and others):
        return None
    if any(was_drawn(column) and not any(_follows(column, size) for size in sizes) for column in others):
        return None
    size_of_run = list(zip(*map(values_in, sizes), strict=True))
    tried_at = defaultdict(set)
    for size, setting in zip(size_of_run, zip(*map(values_in, others), strict=True), strict=True):
        tried_at[size].add(setting)
    tuned_sizes = sum(len(settings) > 1 for settings in tried_at.values())
    return None if 2 * tuned_sizes > len(tried_at) else size_of_run
