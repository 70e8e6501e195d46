"""A run's params as its configs give them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.params import vocabulary
from aitkenwatch.logs.params.kinds import Param, ParamKind, kind_of, param_of, words_in

_MLFLOW_MARK = "lifecycle_stage"
_MLFLOW_EXPERIMENT = "experiment_id"


@dataclass(frozen=True)
class Configured:
    params: Mapping[str, Param]
    """By dotted name. Secrets and bookkeeping are left out."""
    labels: tuple[str, ...] = ()
    """The names that it gives its run."""

    @cached_property
    def shape(self) -> frozenset[str]:
        """Its keys, with each list counted once."""
        return frozenset(name.rstrip(".0123456789") for name in self.params)

    @cached_property
    def task(self) -> dict[str, Param]:
        return {name: it for name, it in self.params.items() if it.kind is ParamKind.TASK and it.value is not None}

    @cached_property
    def names_its_data(self) -> bool:
        return any(vocabulary.DATA.intersection(words_in(name)) for name in self.task)


_NOTHING = Configured({})


def configured(configs: Sequence[Config], series: Collection[str]) -> Configured:
    """Later configs overrule earlier ones. A key that is also one of the `series` is a result that was printed."""
    params: dict[str, Param] = {}
    labels = []
    for config in configs:
        for section, key, value in config.settings:
            kind = kind_of((*section, key))
            if key == _MLFLOW_EXPERIMENT and config.has(_MLFLOW_MARK):
                kind = ParamKind.TASK
            if key in vocabulary.LABELS and (not section or key != "name"):
                labels += [value] if isinstance(value, str) else []
            elif kind and not (key in series and kind in (ParamKind.UNKNOWN, ParamKind.OBJECTIVE)):
                params[".".join((*section, key))] = param_of(kind, value)
    return Configured(params, tuple(labels)) if params or labels else _NOTHING
