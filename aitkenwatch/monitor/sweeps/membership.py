"""Which of the runs under one folder compete. This may be a guess: `comparability` says what is known."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from os.path import basename

from aitkenwatch.logs.params import Naming, ParamKind, naming_of
from aitkenwatch.monitor.sweeps.entry import Entry, Identity, Measure

_LEAST_SHARED_KEYS = 0.5
"""Tuned: two configs have one shape if they share more than this of their keys. An optimiser may bring its own."""


def naming_in(folder: str, identity: Identity) -> Naming:
    path = identity.location[len(folder) :].lstrip("/")
    return naming_of(path, identity.config.labels, is_from_a_tracker=folder.endswith(".db"))


def _task_of(folder: str, identity: Identity) -> Hashable:
    """Jobs often copy their data to a scratch folder of their own, so only the end of a path counts here."""
    naming = naming_in(folder, identity)
    named = {name: param for name, param in naming.params.items() if param.kind is ParamKind.TASK}
    stated = named | identity.config.task
    values = frozenset((name, basename(str(param.value).rstrip("/"))) for name, param in stated.items())
    return values, frozenset(naming.data_sets)


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return one == other or len(one & other) > _LEAST_SHARED_KEYS * len(one | other)


def by_task_and_shape(folder: str, identities: Sequence[Identity]) -> list[list[Identity]]:
    counts = Counter(identity.config.shape for identity in identities)
    usual_shapes: list[frozenset[str]] = []
    usual_shape_of = {}
    for shape in sorted(counts, key=lambda shape: (-counts[shape], sorted(shape))):
        usual = usual_shape_of[shape] = next((it for it in usual_shapes if _are_alike(it, shape)), shape)
        if usual is shape:
            usual_shapes.append(shape)
    groups = defaultdict(list)
    for identity in identities:
        groups[usual_shape_of[identity.config.shape], _task_of(folder, identity)].append(identity)
    return list(groups.values())


def _is_yet_to_validate(entry: Entry, validated: Entry) -> bool:
    """Whether it may be like that run, and only has not come as far as that run's second validation."""
    measure = validated.score or validated.validation
    if entry.score or entry.validation or measure is None or not entry.training:
        return False
    if entry.training != validated.training:
        return False
    theirs, ours = validated.status.run, entry.status.run
    series = theirs.series[measure.name]
    second = series.step[min(len(series) - 1, 1)] * theirs.scale(series, theirs.series[entry.training.name])
    return len(series) < 2 or bool(ours.series[entry.training.name].step[-1] < second)


def by_measure(entries: Sequence[Entry]) -> list[tuple[Measure, list[Entry]]]:
    """Each sweep, with the series that ranks it: the score if all log one, else the metric."""
    groups: dict[tuple[Measure | None, Measure | None], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.metric, entry.score].append(entry)
    largest_first = sorted(groups, key=lambda key: -len(groups[key]))
    validated = [key for key in largest_first if groups[key][0].score or groups[key][0].validation]
    for key in largest_first:
        if key not in validated:
            # A run that has just started must not turn its whole sweep to the training loss.
            for entry in groups.pop(key):
                home = next((it for it in validated if _is_yet_to_validate(entry, groups[it][0])), key)
                groups[home].append(entry)
    scores_beside = defaultdict(list)
    for metric, score in groups:
        scores_beside[metric].append(score)
    sweeps = []
    for metric, scores in scores_beside.items():
        if metric and None in scores and len(scores) == 2:
            sweeps.append((metric, [entry for score in scores for entry in groups[metric, score]]))
        else:
            sweeps += [(measure, groups[metric, score]) for score in scores if (measure := score or metric)]
    return _joined(sweeps)


def _joined(sweeps: list[tuple[Measure, list[Entry]]]) -> list[tuple[Measure, list[Entry]]]:
    """Runs that log one score compete, whatever their losses are called."""
    joined: dict[Measure, list[Entry]] = defaultdict(list)
    for measure, entries in sweeps:
        joined[measure] += entries
    return [(it, sorted(entries, key=lambda entry: entry.identity.key)) for it, entries in joined.items()]
