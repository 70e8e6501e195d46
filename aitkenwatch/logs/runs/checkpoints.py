"""Finds the checkpoints that a run has saved."""

import os
from collections import Counter
from collections.abc import Callable, Mapping

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.discovery import Finder
from aitkenwatch.logs.files.stamps import stamps_of
from aitkenwatch.logs.frameworks.checkpoint_names import FOLDER_NAMES
from aitkenwatch.logs.model.checkpoints import Checkpoint
from aitkenwatch.logs.runs.configs import EVENT_FOLDERS
from aitkenwatch.logs.runs.grouping import RunFiles


def _home_of(files: RunFiles) -> str:
    """The folder that a run saves its checkpoints in, or just above them."""
    parent, _, name = files.folder.rpartition("/")
    if name in EVENT_FOLDERS:
        return parent or "/"
    return frameworks.checkpoint_home(files.folder) or files.folder


class SavedCheckpoints:
    """The paths of each run's checkpoints, kept up to date. A folder that several runs share is nobody's."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._key_by_home: dict[str, str] = {}
        self._paths: dict[str, list[str]] = {}
        """By key, for the runs that have any."""

    def assign(self, runs: Mapping[str, RunFiles]) -> set[str]:
        """Take a new grouping. This and the next two return the keys of the runs whose checkpoints have changed."""
        homes = {key: _home_of(files) for key, files in runs.items()}
        claims = Counter(homes.values())
        before = self._key_by_home
        self._key_by_home = {
            home: key for key, home in homes.items() if claims[home] == 1 and not runs[key].shares_folder
        }
        lost = self._paths.keys() - self._key_by_home.values()
        for key in lost:
            del self._paths[key]
        return lost | self._look_in({home for home, key in self._key_by_home.items() if before.get(home) != key})

    def note_changes(self, folders: set[str]) -> set[str]:
        """Take the folders in which the finder has seen checkpoints come or go."""
        return self._look_in(self._key_by_home.keys() & {*folders, *map(os.path.dirname, folders)})

    def check_unwatched(self) -> set[str]:
        """The finder does not see the folder of a file that was named by itself."""
        return self._look_in({home for home in self._key_by_home if not self._finder.watches(home)})

    def of(self, key: str, shown: Callable[[str], str]) -> tuple[Checkpoint, ...]:
        if key not in self._paths:
            return ()
        return tuple(
            Checkpoint(
                path=shown(stamp.path),
                modified=stamp.nanoseconds / 1e9,
                saved_at=frameworks.saved_at(stamp.path),
            )
            for stamp in stamps_of(self._paths[key])
        )

    def _look_in(self, homes: set[str]) -> set[str]:
        changed = set()
        for home in homes:
            key = self._key_by_home[home]
            paths = self._paths_in(home)
            if paths != self._paths.pop(key, []):
                changed.add(key)
            if paths:
                self._paths[key] = paths
        return changed

    def _paths_in(self, home: str) -> list[str]:
        paths = []
        for name in self._finder.checkpoints_in(home):
            path = os.path.join(home, name)
            if name in FOLDER_NAMES:
                paths += [f"{path}/{inner}" for inner in self._finder.checkpoints_in(path)]
            elif not name.isdigit():
                # Outside a folder of checkpoints, a folder that is only a number is a seed or a fold.
                paths.append(path)
        return paths
