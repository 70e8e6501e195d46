"""How the runs of one sweep differ: their params, and what else their names and configs hold."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import zip_longest

from aitkenwatch import sweep
from aitkenwatch.logs.params import REPEATS, Naming, Param, ParamKind, is_round, naming_of
from aitkenwatch.monitor.sweeps.entry import Identity
from aitkenwatch.monitor.sweeps.membership import naming_in
from aitkenwatch.monitor.sweeps.stand_ins import without_secrets

Column = list[Param | None]
"""One param's value in each run."""

_OTHER = "(other)"
_REPEAT = "(other) seed"
"""Stand-ins for all that may not be shown, so that a ranking still tells settings apart and groups their repeats."""
_FEWEST_COUNTED = 3
_COUNTER_SPAN = 2
"""Chosen: numbers that name this many runs, one each, and fill half of their range are only counting them."""
_LEAST_COUNTED_SHARE = 0.75
"""Chosen: bare numbers that fill more of their range than this are counting, which 1, 2, 4 and 8 are not."""
_SHORTEST_JOB_ID = 5
"""Chosen, in digits."""
_DRAWN_DIGITS = 5
"""Chosen: nobody types a value that this many digits cannot hold."""
_ROUNDED = 1e-4
"""Ray writes four decimals into a trial's name."""
_SHORTEST_STEM = 3
"""Chosen: a shorter word starts too many values by chance to be taken as short for one."""


def kind_in(column: Column) -> ParamKind:
    return next(param.kind for param in column if param)


def values_in(column: Column) -> list[Hashable]:
    return [param and param.value for param in column]


def _varying(params: Sequence[dict[str, Param]]) -> dict[str, Column]:
    first = params[0]
    names = {name for others in params if others != first for name, _ in others.items() ^ first.items()}
    in_order = dict.fromkeys(name for others in params for name in others if name in names) if names else {}
    columns = {name: [others.get(name) for others in params] for name in in_order}
    return {name: column for name, column in columns.items() if len(set(values_in(column))) > 1}


def _repeats(named: Column, stated: Column) -> bool:
    """Whether a name only says again what the config does."""
    for ours, theirs in zip(values_in(named), values_in(stated), strict=True):
        if isinstance(ours, int | float) and isinstance(theirs, int | float):
            if not math.isclose(ours, theirs, rel_tol=_ROUNDED, abs_tol=_ROUNDED * isinstance(theirs, float)):
                return False
        elif ours is not None and str(ours).lower() != str(theirs).lower():
            return False
    return True


def _only_counts(column: Column) -> bool:
    numbers = {value for value in values_in(column) if isinstance(value, int)}
    if not len(numbers) == len(column) >= _FEWEST_COUNTED:
        return False
    return max(numbers) - min(numbers) < _COUNTER_SPAN * len(numbers)


def _may_be_amounts(column: Column) -> bool:
    """Whether bare numbers in the names, as in `96/` and `720/`, neither count the runs nor are a scheduler's ids."""
    numbers = {value for value in values_in(column) if isinstance(value, int)}
    if not numbers or len(numbers) > _LEAST_COUNTED_SHARE * (max(numbers) - min(numbers) + 1):
        return False
    ids = [number for number in numbers if len(str(number)) >= _SHORTEST_JOB_ID and not is_round(number)]
    return 2 * len(ids) <= len(numbers)


def was_drawn(column: Column) -> bool:
    numbers = {value for value in values_in(column) if isinstance(value, float)}
    long = [value for value in numbers if float(f"{value:.{_DRAWN_DIGITS}g}") != value]
    return len(numbers) == len(column) >= _FEWEST_COUNTED and 2 * len(long) > len(numbers)


def _with_drawn_as_tuned(columns: dict[str, Column]) -> dict[str, Column]:
    """In a random search, what is drawn beside the rate is tuned too, whatever it is called."""
    drawn = {name: kind_in(column) for name, column in columns.items() if was_drawn(column)}
    if set(drawn.values()) <= {ParamKind.UNKNOWN}:
        return columns
    unknown = [name for name, kind in drawn.items() if kind is ParamKind.UNKNOWN]
    return columns | {name: [it and it._replace(kind=ParamKind.OBJECTIVE) for it in columns[name]] for name in unknown}


def _stands_for(word: str, text: str) -> bool:
    """Whether a word of a name says what a config's value does, as `resnet` does of `resnet50`."""
    return text.startswith(word) if len(word) >= _SHORTEST_STEM else word == re.split(r"[\W\d_]", text)[0]


