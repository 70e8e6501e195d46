"""Where thousands of small tables lie beside the logs: reads the likely logs first, and the data hardly at all."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterable

from aitkenwatch.logs.files.clutter import CROWD, family_of, is_named_like_a_run
from aitkenwatch.logs.files.discovery import Found
from aitkenwatch.logs.files.log_file import LogFile, open_for_reading
from aitkenwatch.logs.formats import JSON_LINES, TABLE, TEXT
from aitkenwatch.logs.formats.file_names import bare_name
from aitkenwatch.logs.model.names import is_curve, is_generic

_EXAMPLES = 20
"""Tuned: once this many files that open in one way have all been data, the rest that open so are too."""
_OPENING_BYTES = 512
"""Tuned: enough of a first line to tell one header from another."""
_FEWEST_LINES = 2
_KEY = re.compile(rb'"([^"]*)"\s*:')
_NUMERALS = b"0123456789.-+e"
_ROW_OF_NUMBERS = re.compile(rb"[-+.\de\s,;]+")


def _may_be_data(path: str, found: Found) -> bool:
    name = path.rpartition("/")[2]
    is_data_format = found.format in (TABLE, JSON_LINES) or (found.format is TEXT and name.endswith((".txt", ".dat")))
    # The words are looked at last, since few names in a crowd have no number.
    return is_data_format and path != found.root and not (family_of(name) == name and is_generic(bare_name(name)))


def shape_of(path: str) -> bytes | None:
    """How a file opens, without its values. None if that does not yet say what it is."""
    try:
        descriptor = open_for_reading(path)
        try:
            opening = os.read(descriptor, _OPENING_BYTES)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    if opening.count(b"\n") < _FEWEST_LINES and len(opening) < _OPENING_BYTES:
        return None
    line = opening.partition(b"\n")[0]
    if line.startswith(b"{"):
        # A log may open with its config, so the line after it counts too.
        return b",".join(dict.fromkeys(_KEY.findall(opening))) or None
    if _ROW_OF_NUMBERS.fullmatch(line):
        # With no header, only its name can make a table a log.
        return None if is_curve(bare_name(path.rpartition("/")[2])) else line.translate(None, _NUMERALS) + b"0"
    # Jobs that have printed only their banner also open alike.
    return None if path.endswith(".txt") else line


class Crowd:
    """The files that wait until all others have been read, and those that were passed over as data."""

    def __init__(self) -> None:
        self.waiting: dict[str, Found] = {}
        self.passed_over: dict[str, Found] = {}
        self._turns: deque[str] = deque()
        self._found = 0
        """How many of the files found so far may be data."""
        self._data_seen: Counter[bytes] = Counter()
        self._log_shapes: set[bytes] = set()

    def sift(self, new: dict[str, Found]) -> list[str]:
        """Keep back the new files that may be part of a crowd, and return the rest."""
        doubtful = [path for path, found in new.items() if _may_be_data(path, found)]
        self._found += len(doubtful)
        if self._found <= CROWD:
            return list(new)
        families = {path: family_of(path.rpartition("/")[2]) for path in doubtful}
        sizes = Counter(families.values())
        rank = {family: (size > CROWD, not is_named_like_a_run(family), size) for family, size in sizes.items()}
        doubtful.sort(key=lambda path: rank[families[path]], reverse=True)
        self._turns.extendleft(doubtful)
        self.waiting.update({path: new[path] for path in doubtful})
        return [path for path in new if path not in families]

    def take(self) -> tuple[str, Found]:
        while (path := self._turns.popleft()) not in self.waiting:
            continue
        return path, self.waiting.pop(path)

    def is_data(self, shape: bytes | None) -> bool:
        return shape is not None and shape not in self._log_shapes and self._data_seen[shape] >= _EXAMPLES

    def learn(self, shape: bytes | None, file: LogFile, metric: str | None) -> None:
        """Take note of what a file that has now been read turned out to be."""
        if shape is None:
            return
        names = (name for log in file.reader.logs for name, _ in log.series)
        if any(is_curve(name) or name.casefold() == (metric or "").casefold() for name in names):
            self._log_shapes.add(shape)
        else:
            self._data_seen[shape] += 1

    def reconsider(self, changed: Iterable[str]) -> None:
        for path in self.passed_over.keys() & changed:
            self.waiting[path] = self.passed_over.pop(path)
            self._turns.appendleft(path)

    def forget(self, path: str) -> None:
        self.waiting.pop(path, None)
        self.passed_over.pop(path, None)
