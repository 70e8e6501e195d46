"""A training run as read from its logs."""

from dataclasses import dataclass, field

import numpy as np

from aitkenwatch.logs.names import STAND_IN, Kind, Role, is_reward, meaning_of, measures_no_progress, words
from aitkenwatch.logs.track import Facts, Floats, Unit

ENOUGH_POINTS = 8


@dataclass(eq=False, slots=True)
class Series:
    """One metric, with rising steps. Treat the arrays as read-only."""

    name: str
    role: Role | None
    kind: Kind
    unit: Unit
    step: Floats
    value: Floats
    wall: Floats | None = None
    """Seconds, where they are logged."""
    epoch: Floats | None = None
    rank: int = 0
    abandoned: slice | None = None
    """Points from a stretch that the run gave up when it resumed from an earlier step."""
    provisional: int = 0
    """How many of the last points come from a line that may not be complete."""

    def __len__(self) -> int:
        return len(self.step)

    @property
    def has_enough(self) -> bool:
        enough_at_first = np.count_nonzero(np.isfinite(self.value[: 4 * ENOUGH_POINTS])) >= ENOUGH_POINTS
        return bool(enough_at_first or np.count_nonzero(np.isfinite(self.value)) >= ENOUGH_POINTS)

    @property
    def gap(self) -> float:
        """The usual number of steps between points, lately."""
        gaps = np.sort(np.diff(self.step[-9:]))
        return float(gaps[len(gaps) // 2]) if len(gaps) else 1.0


def _preference(series: Series) -> tuple[bool, int, bool, int]:
    return len(series) < ENOUGH_POINTS, series.rank, "test" in words(series.name), -len(series).bit_length()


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
        """A stand-in such as `val_mae` counts only where the training loss is a stand-in too, or missing."""
        found, training = self.best(Kind.LOSS, "validation"), self.training_loss
        others = [it for it in self.series.values() if it.kind is Kind.LOSS and it.role == "validation"]
        if found and training and found.rank >= STAND_IN:
            return min(others, key=lambda it: (it.rank >= STAND_IN, _preference(it)))
        return found

    @property
    def metric(self) -> Series | None:
        """Validation loss once it has enough points, else training loss, else whatever loss or score there is."""
        validation = self.validation_loss
        if validation and validation.has_enough:
            return validation
        return self.training_loss or validation or self.best(Kind.SCORE, "validation") or self.best(Kind.SCORE)

    @property
    def reward(self) -> Series | None:
        return next((it for it in self.series.values() if is_reward(it.name)), None)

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
        if series is onto or not series.step[-1] or not onto.step[-1]:
            return 1.0
        ratio = float(onto.step[-1] / series.step[-1])
        if series.wall is not None and onto.wall is not None and series.wall[0] < series.wall[-1]:
            moment = min(series.wall[-1], onto.wall[-1])
            theirs, ours = (it.step[max(int(w.searchsorted(moment, "right")) - 1, 0)] for it, w in
                            ((series, series.wall), (onto, onto.wall)))  # fmt: skip
            ratio = float(ours / theirs) if theirs > 0 and ours > 0 else ratio
        alike = series.unit == onto.unit != "row"
        near = abs(series.step[-1] - onto.step[-1]) <= 2 * max(series.gap, onto.gap) or 0.4 < ratio < 2.5
        counts_evaluations = min(series.gap, onto.gap) == 1 and min(series.step[0], onto.step[0]) <= 1
        return 1.0 if ratio <= 0 or (alike and (near or not counts_evaluations)) else ratio

    def _epoch_length(self, series: Series) -> tuple[float, float] | None:
        """Steps in an epoch, and the step at which the first began."""
        counter = next((it for it in self.series.values() if words(it.name)[-1:] == ("epoch",) and it.kind is Kind.OTHER
                        and len(words(it.name)) <= 2), None)  # fmt: skip
        step, epoch = (counter.step, counter.value) if counter else (series.step, series.epoch)
        if epoch is None or not np.isfinite(epoch[[0, -1]]).all() or epoch[-1] <= 0:
            return None
        if (epoch[-50:] % 1).any():
            exact = step[-1] / epoch[-1]
            return (round(exact) if abs(exact - round(exact)) < 0.02 else exact), 0.0
        ends = np.flatnonzero(epoch[1:] > epoch[:-1])
        if not len(ends) or len(ends) == len(epoch) - 1:
            done = epoch[-1] + (epoch[0] == 0 and step[0] > 0)
            from_zero = (step[-1] + 1) % done == 0 and step[-1] % done != 0
            return ((step[-1] + from_zero) / done, -float(from_zero)) if len(ends) else None
        done = epoch[ends[-1]] + (epoch[0] == 0)
        from_zero = (step[ends[-1]] + 1) % done == 0 and (step[0] + 1) % series.gap == 0
        return ((step[ends[-1]] + from_zero) / done, -float(from_zero)) if done > 0 else None

    def _stated_plan(self, series: Series) -> float | None:
        facts, training = self.facts, self.training_loss or series
        validation = self.validation_loss
        in_epochs = series.unit == "epoch" or (
            validation is not None and len(validation) > 1 and series.gap == validation.gap == 1 and not facts.steps
            and self.scale(training, series) == self.scale(validation, series) == 1 and series.epoch is None
        ) or (series is validation and series.gap == 1 and self.scale(training, series) < 1)  # fmt: skip
        if facts.last_step and self.scale(training, series) == 1:
            return facts.last_step
        if facts.epochs and in_epochs:
            whole = not series.step[-1] % 1 and not series.step[0] % 1
            return facts.epochs - bool(whole and series.step[0] == 0 and series.step[-1] < facts.epochs)
        if series.unit == "step" and training.unit == "step" and self.scale(training, series) == 1:
            if facts.steps:
                from_zero = training.step[0] == training.gap - 1 and training.step[-1] < facts.steps
                return facts.steps - bool(from_zero)
            if facts.epochs and (length := self._epoch_length(training)):
                return float(round(facts.epochs * length[0] + length[1]))
        return None

    def plan_for(self, series: Series) -> float | None:
        """The last step that the run will log, on this series' axis. A plan that has been passed was wrong."""
        if not (self.facts.steps or self.facts.epochs or self.facts.last_step):
            return None
        plan = self._stated_plan(series)
        if plan is None and (training := self.training_loss) and (theirs := self._stated_plan(training)):
            plan = float(round(theirs * self.scale(training, series)))
        return float(plan) if plan is not None and plan >= series.step[-1] - 1e-9 else None

    @property
    def total_steps(self) -> float | None:
        metric = self.metric
        return None if metric is None else self.plan_for(metric)
