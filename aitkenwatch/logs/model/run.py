"""A training run as read from its logs."""

from dataclasses import dataclass, field

from aitkenwatch.logs.config.plan import Planner
from aitkenwatch.logs.model.names import STAND_IN, Kind, Role, is_reward, meaning_of, measures_no_progress, words
from aitkenwatch.logs.model.series import ENOUGH_POINTS, Series, scale
from aitkenwatch.logs.model.track import Facts

__all__ = ["Run", "Series"]

_BY_BATCH = frozenset(("step", "batch", "iterations"))


def _preference(series: Series) -> tuple[bool, bool, int, bool, int, int, str]:
    """Lower is better. A validation loss logged for each batch has many points, but they trace no curve.

    The name settles ties, because the order of a run's series depends on how its bytes arrived.
    """
    name = words(series.name)
    by_batch = series.role == "validation" and not _BY_BATCH.isdisjoint(name)
    count = len(series)
    return by_batch, count < ENOUGH_POINTS, series.rank, "test" in name, -count.bit_length(), len(name), series.name


@dataclass(eq=False)
class Run:
    name: str
    path: str
    folder: str
    series: dict[str, Series]
    facts: Facts = field(default_factory=Facts)
    modified: float = 0.0
    """When its files were last written, in seconds since the epoch."""
    resumed_at: float | None = None
    """The step of the training loss at which it last restarted."""
    shares_folder: bool = False
    problems: tuple[str, ...] = ()

    def best(self, kind: Kind, role: Role | None = None) -> Series | None:
        """The series that best stands for this kind and, if given, this role."""
        fitting = [it for it in self.series.values() if it.kind is kind and (role is None or it.role == role)]
        return min(fitting, key=_preference, default=None)

    @property
    def training_loss(self) -> Series | None:
        return self.best(Kind.LOSS, "train")

    @property
    def validation_loss(self) -> Series | None:
        """Beside a training loss, a stand-in such as `val_mae` counts only if there is no true validation loss."""
        losses = [it for it in self.series.values() if it.kind is Kind.LOSS and it.role == "validation"]
        # A test pass has one point, and is not the curve.
        true_losses = [it for it in losses if it.rank < STAND_IN and (len(it) > 1 or "test" not in words(it.name))]
        return min(true_losses if true_losses and self.training_loss else losses, key=_preference, default=None)

    @property
    def metric(self) -> Series | None:
        """Validation loss once it has enough points, else training loss, else whatever loss or score there is."""
        validation = self.validation_loss
        if validation and validation.has_enough:
            return validation
        return self.training_loss or validation or self.best(Kind.SCORE, "validation") or self.best(Kind.SCORE)

    @property
    def reward(self) -> Series | None:
        return min((it for it in self.series.values() if is_reward(it.name)), key=_preference, default=None)

    @property
    def progress_blind(self) -> str | None:
        return measures_no_progress(tuple(self.series))

    def find(self, name: str) -> Series | None:
        """A series by its name, in any letter case, or by the end of its name if that is unique."""
        if name in self.series:
            return self.series[name]
        wanted = name.casefold()
        for found in (
            [it for it in self.series.values() if it.name.casefold() == wanted],
            [it for it in self.series.values() if it.name.casefold().endswith(f"/{wanted}")],
        ):
            if found:
                return min(found, key=lambda it: (meaning_of(it.name).role != "validation", it.role != "validation"))
        return None

    def scale(self, series: Series, onto: Series) -> float:
        """What to multiply one series' steps by to put them on another's axis: 1 unless, say, one counts epochs."""
        return scale(series, onto)

    def plan_for(self, series: Series) -> float | None:
        """The last step that the run will log, on this series' axis."""
        if not (self.facts.steps or self.facts.epochs or self.facts.last_step):
            return None
        planner = Planner(self.facts, self.series.values(), self.training_loss or series, self.validation_loss)
        return planner.plan_for(series)

    @property
    def total_steps(self) -> float | None:
        metric = self.metric
        return None if metric is None else self.plan_for(metric)
