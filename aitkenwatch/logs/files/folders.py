"""What is remembered of a folder between listings, and whether it lies in a data set."""

import os
import time
from dataclasses import dataclass, field

from aitkenwatch.logs.files.clutter import (
    BARREN_SIBLINGS,
    FOLDER_COST,
    MOST_MEDIA,
    NO_ENTRIES,
    Entries,
    is_all_media,
    is_named_like_a_run,
)


def stamp_of(status: os.stat_result) -> tuple[int, int, int]:
    # Copying tools put a folder's modification time back, but cannot do that to its change time.
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


@dataclass(eq=False, slots=True)
class Siblings:
    """What the folders in one folder have turned out to hold."""

    parent: str
    barren: set[str] = field(default_factory=set)
    """Those that hold nothing but media."""
    media_count: int = 0
    """What listing those has cost, in files."""
    given_up_at: float = 0.0
    """When that cost passed the limit, if it has."""


@dataclass(eq=False, slots=True)
class Folder:
    path: str
    root: str
    siblings: Siblings | None = None
    """None for a root. A link to its parent would make a cycle, which only the collector could free."""
    linked: bool = False
    """Whether the way to it from its root passes a symbolic link."""
    identity: tuple[int, int] | None = None
    """Its device and inode."""
    stamp: tuple[int, int, int] | None = None
    """Its inode and times when last listed; None when it must be listed again."""
    entries: Entries = NO_ENTRIES
    children: dict[str, "Folder"] = field(default_factory=dict)
    of_children: Siblings | None = None
    queued: bool = False
    removed: bool = False

    @property
    def is_in_data_set(self) -> bool:
        """Whether it is yet to be listed, and the folders beside it have held nothing but media."""
        if self.identity is not None or self.siblings is None or len(self.siblings.barren) < BARREN_SIBLINGS:
            return False
        return not is_named_like_a_run(os.path.basename(self.path))

    @property
    def may_have_changed(self) -> bool:
        try:
            return stamp_of(os.stat(self.path)) != self.stamp
        except OSError:
            return True

    def modified(self) -> float:
        try:
            return os.stat(self.path).st_mtime
        except OSError:
            return 0.0

    def note_if_barren(self, entries: Entries, listed: list[os.DirEntry[str]]) -> None:
        siblings = self.siblings
        if siblings is not None and is_all_media(listed) and not entries and self.path not in siblings.barren:
            siblings.barren.add(self.path)
            siblings.media_count += max(len(listed), FOLDER_COST)
            if siblings.media_count >= MOST_MEDIA and not siblings.given_up_at:
                siblings.given_up_at = time.time()
