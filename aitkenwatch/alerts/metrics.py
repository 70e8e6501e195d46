"""Serves forecasts and verdicts to Prometheus."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from aitkenwatch.alerts.channels import ActionError, import_extra
from aitkenwatch.engine import Verdict
from aitkenwatch.monitor import RunStatus, Snapshot, State
from aitkenwatch.views.words import plain

_GAUGES: dict[str, tuple[str, Callable[[RunStatus], float | None]]] = {
    "step": ("The last step logged", lambda it: it.step),
    "total_steps": ("The planned last step", lambda it: it.total_steps),
    "current": ("The smoothed value of the metric", lambda it: it.forecast.current),
    "final": ("The value expected at the horizon", lambda it: it.forecast.final.value if it.forecast.final else None),
    "final_low": ("The low end of its 90% interval", lambda it: it.forecast.final.low if it.forecast.final else None),
    "final_high": (
        "The high end of its 90% interval",
        lambda it: it.forecast.final.high if it.forecast.final else None,
    ),
    "best": ("The best value of the metric so far", lambda it: it.forecast.best),
    "risk": ("The chance that stopping now gives up more than the tolerance", lambda it: it.forecast.risk),
    "chance": ("The chance of ending as its sweep's best", lambda it: it.place.chance if it.place else None),
    "limit": ("The value at infinity", lambda it: it.forecast.limit.value if it.forecast.limit else None),
    "steps_remaining": ("Steps until little is left to gain", lambda it: it.forecast.steps_remaining),
    "stages_remaining": ("The same in stages", lambda it: it.forecast.stages_remaining),
    "seconds_remaining": ("The same in seconds", lambda it: it.seconds_remaining),
    "stop": ("1 if the run is running and should stop", lambda it: float(it.should_stop)),
}


class MetricsServer:
    def __init__(self, host: str, port: int, latest: Callable[[], Snapshot]) -> None:
        client = import_extra("prometheus_client", "prometheus", "--prometheus")
        self._family, self._latest = client.metrics_core.GaugeMetricFamily, latest
        registry = client.CollectorRegistry()
        registry.register(self)
        try:
            self._server, _ = client.start_http_server(port, host, registry)
        except OSError as error:
            raise ActionError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None

    def collect(self) -> Iterator[Any]:
        runs = [([plain(it.run.name), plain(it.metric or "")], it) for it in self._latest().by_name()]
        for name, (description, read) in _GAUGES.items():
            family = self._family(f"aitkenwatch_{name}", description, labels=["run", "metric"])
            for labels, status in runs:
                if (value := read(status)) is not None and math.isfinite(value):
                    family.add_metric(labels, value)
            yield family
        for name, choices in (("verdict", Verdict), ("state", State)):
            family = self._family(f"aitkenwatch_{name}", f"1 for the run's {name}", labels=["run", "metric", name])
            for labels, status in runs:
                for choice in choices:
                    family.add_metric([*labels, choice.value], float(choice in (status.forecast.verdict, status.state)))
            yield family

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
