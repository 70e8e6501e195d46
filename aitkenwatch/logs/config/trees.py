"""From nested mappings and lists, whatever text they came from, to settings."""

import re
from functools import lru_cache

from aitkenwatch.logs.model.config import UNKNOWN, Section, Setting

MAX_DEPTH = 32
MAX_NODES = 50_000
"""Far above any real config. They bound the work that a file of nested aliases can cause."""
_CACHED_KEYS = 4096
"""Tuned: the runs of a sweep share a few hundred keys."""
_MOST_REFERENCE_HOPS = 4
"""Tuned: references to references are rare, and may form a loop."""

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\s_-]+")
_PATH_BREAK = re.compile(r"[./]")
_REFERENCE = re.compile(r"\$\{([\w./-]+)\}")
"""As OmegaConf and Hydra write it: `${trainer.max_steps}`."""


class TooLargeError(Exception):
    """A config is past a limit, so nothing in it is trusted."""


@lru_cache(maxsize=_CACHED_KEYS)
def path_of(key: str) -> Section:
    """`Trainer.max-steps` is `("trainer", "max_steps")`."""
    return tuple(_WORD_BREAK.sub("_", part).strip("_").lower() for part in _PATH_BREAK.split(key))


def _unwrapped(node: object) -> object:
    """W&B saves each value as `{desc: ..., value: ...}`."""
    if isinstance(node, dict) and "value" in node and node.keys() <= {"value", "desc"}:
        return node["value"]
    return node


class _Flattener:
    def __init__(self) -> None:
        self.settings: list[Setting] = []
        self._nodes = 0

    def add(self, path: Section, node: object) -> None:
        self._nodes += 1
        if self._nodes > MAX_NODES or len(path) > MAX_DEPTH:
            raise TooLargeError
        node = _unwrapped(node)
        if isinstance(node, dict):
            for key, child in node.items():
                inner = path_of(str(key))
                # Most children are text under a plain key, and are not worth a call each.
                if type(child) is str and len(inner) == 1 and len(path) < MAX_DEPTH and self._nodes < MAX_NODES:
                    self._nodes += 1
                    self.settings.append(Setting(path, inner[0], child))
                else:
                    self.add(path + inner, child)
        elif isinstance(node, list):
            for index, child in enumerate(node):
                self.add((*path, str(index)), child)
        elif path:
            value = node if node is None or isinstance(node, str | int | float) else UNKNOWN
            self.settings.append(Setting(path[:-1], path[-1], value))


def _reference_in(value: object) -> Section | None:
    found = _REFERENCE.fullmatch(value) if isinstance(value, str) and value.startswith("$") else None
    return path_of(found[1]) if found else None


def _with_references_followed(settings: list[Setting]) -> list[Setting]:
    if not any(type(value) is str and "${" in value for _, _, value in settings):
        return settings
    values = {(*setting.section, setting.key): setting.value for setting in settings}
    followed = []
    for section, key, value in settings:
        for _ in range(_MOST_REFERENCE_HOPS):
            path = _reference_in(value)
            if path is None or path not in values:
                break
            value = values[path]
        followed.append(Setting(section, key, value))
    return followed


def settings_of(tree: object) -> list[Setting]:
    """An item of a list is keyed by its index. Raises TooLargeError."""
    flattener = _Flattener()
    flattener.add((), tree)
    return _with_references_followed(flattener.settings)
