"""What a run is known by: a key that lasts as files join it, and the name that its tracker gave it."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping

from aitkenwatch.logs.model.log import printable
from aitkenwatch.logs.runs.grouping import RunFiles

_SHORT_ID_LENGTH = 8
"""Enough of a folder's id to tell apart runs of one name."""


def _marks(files: RunFiles) -> Iterator[object]:
    for run_log in files.logs:
        yield run_log.log if run_log.log.label else run_log.file.live_path


def keyed(runs: list[RunFiles], before: Mapping[str, RunFiles]) -> dict[str, RunFiles]:
    """A run keeps the oldest key that any of its files had. A new run's key is its path. The oldest come first."""
    keys: dict[int, str] = {}
    if before:
        place_of = {mark: place for place, files in enumerate(runs) for mark in _marks(files)}
        for key, files in before.items():
            # If a run has come apart, its key goes with the file that led it.
            heir = next((place_of[mark] for mark in _marks(files) if mark in place_of), None)
            if heir is not None:
                keys.setdefault(heir, key)
    found = {key: runs[place] for place, key in keys.items()}
    for place, files in enumerate(runs):
        if place not in keys:
            key = files.location
            while key in found:
                key += "+"
            found[key] = files
    return found


def titled(titles: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """By key, each name that ends in an id, with the run's title in place of the id."""
    plain = {key: os.path.join(os.path.dirname(name), printable(title)) for key, (name, title) in titles.items()}
    uses = Counter(plain.values())
    return {
        key: name if uses[name] == 1 else f"{name}-{os.path.basename(titles[key][0])[:_SHORT_ID_LENGTH]}"
        for key, name in plain.items()
    }
