"""What the name of a checkpoint says, as people's own scripts write it."""

import re

from aitkenwatch.logs.model.checkpoints import SavedAt

FOLDER_NAMES = frozenset(("checkpoints", "checkpoint", "ckpt", "ckpts", "weights", "models", "saved_models"))
"""The folders below a run's own that hold its checkpoints."""
SUFFIXES = (".pt", ".pth", ".pth.tar", ".ckpt", ".safetensors", ".keras", ".h5", ".hdf5", ".pdparams", "_steps.zip")

_STEP_WORDS = r"(?:step|iter|iteration|update)s?"
_COUNT = r"(\d{1,12})(?!\d|\.\d{2})"
"""A whole number, and not the start of a metric such as `0.31`."""
_STEP = re.compile(rf"(?<![a-z])(?:global_?)?{_STEP_WORDS}[=_-]?{_COUNT}")
_EPOCH = re.compile(rf"(?<![a-z])(?:epoch|ep)[=_-]?{_COUNT}")
_NUMBER_THEN_STEPS = re.compile(rf"(?<![\w.])[a-z_]*_{_COUNT}_steps\.")
_BARE_NUMBER = re.compile(rf"(?:(?:checkpoint|ckpt|model|weights|snapshot|net)[._-]?)?{_COUNT}(?:\.[a-z.\d]+)?")
"""Only after these words is a number surely a count: in `resnet_50` and `fold_3` it is not."""
_FOLDER = re.compile(rf"(?:checkpoint|ckpt|model)?[_-]?(?:global_?)?(?:{_STEP_WORDS}|epoch)?[=_-]?\d+")
_NO_WEIGHTS = re.compile(r"optim|sched|scaler|rng|buffer")
_BEST = re.compile(r"(?<![a-z])best(?![a-z])")
_LAST = re.compile(r"(?<![a-z])(?:last|latest|final)(?![a-z])")


def may_be_checkpoint(name: str, is_folder: bool) -> bool:
    """A quick test, for every entry of every folder."""
    if is_folder:
        return name.endswith(".ckpt") or (name[-1].isdigit() and _FOLDER.fullmatch(name) is not None)
    return name.endswith(SUFFIXES)


def _number(pattern: re.Pattern[str], name: str) -> float | None:
    found = pattern.search(name)
    return float(found[1]) if found else None


def usual_saved_at(name: str) -> SavedAt:
    """A name that says nothing gives a checkpoint that can never be placed."""
    name = name.lower()
    if _NO_WEIGHTS.search(name):
        return SavedAt()
    step = _number(_STEP, name) or _number(_NUMBER_THEN_STEPS, name)
    epoch = _number(_EPOCH, name)
    if step is not None or epoch is not None:
        return SavedAt(step=step, epoch=epoch)
    bare = _BARE_NUMBER.fullmatch(name)
    if bare:
        return SavedAt(number=float(bare[1]))
    return SavedAt(is_best=_BEST.search(name) is not None, is_last=_LAST.search(name) is not None)
