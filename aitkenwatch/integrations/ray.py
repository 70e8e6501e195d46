"""A scheduler for Ray Tune. It needs the extra `ray`."""

from collections import defaultdict
from typing import Any

from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler

from aitkenwatch.engine.curves.direction import Mode
from aitkenwatch.integrations.pruning import PruningOptions
from aitkenwatch.sweep import Outclassed, Progress, Trial, grounds_for, reason_for, rivals_among


class ForecastScheduler(FIFOScheduler):  # type: ignore[misc]
    """Stops a trial whose chance of reporting the best value is too small for what finishing it costs.

    Args:
        total_steps: How long a whole trial is, in `time_attr`. By default, as long as the longest complete trial.
            The scheduler does not end a trial that gets there.
        metric: The result to rank by. By default, that of the `TuneConfig`.
        mode: "min" or "max". By default, that of the `TuneConfig`.
        time_attr: The result that counts a trial's steps.
        keep: The best this many trials are never stopped.
        warm_up_steps: No trial is stopped within this many steps.

    Attributes:
        reasons: Why each trial was stopped, or why it was last spared, by trial id.
    """

    def __init__(
        self,
        total_steps: float | None = None,
        *,
        metric: str | None = None,
        mode: Mode | None = None,
        time_attr: str = "training_iteration",
        keep: int = 1,
        warm_up_steps: float = 0,
    ) -> None:
        if mode not in (None, "min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
        super().__init__()
        self.reasons: dict[str, str] = {}
        self._options = PruningOptions(total_steps=total_steps, keep=keep, warm_up_steps=warm_up_steps)
        self._metric = metric
        self._mode = mode
        self._time_attr = time_attr
        self._reports: dict[str, dict[float, float]] = defaultdict(dict)
        self._live: dict[str, Trial] = {}
        self._over: list[Trial] = []

    def set_search_properties(self, metric: str | None, mode: Mode | None, **spec: Any) -> bool:
        """False tells Tune that the metric or the mode was given twice."""
        if (self._mode and mode) or not super().set_search_properties(metric, mode, **spec):
            return False
        self._mode = self._mode or mode
        return True

    def _trial(self, key: str, progress: Progress) -> Trial:
        if self._metric is None or self._mode is None:
            raise ValueError("give a metric and a mode to the TuneConfig or to the ForecastScheduler")
        return self._options.trial(key, self._reports[key], name=self._metric, mode=self._mode, progress=progress)

    def _end(self, key: str, progress: Progress) -> None:
        if self._live.pop(key, None):
            self._over = rivals_among([*self._over, self._trial(key, progress)], self._options.keep)

    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        # A missing metric or mode is then refused before any trial has started.
        self._trial(trial.trial_id, Progress.LIVE)

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: dict[str, Any]) -> Any:
        key, step, value = trial.trial_id, result.get(self._time_attr), result.get(self._metric or "")
        if step is None or value is None:
            return self.CONTINUE
        earlier = {at: reported for at, reported in self._reports[key].items() if at < step}
        self._reports[key] = {**earlier, float(step): float(value)}
        self._live[key] = self._trial(key, Progress.LIVE)
        # A restored experiment may run again a trial that had ended.
        self._over = [other for other in self._over if other.key != key]
        grounds = grounds_for(self._live[key], [*self._over, *self._live.values()], self._options.keep)
        self.reasons[key] = reason_for(grounds)
        if not isinstance(grounds, Outclassed):
            return self.CONTINUE
        self._end(key, Progress.CUT_SHORT)
        return self.STOP

    def on_trial_complete(self, tune_controller: Any, trial: TuneTrial, result: dict[str, Any]) -> None:
        # A result that meets a stopping criterion comes here alone, and a trial that was stopped comes here too.
        key, step, value = trial.trial_id, result.get(self._time_attr), result.get(self._metric or "")
        if step is not None and value is not None:
            self._reports[key][float(step)] = float(value)
        self._end(key, Progress.FINISHED)

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        # A trial that failed is no rival. If Tune retries it, it is live again from its next result.
        self._live.pop(trial.trial_id, None)

    def on_trial_remove(self, tune_controller: Any, trial: TuneTrial) -> None:
        self._end(trial.trial_id, Progress.CUT_SHORT)

    def debug_string(self) -> str:
        return "Using aitkenwatch's ForecastScheduler."
