"""What the text of one cell means: a number, however it is spelled, or a time."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

_MISSING = frozenset(("", "na", "n/a", "none", "null", "-", "--"))
_WRAPPED = re.compile(r"(?:tensor|np\.float\d+|tf\.Tensor)?[(\[]\s*+([^,()\[\]\s]++)(?:\s*+[)\]]$|,\s*+[a-z])")
_EPOCH = datetime(1970, 1, 1)
_DURATION = re.compile(r"(?:(\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d*)?)")
_DATE_AND_TIME = re.compile(r"(.{6,30}?),?[ T_](\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)")
_DATE_FORMATS = ("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y")
"""Not `01/02/2024`, in which either number may be the month."""
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
MAY_BE_LOCALISED = re.compile(rf"[,/{_SPACES}](?<=\d.)\d")
_GROUPED = re.compile(rf"([-+]?[1-9]\d{{0,2}}([,.{_SPACES}])\d{{3}}(?:\2\d{{3}})*+)(?:(?!\2)[.,](\d+))?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d++,\d++(?:[eE][-+]?\d+)?%?")
_DECIMAL_POINT = re.compile(r"[-+]?\d++\.\d++(?:[eE][-+]?\d+)?%?")
_PROGRESS = re.compile(r"(\d++)/\d+")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def number_in(cell: object) -> float | None:
    """The number in a cell, which may be NaN; None for an empty cell or text."""
    if isinstance(cell, str):
        try:
            return float(cell)
        except ValueError:
            text = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
        if wrapped := _WRAPPED.match(text):
            text = wrapped[1]
        try:
            return float(text.removesuffix("%")) if text else None
        except ValueError:
            return None
    if isinstance(cell, float) or (isinstance(cell, int) and not isinstance(cell, bool) and abs(cell) < 1e308):
        return float(cell)
    return None


def _moment_in(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        parts = _DATE_AND_TIME.fullmatch(text)
    if parts and (day := _iso_date(parts[1])):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{day} {'0' * (parts[2][1] == ':')}{parts[2]}")
    return None


@lru_cache(maxsize=1024)
def _iso_date(text: str) -> str | None:
    for date_format in ("%Y-%m-%d", *_DATE_FORMATS):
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
        return 86400 * days + 3600 * hours + 60 * minutes + seconds
    if (moment := _moment_in(text)) is None:
        return None
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


def _shows_decimal(pattern: re.Pattern[str], row: Sequence[str]) -> bool:
    """Whether a row has a number whose mark cannot be one that groups thousands, such as `0,25`."""
    return any(pattern.fullmatch(text := cell.strip()) and not _GROUPED.fullmatch(text) for cell in row)


def _has_the_only_point(row: Sequence[str]) -> bool:
    cells = [cell.strip() for cell in row]
    return any(map(_DECIMAL_COMMA.fullmatch, cells)) and sum(bool(_DECIMAL_POINT.fullmatch(it)) for it in cells) == 1


def unlocalised(cell: str, row: Sequence[str] = (), counts: bool = False) -> str:
    """Undo a locale's spelling.

    The mark in `1,000` or `1.000` groups thousands where the rest of the row uses the other one for decimals.
    A step is a whole number, so a comma there always groups, and a point does where no other cell has one.
    """
    text = cell.strip()
    if counts and (progress := _PROGRESS.fullmatch(text)):
        return progress[1]
    if grouped := _GROUPED.fullmatch(text):
        whole, mark, decimals = grouped.groups()
        groups = bool(decimals) or whole.count(mark) > 1 or mark in _SPACES
        groups |= counts and (mark == "," or _has_the_only_point(row))
        if groups or _shows_decimal(_DECIMAL_POINT if mark == "," else _DECIMAL_COMMA, row):
            return f"{whole.replace(mark, '')}.{decimals or 0}"
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else cell
