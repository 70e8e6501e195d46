"""Each checkpoint's `trainer_state.json` repeats the whole history, so only the newest are read."""

import os

from aitkenwatch.logs.config.configs import stamp_of
from aitkenwatch.logs.files.discovery import CHECKPOINT, Finder
from aitkenwatch.logs.formats import TRAINER_STATE

_KEPT = 2
"""The newest may be half written."""


def _number(path: str) -> int | None:
    if not path.endswith("/trainer_state.json"):
        return None
    found = CHECKPOINT.fullmatch(os.path.basename(os.path.dirname(path)))
    return int(found[1]) if found else None


class Checkpoints:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._states: dict[str, dict[str, str]] = {}
        """For each folder of checkpoints, its state files and the roots that they were found under."""
        self._chosen: dict[str, set[str]] = {}

    def check(self) -> None:
        """A rerun into the same folder overwrites old checkpoints in place, which changes no folder."""
        for home, states in self._states.items():
            if len(states) > len(self._chosen[home]) and (newest := self._newest(home)) != self._chosen[home]:
                self._finder.added |= {path: (TRAINER_STATE, states[path]) for path in newest}

    def _newest(self, home: str) -> set[str]:
        by_time = [stamp[0] for stamp in sorted(stamp_of(sorted(self._states[home])), key=lambda stamp: stamp[1])]
        return {*by_time[-_KEPT:], *sorted(by_time, key=lambda path: _number(path) or 0)[-_KEPT:]}

    def thin_out(self) -> None:
        """Of the state files among the finder's changes, leave the newest as added and make the rest removed."""
        finder, touched = self._finder, set()
        for path in [*finder.removed, *finder.added]:
            if _number(path) is not None:
                touched.add(home := os.path.dirname(os.path.dirname(path)))
                states = self._states.setdefault(home, {})
                if found := finder.added.pop(path, None):
                    states[path] = found[1]
                else:
                    states.pop(path, None)
        for home in touched:
            states = self._states[home]
            newest = self._chosen[home] = self._newest(home)
            finder.added |= {path: (TRAINER_STATE, states[path]) for path in newest}
            finder.removed |= states.keys() - newest
