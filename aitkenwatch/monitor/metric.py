"""Chooses the series that a run's row shows, and says what each series is to the engine."""

from functools import cached_property

import numpy as np

from aitkenwatch.engine import Metric
from aitkenwatch.engine.curves.controls import is_smooth
from aitkenwatch.engine.curves.direction import Mode, guess_mode
from aitkenwatch.engine.curves.run_curves import Game, Role
from aitkenwatch.engine.curves.trend import fall_of
from aitkenwatch.engine.stopping.progress import has_learned
from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.measures import (
    game_of,
    is_bookkeeping,
    is_error_rate,
    is_guess,
    is_qualified,
    is_reward,
    is_setting,
    is_share,
    restates_the_loss,
)
from aitkenwatch.logs.model.names import PART, STAND_IN, Kind, role_of, without_role, words
from aitkenwatch.monitor.alignment import curve_on_axis
from aitkenwatch.monitor.settings import Settings

_PERCENT = 100.0
_RECENT_POINTS = 1000
_RESTATING = 0.99
"""Tuned: a loss that is this closely correlated with another is the same one in other units."""
_BY_BATCH = frozenset(("step", "batch"))


class Meanings:
    """What one run's series mean, by their names where those are enough and else by how they behave."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self._run = run
        self._settings = settings
        self.training = run.training_loss
        self.validation = run.validation_loss
        self.chosen = run.find(settings.metric) if settings.metric else None
        self._described: dict[Series, Metric] = {}

    def _is_from_validation(self, series: Series) -> bool:
        """A measure that names no role counts, unless a namesake is from validation or it follows every batch."""
        named = role_of(series.name)
        if named is not None or series.role == "validation":
            return "validation" in (named, series.role)
        if series is self.training or without_role(series.name) in self._validated_names:
            return False
        if self.validation is not None:
            return len(series) <= 2 * len(self.validation) + 2
        is_sparse = self.training is not None and 2 * len(series) <= len(self.training)
        return is_sparse or series.kind is not Kind.OTHER

    @cached_property
    def _validated_names(self) -> set[tuple[str, ...]]:
        return {without_role(name) for name in self._run.series if role_of(name) == "validation"}

    def _is_a_measure(self, series: Series) -> bool:
        if series.kind is Kind.LOSS:
            is_its_own_measure = series.rank >= STAND_IN and not restates_the_loss(series.name)
            return is_its_own_measure and self._is_from_validation(series)
        if series.kind is Kind.SCORE:
            return is_reward(series.name) or self._is_from_validation(series)
        is_unknown = series.kind is Kind.OTHER and not is_bookkeeping(series.name) and not is_setting(series.name)
        if not is_unknown or len(series) < 2 or not self._is_from_validation(series):
            return False
        # With no role in its name, a series that has no noise is something that is set or counted.
        return role_of(series.name) is not None or not is_smooth(series.value[-_RECENT_POINTS:])

    def _is_selected_by(self, series: Series) -> bool:
        """Whether the run's config keeps the checkpoint that is best by this series."""
        selected_by = self._run.facts.selected_by
        if not selected_by or role_of(series.name) == "train":
            return False
        return without_role(selected_by) == without_role(series.name)

    def _importance(self, series: Series) -> tuple[object, ...]:
        """Lower matters more."""
        name = words(series.name)
        return (
            not self._is_selected_by(series),
            is_guess(series.name),
            not _BY_BATCH.isdisjoint(name),
            not series.has_enough,
            series.kind is not Kind.SCORE and not is_error_rate(series.name),
            series.kind is Kind.SCORE and series.rank,
            role_of(series.name) != "validation",
            "test" in name,
            # A mean over thresholds saturates later than the loosest of them.
            "95" not in name,
            len(name),
            series.name,
        )

    @cached_property
    def measures(self) -> list[Series]:
        """All that may measure quality but for the two losses. The one that matters most comes first."""
        found = [series for series in self._run.series.values() if self._is_a_measure(series)]
        if self.validation is not None and not self._is_a_score(self.validation):
            found = [series for series in found if series is not self.validation]
        return sorted(found, key=self._importance)

    def _restates_validation(self, series: Series) -> bool:
        main = self.validation
        if main is None or len(main) != len(series) or len(main) < 3:
            return False
        ranks = np.array([main.value, series.value]).argsort(axis=1).argsort(axis=1)
        return bool(np.corrcoef(ranks).min() > _RESTATING)

    @property
    def other_validation_losses(self) -> list[Series]:
        """Such as that of averaged weights, of another data set, or of one term."""
        return [
            series
            for series in self._run.series.values()
            if (series.kind, series.role) == (Kind.LOSS, "validation")
            and series is not self.validation
            and not self._is_a_score(series)
            and _BY_BATCH.isdisjoint(words(series.name))
            and not self._restates_validation(series)
        ]

    @property
    def parts(self) -> list[Series]:
        """The terms of the training loss."""
        losses = [series for series in self._run.series.values() if series.kind is Kind.LOSS and series.rank == PART]
        return [series for series in losses if series.role == "train" and series is not self.training]

    def _is_a_score(self, series: Series) -> bool:
        if series.kind is not Kind.LOSS:
            return True
        if series is self.training or restates_the_loss(series.name):
            return False
        return is_error_rate(series.name) or (series.rank >= STAND_IN and series is not self.validation)

    def _role(self, series: Series) -> Role:
        if self._is_a_score(series):
            return "score"
        return "validation" if series.role == "validation" else "train"

    def _declared_mode(self, series: Series) -> Mode | None:
        is_the_metric = series is self.chosen if self._settings.metric else series is self._run.metric
        if self._settings.mode and is_the_metric:
            return self._settings.mode
        if self._is_selected_by(series) and self._run.facts.selected_mode:
            return self._run.facts.selected_mode
        if is_guess(series.name):
            return None
        if series.kind is not Kind.SCORE:
            return "min"
        is_belied = is_qualified(series.name) and not is_reward(series.name) and self._has_only_fallen(series)
        return None if is_belied else "max"

    def _has_only_fallen(self, series: Series) -> bool:
        as_named = Metric(curve_on_axis(self._run, series, series), role="score", mode="max")
        return fall_of(as_named.loss).at_most < 0 and not has_learned(as_named)

    def _guessed_mode(self, series: Series) -> Mode:
        loss = self.training
        is_a_guide = loss is not None and loss is not series and not is_guess(loss.name)
        guide = curve_on_axis(self._run, loss, series).finite() if loss is not None and is_a_guide else None
        return guess_mode(curve_on_axis(self._run, series, series), guide)

    def _ceiling(self, series: Series) -> float | None:
        """A share that has kept under 1 may still be in percent, if the target says so."""
        if series.kind is not Kind.SCORE or not is_share(series.name):
            return None
        target = self._settings.target if series is self.chosen else None
        return _PERCENT if (series.value > 1).any() or (target or 0) > 1 else 1.0

    def _is_held_out(self, series: Series) -> bool:
        is_named_so = "validation" in (series.role, role_of(series.name))
        return is_named_so or is_reward(series.name) or self._is_selected_by(series)

    def describe(self, series: Series) -> Metric:
        """On its own axis."""
        if series not in self._described:
            declared = self._declared_mode(series)
            mode = declared or self._guessed_mode(series)
            self._described[series] = Metric(
                curve_on_axis(self._run, series, series),
                role="score" if mode == "max" else self._role(series),
                mode=mode,
                ceiling=self._ceiling(series),
                name=series.name,
                known=declared is not None and not series.is_mixed,
                is_mixed=series.is_mixed,
                held_out=self._is_held_out(series),
                unfinished_points=series.provisional,
            )
        return self._described[series]

    def _behaves_like_a_game(self) -> bool:
        """An agent's loss does not fall while its unbounded score plainly rises."""
        if self.training is None or self.validation is not None or not self.measures:
            return False
        score = self.describe(self.measures[0])
        if score.mode != "max" or score.ceiling is not None or not score.has_enough:
            return False
        loss = self.describe(self.training).curve.finite()
        return fall_of(score.loss).at_least > 0 and fall_of(loss).at_least <= 0

    @cached_property
    def game(self) -> Game | None:
        by_name = game_of(tuple(self._run.series), validates=self.validation is not None)
        return by_name or ("reinforcement-learning" if self._behaves_like_a_game() else None)

    def metric(self) -> Series | None:
        """None when the run has no series to judge, or not the one that was asked for."""
        if self._settings.metric:
            return self.chosen
        if self.game is not None:
            rewards = [series for series in self.measures if is_reward(series.name)]
            if scores := rewards or self.measures:
                return scores[0]
        by_name = self._run.metric
        is_no_loss = by_name is not None and not self.describe(by_name).known and self.describe(by_name).mode == "max"
        if is_no_loss and self.measures and self.describe(self.measures[0]).known:
            return self.measures[0]
        if by_name is not None and by_name is self.validation and not self.describe(by_name).has_enough:
            return self.training or by_name
        return by_name