def _concealed_in(folder: str, identity: Identity) -> Hashable:
    """A path through the run's own folder is the same path in each run."""
    own = set(identity.location[len(folder) :].split("/")) - {""}

    def shared(text: str) -> tuple[str, ...]:
        return tuple("*" if part in own else part for part in text.split("/")) if "/" in text else (text,)

    return frozenset((name, shared(text)) for name, text in identity.config.concealed.items())


def _numbers_for(values: Sequence[object]) -> list[int]:
    numbers: dict[object, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]


class Lineup:
    """Each list has an item for each run, in the order given."""

    def __init__(self, folder: str, identities: Sequence[Identity]) -> None:
        self.identities = tuple(identities)
        namings = [naming_in(folder, identity) for identity in identities]
        self.is_a_search = naming_of(folder.rpartition("/")[2]).is_trial or all(it.is_trial for it in namings)
        named = _varying([naming.params for naming in namings])
        self.columns = _with_drawn_as_tuned(self._params(named))
        """The params that vary."""
        self.name_numbers = self._name_numbers(namings)
        """The numbers in the names that nothing explains."""
        self.numbered = {name: it for name, it in self.name_numbers.items() if not (self.columns and _only_counts(it))}
        """Those of them that do more than count the runs."""
        bare = map(list, zip_longest(*(naming.bare_numbers for naming in namings)))
        self.amounts = [column for column in bare if _may_be_amounts(column) and not self._is_stated(column)]
        """The numbers that stand in the names with no word, and may say what a run is trained on."""
        self.is_drawn = any(map(was_drawn, self.columns.values()))
        """Whether the params are those of a random search."""
        is_named = any(kind_in(it) not in REPEATS for it in named.values())
        self.is_only_printed = not is_named and any(identity.is_printed for identity in identities)
        """Whether console text is all that says how some runs are tuned."""
        self.concealed = [_concealed_in(folder, identity) for identity in identities]
        self.sizes = [naming.sizes for naming in namings]
        self.words = list(map(self._unexplained, identities, namings))
        """What each name holds besides its params."""
        shown = {name: column for name, column in self.columns.items() if all(it.shown for it in column if it)}
        if shown:
            shown |= self.numbered
        shown = without_secrets(shown, identities)
        self.shown_names = tuple(shown)
        self.shown: list[dict[str, sweep.Param]] = [
            {name: param.value for name, column in shown.items() if (param := column[place])}
            for place in range(len(identities))
        ]
        self.remarks = [tuple(naming.remarks) for naming in namings]
        self.has_unrecorded_factor = self._most_have_twins()
        """Whether the same params come again and again, as they do on several data sets or folds that nothing names."""
        self.for_ranking = self._for_ranking(namings)

    def _params(self, named: dict[str, Column]) -> dict[str, Column]:
        stated = _varying([dict(identity.config.params) for identity in self.identities])
        self._stated = list(stated.values())
        for name, column in named.items():
            if not self._is_stated(column):
                stated[f"name.{name}" if name in stated else name] = column
        return stated

    def _is_stated(self, column: Column) -> bool:
        return any(_repeats(column, stated) for stated in self._stated)

    def _name_numbers(self, namings: list[Naming]) -> dict[str, Column]:
        columns = _varying([naming.numbered for naming in namings])
        return {
            name: column for name, column in columns.items() if name not in self.columns and not self._is_stated(column)
        }

    def _unexplained(self, identity: Identity, naming: Naming) -> tuple[str, ...]:
        words = [*naming.words, *naming.numbered]
        if not words:
            return ()
        texts = [it.value.lower() for it in identity.config.params.values() if isinstance(it.value, str) and it.shown]
        return tuple(word for word in words if not any(_stands_for(word, text) for text in texts))

    def _most_have_twins(self) -> bool:
        columns = [*self.columns.values(), *self.numbered.values()]
        counts = Counter(zip(self.words, *map(values_in, columns), strict=True))
        return 2 * sum(count for count in counts.values() if count > 1) > len(self.identities)

    def _for_ranking(self, namings: list[Naming]) -> list[dict[str, sweep.Param]]:
        varying = self.columns | self.numbered
        repeats = [name for name, column in varying.items() if kind_in(column) in REPEATS]
        hidden = [values_in(varying[name]) for name in varying if name not in (*self.shown_names, *repeats)]
        if len(repeats) == len(varying) and all(naming.params for naming in namings):
            # In `a/seed0` and `b/seed0`, only the remark tells the settings apart.
            hidden.append(list(self.remarks))
        others = _numbers_for(list(zip(self.words, *hidden, strict=True)))
        params = []
        for place, shown in enumerate(self.shown):
            own = {name: value for name, value in shown.items() if name not in repeats}
            own[_OTHER] = others[place]
            if any(varying[name][place] for name in repeats):
                own[_REPEAT] = place
            params.append(own)
        return params
