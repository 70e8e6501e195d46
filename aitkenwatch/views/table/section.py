"""The parts of the table: one for each sweep, and one for the runs that have no rival."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

from rich.cells import cell_len

from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.monitor import RunStatus, Snapshot, Sweep
from aitkenwatch.sweep import Param, names_a_repeat
from aitkenwatch.views.names import Abbreviator
from aitkenwatch.views.params import short_names, shortest_names, value_text, value_texts
from aitkenwatch.views.rows import attention_order
from aitkenwatch.views.table.row import Row
from aitkenwatch.views.words import NOTHING, count, plain

_IN_STEP = 0.1
"""Chosen: runs this share of the furthest step apart are in step, so that no column comes and goes with each point."""
_FEW_ROWS = 4
"""Chosen: so few runs were started by hand, and are known by their names."""
FEW_PARAMS = 3
"""Chosen: so many fit in 80 columns."""
_WORD = re.compile(r"[^\W\d_]{2,}")


@lru_cache(maxsize=64)
def _abbreviator(names: frozenset[str]) -> Abbreviator:
    return Abbreviator(map(plain, names))


class Section:
    """What is derived from all its runs is worked out once, so that painting costs only the rows on the screen."""

    def __init__(
        self, rows: list[Row], sweep: Sweep | None, baseline_key: str | None, before: "Section | None" = None
    ) -> None:
        """`before` has the same ranking, and so the same params."""
        self.rows = rows
        """By final best or, with no sweep, the most urgent."""
        self.sweep = sweep
        self.baseline_key = baseline_key
        self.statuses = [status for row in rows for status in row.statuses]
        self.is_live = not all(status.state.over for status in self.statuses)
        self.has_seeds = len(rows) < len(self.statuses)
        self._texts: dict[str, Mapping[Param, str]] = before._texts if before else {}
        self._widths: dict[str, int] = before._widths if before else {}

    @property
    def name(self) -> str:
        return plain(self.sweep.name) if self.sweep else "Not in a sweep"

    @cached_property
    def favourite(self) -> Row:
        """The row of the setting to bet on or, with no sweep, the first."""
        key = self.sweep.keys[self.sweep.favourite.trials[0].key] if self.sweep else None
        return next((row for row in self.rows if key in row.run_keys), self.rows[0])

    @cached_property
    def abbreviated(self) -> Abbreviator:
        return _abbreviator(frozenset(status.run.name for status in self.statuses))

    @cached_property
    def params(self) -> list[str]:
        """Those that tell its rows apart."""
        names = self.sweep.params if self.sweep else ()
        return [name for name in names if not (self.has_seeds and names_a_repeat(name))]

    @cached_property
    def params_by_influence(self) -> list[str]:
        """For where not all of them fit. Finding what matters takes time, and a few params always fit."""
        if self.sweep is None or len(self.params) <= FEW_PARAMS:
            return self.params
        strongest = [influence.param for influence in self.sweep.influences if influence.param in self.params]
        return list(dict.fromkeys((*strongest, *self.params)))

    @cached_property
    def params_by_any_name(self) -> dict[str, str]:
        """In lower case: by its whole name, and by each title that its column may have."""
        names = self.sweep.params if self.sweep else ()
        shortest = shortest_names(self.params, {name: self.param_width(name) for name in self.params})
        forms = (shortest, short_names(names), short_names(self.params), {name: name for name in names})
        return {form.casefold(): name for titles in forms for name, form in titles.items()}

    def param_texts(self, name: str) -> Mapping[Param, str]:
        if name not in self._texts:
            described = (status.place.params for status in self.statuses if status.place)
            self._texts[name] = value_texts(frozenset(params[name] for params in described if name in params))
        return self._texts[name]

    def param_width(self, name: str) -> int:
        if name not in self._widths:
            self._widths[name] = max(map(cell_len, self.param_texts(name).values()), default=0)
        return self._widths[name]

    def param_text(self, status: RunStatus, name: str) -> str:
        params = status.place.params if status.place else {}
        if name not in params:
            return NOTHING
        # Until its sweep is ranked again, a run may have a value that was not there when the texts were made.
        return self.param_texts(name).get(params[name]) or value_text(params[name])

    def seed_of(self, status: RunStatus) -> str:
        """What tells a run from the others of its setting."""
        repeats = short_names(filter(names_a_repeat, self.sweep.params if self.sweep else ()))
        return " ".join(f"{short}={self.param_text(status, name)}" for name, short in repeats.items())

    @cached_property
    def goes_by_names(self) -> bool:
        """Whether people know its runs by name, as `today` and `yesterday`, and not by their params."""
        if not self.params:
            return True
        if self.has_seeds or len(self.rows) > _FEW_ROWS:
            return False
        words = [set(_WORD.findall(status.run.name.casefold())) for status in self.statuses]
        values = " ".join(str(value) for name in self.params for value in self.param_texts(name)).casefold()
        return any(word not in values for word in set.union(*words) - set.intersection(*words))

    @cached_property
    def shared_metric(self) -> str | None:
        if self.sweep:
            return self.sweep.metric
        metrics = {status.metric for status in self.statuses}
        return metrics.pop() if len(metrics) == 1 < len(self.statuses) else None

    @cached_property
    def compares_scores(self) -> bool:
        """Whether its runs are held against the baseline in the score that ranks them, and not in their metric."""
        scores = (it.forecast.score for it in self.statuses if it.baseline and it.baseline.score)
        return any(score and self.sweep and score.name == self.sweep.metric for score in scores)

    @cached_property
    def targeted_metric(self) -> str | None:
        """The series that a target is for. If that differs between runs, one that does not rank them."""
        metrics = [status.metric for status in self.statuses if status.forecast.target]
        return max(metrics, key=lambda metric: metric != self.shared_metric, default=None)

    @cached_property
    def shared_step(self) -> str | None:
        """Where the runs are, if they are all at about one place."""
        if len(self.statuses) < 2:
            return None
        steps = [step for status in self.statuses if (step := status.step) is not None]
        axes = {(status.unit, status.total_steps) for status in self.statuses}
        if len(axes) > 1 or len(steps) < len(self.statuses):
            return None
        first, last = min(steps), max(steps)
        if last - first > max(_IN_STEP * last, self.statuses[0].stage or 1):
            return None
        unit, plan = axes.pop()
        reached = "–".join(dict.fromkeys(map(count, (first, last))))
        return f"{unit} {reached}/{count(plan)}" if plan else f"{unit} {reached}"

    @cached_property
    def size(self) -> str:
        """How its runs fall into settings. Empty where each row is one run."""
        if not (self.sweep and self.has_seeds):
            return ""
        settings = plural(len(self.rows), "setting")
        sizes = {len(row.statuses) for row in self.rows}
        if len(sizes) > 1:
            return f"{settings} in {len(self.statuses):,} runs"
        repeats = [name for name in self.sweep.params if names_a_repeat(name)]
        kind = next((it for it in ("seed", "fold") if repeats and all(it in name.lower() for name in repeats)), "run")
        return f"{settings} × {plural(sizes.pop(), kind)}"

    @property
    def constants(self) -> list[str]:
        """What every row would say alike."""
        return [plain(part) for part in (self.size, self.shared_metric, self.shared_step) if part]

    @property
    def facts(self) -> str:
        """What its heading says after its name."""
        size = [] if self.size else [plural(len(self.statuses), "run")]
        return " · ".join((*size, *self.constants))


def _rows_of(sweep: Sweep, runs: Mapping[str, RunStatus], before: Section | None) -> list[Row]:
    """The seeds of a sweep's only setting are its rows. A run may have gone since the sweep was ranked."""
    if before is not None and all(status.key in runs for status in before.statuses):
        return [row.with_statuses([runs[key] for key in row.run_keys]) for row in before.rows]
    rows = []
    settings = sweep.ranking.settings
    for setting in settings:
        statuses = [status for trial in setting.trials if (status := runs.get(sweep.keys[trial.key]))]
        if len(statuses) > 1 and len(settings) > 1:
            rows.append(Row(statuses, sweep, setting))
        else:
            rows += [Row([status], sweep) for status in statuses]
    return rows


def sections_of(snapshot: Snapshot, before: Sequence[Section] = ()) -> Sequence[Section]:
    """Those with a run going on come first, and among them the largest sweep.

    `before` lends what it knows of the sweeps that have not been ranked again.
    """
    earlier = {section.sweep: section for section in before}
    sections = []
    for sweep in snapshot.sweeps.values():
        if rows := _rows_of(sweep, snapshot.runs, earlier.get(sweep)):
            sections.append(Section(rows, sweep, snapshot.baseline_key, earlier.get(sweep)))
    ranked = {status.key for section in sections for status in section.statuses}
    if loose := [status for key, status in snapshot.runs.items() if key not in ranked]:
        rows = [Row([status]) for status in sorted(loose, key=attention_order)]
        sections.append(Section(rows, None, snapshot.baseline_key))
    return sorted(sections, key=lambda it: (not it.is_live, it.sweep is None, -len(it.statuses), it.name))
