"""A training run as read from its logs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from aitkenwatch.logs.model.checkpoints import Checkpoint, CheckpointChooser, Chosen
from aitkenwatch.logs.model.facts import NO_FACTS, Facts
from aitkenwatch.logs.model.names import GUESS, STAND_IN, Kind, Role, meaning_of, words
from aitkenwatch.logs.model.origin import Origin
from aitkenwatch.logs.model.plan import Planner
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.logs.model.problems import Problem
from aitkenwatch.logs.model.series import ENOUGH_POINTS, Series, scale

_BY_BATCH = frozenset(("step", "batch", "iterations"))
_NO_ORIGIN = Origin()


def _preference(series: Series) -> tuple[object, ...]:
    """Lower is better."""
    name = words(series.name)
    return (
        series.rank == GUESS,
        # A validation loss that is logged for each batch has many points, but they trace no curve.
        series.role == "validation" and not _BY_BATCH.isdisjoint(name),
        len(series) < ENOUGH_POINTS,
        series.rank,
        "test" in name,
        # Only about twice the points count as more, so that the choice does not flip as two series grow.
        -len(series).bit_length(),
        # The name settles ties, because the order of a run's series depends on how its bytes arrived.
        len(name),
        series.name,
    )


def _preferred(candidates: Iterable[Series]) -> Series | None:
    return min(candidates, key=_preference, default=None)


def best_of(candidates: Iterable[Series], kind: Kind, role: Role | None = None) -> Series | None:
    """The series that best stands for this kind and, if given, this role."""
    return _preferred(series for series in candidates if series.kind is kind and role in (None, series.role))


def _is_test_pass(series: Series) -> bool:
    return len(series) == 1 and "test" in words(series.name)


def _validation_first(series: Series) -> tuple[bool, bool]:
    return meaning_of(series.name).role != "validation", series.role != "validation"


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    name: str
    path: str
    folder: str
    location: str = ""
    """`path` made absolute. Unlike the run's key, it may change as files join the run."""
    series: Mapping[str, Series]
    facts: Facts = NO_FACTS
    modified: float = 0.0
    """When its files were last written, in seconds since the epoch."""
    resumed_at: float | None = None
    """The step of the training loss at which it last restarted."""
    earlier_restarts: tuple[float, ...] = ()
    shares_folder: bool = False
    problems: tuple[Problem, ...] = ()
    checkpoints: tuple[Checkpoint, ...] = ()
    origin: Origin = _NO_ORIGIN

    def best(self, kind: Kind, role: Role | None = None) -> Series | None:
        """The series that best stands for this kind and, if given, this role."""
        return best_of(self.series.values(), kind, role)

    @cached_property
    def training_loss(self) -> Series | None:
        return self.best(Kind.LOSS, "train")

    @cached_property
    def validation_loss(self) -> Series | None:
        """Beside a training loss, a stand-in such as `val_mae` counts only if there is no true validation loss."""
        losses = [it for it in self.series.values() if it.kind is Kind.LOSS and it.role == "validation"]
        training = self.training_loss
        if training is not None and training.rank != GUESS:
            # A guess never outranks a known loss.
            losses = [loss for loss in losses if loss.rank != GUESS]
        true_losses = [it for it in losses if it.rank < STAND_IN and not _is_test_pass(it)]
        if true_losses and training:
            return _preferred(true_losses)
        return _preferred(losses)

    @cached_property
    def metric(self) -> Series | None:
        """By the names alone: validation loss once it has enough points, else training loss, else a score."""
        validation = self.validation_loss
        if validation and validation.has_enough:
            return validation
        return self.training_loss or validation or self.best(Kind.SCORE, "validation") or self.best(Kind.SCORE)

    def find(self, name: str) -> Series | None:
        """A series by its name, in any letter case, or else by the last part of its name."""
        if name in self.series:
            return self.series[name]
        wanted = name.casefold()
        found = [it for it in self.series.values() if it.name.casefold() == wanted]
        if not found:
            found = [it for it in self.series.values() if it.name.casefold().endswith(f"/{wanted}")]
        return min(found, key=_validation_first, default=None)

    def scale(self, series: Series, onto: Series) -> float:
        """What to multiply one series' steps by to put them on another's axis: 1 unless, say, one counts epochs."""
        return scale(series, onto)

    def plan_for(self, series: Series) -> float | None:
        """The last step that the run will log, on this series' axis."""
        if not (self.facts.steps or self.facts.epochs or self.facts.last_step):
            return None
        return self._planner(series).plan_for(series)

    def _planner(self, series: Series) -> Planner:
        return Planner(
            facts=self.facts,
            every_series=self.series.values(),
            training=self.training_loss or series,
            validation=self.validation_loss,
        )

    def checkpoint_for(self, series: Series, step: Floats, loss: Floats) -> Chosen | None:
        """The saved checkpoint at which a series is best. `step` and `loss` are its real points; lower is better."""
        if not self.checkpoints:
            return None
        chooser = CheckpointChooser(
            checkpoints=self.checkpoints,
            series=series,
            training=self.training_loss or series,
            counts_epochs=self._planner(series).counts_epochs(series),
            series_names=list(self.series),
            selected_by=self.facts.selected_by,
            logs_modified=self.modified,
        )
        return chooser.best(step, loss)

    @property
    def total_steps(self) -> float | None:
        metric = self.metric
        return None if metric is None else self.plan_for(metric)
