"""What the configs of two launches say has changed between them."""

import os
from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.clutter import is_config
from aitkenwatch.logs.files.stamps import FileStamp, stamps_of
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.params import Param, ParamKind, configured
from aitkenwatch.logs.runs.config_files import read_configs
from aitkenwatch.logs.runs.locations import RunLog

_CACHED_CONFIGS = 4096
"""Chosen: above the launches of a large sweep, which are compared again whenever its files are grouped."""
_TASK_KINDS = (ParamKind.TASK, ParamKind.FOLD)
_TUNING_KINDS = (ParamKind.TUNED, ParamKind.BATCH, ParamKind.REGULARISER, ParamKind.OBJECTIVE)


class Change(Enum):
    NONE = auto()
    """Or only what a resume usually changes, such as the plan and the checkpoint to start from."""
    TUNING = auto()
    TASK = auto()


@lru_cache(maxsize=_CACHED_CONFIGS)
def _config_in(stamps: tuple[FileStamp, ...]) -> Config:
    facts, _ = read_configs([stamp.path for stamp in stamps])
    return facts.config


def _config_beside(run_log: RunLog) -> Config:
    folder = run_log.file.folder or "/"
    try:
        names = sorted(filter(is_config, os.listdir(folder)))
    except OSError:
        names = []
    paths = [f"{folder}/{name}" for name in names] + frameworks.distant_configs(folder, run_log.file.path)
    return _config_in(tuple(stamps_of(paths)))


def _params_of(launch: list[RunLog]) -> Mapping[str, Param]:
    first = launch[0]
    series = {name for name, _ in first.log.series}
    return configured([_config_beside(first), first.log.facts.config], series).params


def _end_of(param: Param) -> str:
    """Jobs often copy their data to a scratch folder of their own, so only the end of a path counts."""
    return os.path.basename(str(param.value).rstrip("/"))


def change_between(earlier: list[RunLog], later: list[RunLog]) -> Change:
    """Only a param that both launches state can have changed."""
    before, after = _params_of(earlier), _params_of(later)
    pairs = [(old, after[name]) for name, old in before.items() if name in after]
    stated = [(old, new) for old, new in pairs if old.value is not None and new.value is not None]
    if any(old.kind in _TASK_KINDS and _end_of(old) != _end_of(new) for old, new in stated):
        return Change.TASK
    # Text is left out, since `weights` and `init` come to name the checkpoint.
    numbers = [(old, new) for old, new in stated if not isinstance(old.value, str | bool)]
    is_retuned = any(old.kind in _TUNING_KINDS and old.value != new.value for old, new in numbers)
    return Change.TUNING if is_retuned else Change.NONE
