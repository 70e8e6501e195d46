"""The two files by which a job is stopped: the request, and the record that takes its place once it is honoured.

Jobs import this, so it needs the standard library alone.
"""

import json
import os
import stat
import sys
import tempfile
from dataclasses import asdict, dataclass
from typing import Any

REQUEST_NAME = "STOP"
"""What jobs look for unless they are told otherwise."""
RECORD_NAME = "aitkenwatch-stopped.json"
RECORD_VERSION = 1
ASKED = "It was asked to stop."
"""The reason of a request that gives none, as one made with `touch`."""
FILE_MODE = 0o644
"""The job and the watcher may belong to different users, and a temporary file starts out private."""
MOST_BYTES = 1 << 16
"""Chosen: either file holds one sentence and a path."""


@dataclass(frozen=True, kw_only=True)
class Request:
    step: float | None = None
    """On the axis of the log's metric."""
    verdict: str | None = None
    reason: str = ASKED


@dataclass(frozen=True, kw_only=True)
class Record:
    time: float
    """When the job stopped, in seconds since the epoch."""
    step: float | None = None
    epoch: float | None = None
    """How many steps and epochs the job had done, by its own count, which may not be the log's."""
    verdict: str | None = None
    reason: str = ASKED
    saved: str | None = None
    """The checkpoint that it wrote before it stopped."""
    logged_step: float | None = None
    logged_value: float | None = None
    """The log's last point then, with None for NaN. The watcher adds it, to tell this run from the next one there."""


def _write(path: str, content: dict[str, Any]) -> None:
    """Atomically, since the other side may look at any moment."""
    descriptor, draft = tempfile.mkstemp(prefix=".aitkenwatch-", dir=os.path.dirname(path) or os.curdir)
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(json.dumps(content) + "\n")
        os.chmod(draft, FILE_MODE)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)
        raise


def _read(path: str) -> dict[str, Any] | None:
    """None if there is no such file, and empty if it holds no JSON object."""
    try:
        is_plain_file = stat.S_ISREG(os.stat(path).st_mode)
    except OSError:
        return None
    # Opening a named pipe would wait for ever.
    if not is_plain_file:
        return None
    try:
        with open(path, "rb") as file:
            content = json.loads(file.read(MOST_BYTES))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) <= sys.float_info.max else None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def write_request(path: str, request: Request) -> None:
    _write(path, asdict(request))


def read_request(path: str) -> Request | None:
    """Any file of that name is a request, whatever it holds."""
    content = _read(path)
    if content is None:
        return None
    return Request(
        step=_number(content.get("step")),
        verdict=_text(content.get("verdict")),
        reason=_text(content.get("reason")) or ASKED,
    )


def write_record(folder: str, record: Record, name: str = RECORD_NAME) -> None:
    _write(os.path.join(folder, name), {"version": RECORD_VERSION} | asdict(record))


def read_record(folder: str, name: str = RECORD_NAME) -> Record | None:
    """None also for a damaged record, and for one of a later version, whose fields may mean something else."""
    content = _read(os.path.join(folder, name)) or {}
    time = _number(content.get("time"))
    if content.get("version") != RECORD_VERSION or time is None:
        return None
    return Record(
        time=time,
        step=_number(content.get("step")),
        epoch=_number(content.get("epoch")),
        verdict=_text(content.get("verdict")),
        reason=_text(content.get("reason")) or ASKED,
        saved=_text(content.get("saved")),
        logged_step=_number(content.get("logged_step")),
        logged_value=_number(content.get("logged_value")),
    )
