"""A run's params as its configs give them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.params import vocabulary
from aitkenwatch.logs.params.kinds import Param, ParamKind, concealed, kind_of, param_of

_MLFLOW_MARK = "lifecycle_stage"
_MLFLOW_EXPERIMENT = "experiment_id"


@dataclass(frozen=True)
class Configured:
    params: Mapping[str, Param]
    """By dotted name. Secrets and bookkeeping are left out."""
    labels: tuple[str, ...] = ()
    """The names that it gives its run."""
    concealed: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What is left out of the params and may yet hide another task. Neither its names nor its values may be shown."""

    @cached_property
    def shape(self) -> frozenset[str]:
        """Its keys, with each list counted once."""
        return frozenset(name.rstrip(".0123456789") for name in self.params)

    @cached_property
    def task(self) -> dict[str, Param]:
        return {name: it for name, it in self.params.items() if it.kind is ParamKind.TASK and it.value is not None}


_NOTHING = Configured({})


def configured(configs: Sequence[Config], series: Collection[str]) -> Configured:
    """Later configs overrule earlier ones. A key that is also one of the `series` is a result that was printed."""
    params: dict[str, Param] = {}
    labels = []
    hidden = {}
    for config in configs:
        for section, key, value in config.settings:
            kind = kind_of((*section, key))
            if key == _MLFLOW_EXPERIMENT and config.has(_MLFLOW_MARK):
                kind = ParamKind.TASK
            if key in vocabulary.LABELS and (not section or key != "name"):
                labels += [value] if isinstance(value, str) else []
            elif kind is None:
                if text := concealed((*section, key), value):
                    hidden[".".join((*section, key))] = text
            elif not (key in series and kind in (ParamKind.UNKNOWN, ParamKind.OBJECTIVE)):
                params[".".join((*section, key))] = param_of(kind, value)
    return Configured(params, tuple(labels), hidden) if params or labels or hidden else _NOTHING
