"""Chooses what is worth reading beside a watched run. Nobody asked for it, so it must cost little."""

import os
from bisect import bisect_left
from dataclasses import replace

from aitkenwatch.logs import ReadOptions, Workspace, find_logs, format_of

MOST_BYTES = 64 << 20
_MOST_ENTRIES = 32
_MOST_FOLDERS = 32
"""More than one run would have."""
_DEPTH = 2


def _entries_beside(root: str) -> list[str]:
    """Nearest in name first: a sweep's similar runs have similar names."""
    parent = os.path.dirname(root)
    try:
        with os.scandir(parent) as entries:
            paths = sorted(
                it.path for it in entries if it.name[0] != "." and (it.is_dir() or format_of(parent, it.name))
            )
    except OSError:
        return []
    own = bisect_left(paths, root)
    return [paths[at] for at in sorted(range(len(paths)), key=lambda at: abs(at - own))[: _MOST_ENTRIES + 1]]


def workspace_beside(root: str, watched: set[str], options: ReadOptions) -> Workspace:
    """The entries beside a run that log in its format, as many as fit the budget."""
    options = replace(options, depth=_DEPTH)
    formats, chosen, room = set(find_logs(root, options, _MOST_FOLDERS).values()), [], MOST_BYTES
    for path in _entries_beside(root):
        logs = {} if path in watched else find_logs(path, options, _MOST_FOLDERS)
        try:
            size = sum(map(os.path.getsize, logs))
        except OSError:
            continue
        if size <= room and formats.intersection(logs.values()):
            chosen.append(path)
            room -= size
    return Workspace(chosen, options, once=True)
