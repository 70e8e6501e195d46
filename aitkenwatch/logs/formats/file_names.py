"""What a file's name says beyond its format: that it was rotated or compressed, or holds a job's output."""

import re
from functools import lru_cache

from aitkenwatch.logs.model.names import words

_CACHED_NAMES = 4096
"""Tuned: the runs of a sweep use the same few names."""
_ARCHIVED = re.compile(
    r"""
    (?P<live> .* \. (?: log | txt | out | err | jsonl | csv | tsv ) | log )
    (?: \. (?P<age> \d{1,3} ) | [.-] (?P<date> \d{4} -? \d\d -? \d\d [\d_-]* ) )?
    (?: \.gz )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
"""As Python's `logging` and logrotate name them: `train.log.2`, `train.log.2025-01-31`, `train.log-20250131.gz`."""
_EXTENSIONS = re.compile(r"(?i)(?:\.(?:log|txt|out|err|stdout|stderr|dat|csv|tsv|jsonl?|ndjson))+$")
_BARE_LOG = re.compile(r"(?i)(?:[^.]*[_-])?(?:log|logs|metrics|stdout|stderr|progress|history|loss|losses)")
_GRID_OUTPUT = re.compile(r".+\.[oe]\d{3,}(?:[.-]\d+)?")
"""PBS and Grid Engine write `name.o1234` and `name.e1234`."""
_JOB_OUTPUT = re.compile(r"(?i)slurm.*|nohup.*|.*std(?:out|err).*|.*\.(?:out|err)|error\.(?:txt|log)")
_LOG_WORDS = frozenset(words("log logs metrics history"))
_STREAM_WORD = re.compile(r"(?i)(?<![a-z])(?:(?:std)?(?:out|err)|output|error|[oe](?=\d{3}))(?![a-z])")


def is_compressed(name: str) -> bool:
    return name.lower().endswith(".gz")


def live_name(name: str) -> str:
    """The name that a file had before it was rotated or compressed."""
    if not (name[-1:].isdigit() or is_compressed(name)):
        return name
    found = _ARCHIVED.fullmatch(name)
    return found["live"] if found else name


def rotation_order(name: str) -> tuple[bool, int, str]:
    """Sorts the files of one live name, the oldest first."""
    found = _ARCHIVED.fullmatch(name)
    if found is None or found["live"] == name:
        return True, 0, ""
    return False, -int(found["age"] or 0), found["date"] or ""


@lru_cache(maxsize=_CACHED_NAMES)
def bare_name(name: str) -> str:
    """`a.log`, `a.log.json` and `a.log.1` are all `a`."""
    return _EXTENSIONS.sub("", live_name(name))


def is_text_without_extension(name: str) -> bool:
    return bool(_BARE_LOG.fullmatch(name) or _GRID_OUTPUT.fullmatch(name))


@lru_cache(maxsize=_CACHED_NAMES)
def is_job_output(name: str) -> bool:
    """Whether a scheduler or a shell wrote it, wherever the job was launched."""
    return bool(_JOB_OUTPUT.fullmatch(name) or _GRID_OUTPUT.fullmatch(name))


def is_named_as_a_log(name: str) -> bool:
    """Such a file is no data set, however long it goes without a loss."""
    return not _LOG_WORDS.isdisjoint(words(name)) or is_job_output(name)


@lru_cache(maxsize=_CACHED_NAMES)
def job_name(name: str) -> str:
    """What the names of one job's stdout and stderr have in common."""
    return _STREAM_WORD.sub("", bare_name(name)).strip("._-")
