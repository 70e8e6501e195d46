"""What the text of one cell means: a number, however it is spelled, or a time."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import repeat
from operator import contains, sub

_MISSING = frozenset(("", "na", "n/a", "none", "null", "-", "--"))
_WRAPPED = re.compile(r"(?:tensor|np\.float\d+|tf\.Tensor)?[(\[]\s*+([^,()\[\]\s]++)(?:\s*+[)\]]$|,\s*+[a-z])")
"""A number as Python prints it inside something else: `tensor(0.5, device=...)`, `np.float32(0.5)`, `[0.5]`."""
_UNIX_EPOCH = datetime(1970, 1, 1)
_DURATION = re.compile(r"(?:(\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d*)?)")
_DATE_AND_TIME = re.compile(r"(.{6,30}?),?[ T_](\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)")
_DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%d %B %Y",
    "%B %d, %Y",
)
"""Not `01/02/2024`, in which either number may be the month."""
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_LOCAL_MARKS = f",/{_SPACES}"
_MARK_BETWEEN_DIGITS = re.compile(rf"[{_LOCAL_MARKS}](?<=\d.)\d")
_GROUPED = re.compile(rf"([-+]?[1-9]\d{{0,2}}([,.{_SPACES}])\d{{3}}(?:\2\d{{3}})*+)(?:(?!\2)[.,](\d+))?")
"""Thousands in groups: the whole part, the mark between its groups, and any decimals after another mark."""
_DECIMAL_COMMA = re.compile(r"[-+]?\d++,\d++(?:[eE][-+]?\d+)?%?")
_DECIMAL_POINT = re.compile(r"[-+]?\d++\.\d++(?:[eE][-+]?\d+)?%?")
PROGRESS = re.compile(r"(\d++)/\d+")
"""A count out of its total, as in `3/99`."""


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def _number_in_odd_text(cell: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
    if wrapped := _WRAPPED.match(text):
        text = wrapped[1]
    if not text:
        return None
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        return None


def number_in(cell: object) -> float | None:
    """The number in a cell, which may be NaN; None for an empty cell or text."""
    if isinstance(cell, str):
        try:
            return float(cell)
        except ValueError:
            return _number_in_odd_text(cell)
    if isinstance(cell, float):
        return float(cell)
    if isinstance(cell, int) and not isinstance(cell, bool) and abs(cell) <= sys.float_info.max:
        return float(cell)
    return None


def _moment_in(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    parts = _DATE_AND_TIME.fullmatch(text)
    day = _iso_date(parts[1]) if parts else None
    if parts is None or day is None:
        return None
    hours, _, rest = parts[2].partition(":")
    with suppress(ValueError):
        return datetime.fromisoformat(f"{day} {hours:0>2}:{rest}")
    return None


@lru_cache
def _iso_date(text: str) -> str | None:
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, date_format).date().isoformat()
    return None


def seconds_in(cell: object) -> float | None:
    """A number, an `H:MM:SS` duration or a date and time, in seconds."""
    if not isinstance(cell, str) or ":" not in cell:
        return number_in(cell)
    text = cell.strip()
    if duration := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = map(float, duration.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    moment = _moment_in(text)
    if moment is None:
        return None
    return moment.timestamp() if moment.tzinfo else (moment - _UNIX_EPOCH).total_seconds()


def iso_seconds_in(cells: Sequence[str]) -> list[float] | None:
    """What `seconds_in` gives, but quickly, if every cell is an ISO date and time, all with a zone or all without."""
    try:
        moments = list(map(datetime.fromisoformat, cells))
        origin = _UNIX_EPOCH.replace(tzinfo=moments[0].tzinfo and UTC)
        seconds = list(map(timedelta.total_seconds, map(sub, moments, repeat(origin))))
    except (ValueError, TypeError):
        return None
    return seconds if all(map(contains, cells, repeat(":"))) else None


def may_be_localised(text: str) -> bool:
    """Looking for each mark is far quicker than the pattern."""
    return any(mark in text for mark in _LOCAL_MARKS) and _MARK_BETWEEN_DIGITS.search(text) is not None


def _shows_decimal(pattern: re.Pattern[str], row: Sequence[str]) -> bool:
    """Whether a row has a number whose mark cannot be one that groups thousands, such as `0,25`."""
    return any(pattern.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in map(str.strip, row))


def _has_the_only_point(row: Sequence[str]) -> bool:
    cells = [cell.strip() for cell in row]
    with_point = [cell for cell in cells if _DECIMAL_POINT.fullmatch(cell)]
    return len(with_point) == 1 and any(map(_DECIMAL_COMMA.fullmatch, cells))


def _groups_thousands(number: re.Match[str], row: Sequence[str], is_count: bool) -> bool:
    """The mark in `1,000` or `1.000` groups thousands where the rest of the row uses the other one for decimals.

    A count is a whole number, so a comma there always groups, and a point does where no other cell has one.
    """
    whole, mark, decimals = number.groups()
    if decimals or whole.count(mark) > 1 or mark in _SPACES:
        return True
    if is_count and (mark == "," or _has_the_only_point(row)):
        return True
    return _shows_decimal(_DECIMAL_POINT if mark == "," else _DECIMAL_COMMA, row)


def unlocalised(cell: str, row: Sequence[str] = (), is_count: bool = False) -> str:
    """Undo a locale's spelling of a number. The cell's row shows which locale it is."""
    text = cell.strip()
    progress = PROGRESS.fullmatch(text) if is_count else None
    if progress:
        return progress[1]
    grouped = _GROUPED.fullmatch(text)
    if grouped and _groups_thousands(grouped, row, is_count):
        whole, mark, decimals = grouped.groups()
        return f"{whole.replace(mark, '')}.{decimals or 0}"
    if _DECIMAL_COMMA.fullmatch(text):
        return text.replace(",", ".")
    return cell
