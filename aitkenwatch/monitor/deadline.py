"""When time runs out, and where a run will be by then."""

import math
import re
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, NamedTuple

from aitkenwatch.engine import Estimate

if TYPE_CHECKING:
    from aitkenwatch.monitor.status import RunStatus

_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"\d+(?:\.\d+)?"
_LENGTH = "(?i)" + "".join(rf"(?:(?P<{unit}>{_AMOUNT}) ?{unit} ?)?" for unit in _SECONDS_IN)
_SLURM_LENGTH = r"(?P<d>\d{1,3})-(?P<h>[01]?\d|2[0-3])(?::(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d))?)?"
_CLOCK = r"(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d))?"
_DATE = r"\d{4}-\d\d-\d\d"
_UNIX_TIME = r"\d{10}"
"""Left uncompiled, so that only those who give a deadline pay for them."""
_HOURS_IN_A_DAY = 24
FURTHEST_DAYS = 3650
"""Chosen: anything later is a slip of the keyboard."""
_FORMS = "a length such as 24h, 1h30m or 1-12:00:00, a time such as 18:00, or a date and time such as 2030-01-31T18:00"


class AtDeadline(NamedTuple):
    time: float
    """In seconds since the epoch."""
    step: float | None = None
    """Where the run will be, which is at most its plan."""
    value: Estimate | None = None
    target_chance: float | None = None
    """That the target has been met by then."""
    seconds_over: float | None = None
    """How long after the deadline the plan will end; negative for time to spare."""
    problem: str | None = None
    """Why there is no step, as a clause."""

    @property
    def fits(self) -> bool | None:
        return None if self.seconds_over is None else self.seconds_over <= 0


def _seconds(found: re.Match[str]) -> float:
    return sum(float(amount) * _SECONDS_IN[unit] for unit, amount in found.groupdict().items() if amount)


def _by_the_clock(found: re.Match[str], now: float) -> float:
    """Slurm writes 12:00:00 for twelve hours and 5:30 for five and a half minutes, so only 05:30 is a time of day."""
    hours, minutes = int(found["h"]), int(found["m"])
    if hours >= _HOURS_IN_A_DAY and found["s"]:
        return now + _seconds(found)
    if found["s"] or len(found["h"]) != 2 or hours >= _HOURS_IN_A_DAY:
        length = f"{hours}h{minutes:02d}m" + (f"{found['s']}s" if int(found["s"] or 0) else "")
        if not found["s"]:
            length += f" or {hours}m{minutes:02d}s"
        of_day = f", or {hours:02d}:{minutes:02d} for a time of day" if hours < _HOURS_IN_A_DAY else ""
        raise ValueError(f"{found[0]!r} is ambiguous: write {length} for a length{of_day}")
    today = datetime.combine(date.fromtimestamp(now), time(hours, minutes))
    return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()


def _moment(text: str, now: float) -> float:
    if text and (found := re.fullmatch(_LENGTH, text) or re.fullmatch(_SLURM_LENGTH, text)):
        return now + _seconds(found)
    if found := re.fullmatch(_CLOCK, text):
        return _by_the_clock(found, now)
    if re.fullmatch(_UNIX_TIME, text):
        return float(text)
    if re.fullmatch(_AMOUNT, text):
        raise ValueError(f"{text!r} is ambiguous: give it a unit, as in {text}h or {text}m")
    if re.fullmatch(_DATE, text):
        raise ValueError(f"{text!r} is ambiguous: give it a time, as in {text}T18:00")
    if not re.match(_DATE, text):
        raise ValueError(f"must be {_FORMS}, not {text!r}")
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r} is no date and time: {error}") from None


def parse_deadline(text: str, now: float) -> float:
    """In seconds since the epoch. A length counts from now, and a time with no zone is local."""
    moment = _moment(text.strip(), now)
    if moment <= now:
        raise ValueError(f"{text!r} is not in the future")
    if moment > now + FURTHEST_DAYS * _SECONDS_IN["d"]:
        raise ValueError(f"{text!r} is more than {FURTHEST_DAYS:,} days away, which is the limit")
    return moment


def _why_no_pace(status: "RunStatus") -> str | None:
    if status.state == "silent":
        return "it has gone silent, so its pace is unknown"
    if not status.seconds_per_step:
        return "its pace is unknown, as its log has no times and it has not been seen to grow"
    return None


def at_deadline(status: "RunStatus", deadline: float, now: float) -> AtDeadline | None:
    """None for a run that is over or has nothing to judge."""
    curves, pace = status.curves, status.seconds_per_step
    if curves is None or status.state.over or not status.points:
        return None
    if (problem := _why_no_pace(status)) or not pace:
        return AtDeadline(time=deadline, problem=problem)
    # The steps since the last point was written are done, though not logged.
    seconds_left = deadline - min(status.run.modified, now)
    if seconds_left < 0:
        return AtDeadline(time=deadline, problem="it has passed")
    step = curves.step + math.floor(seconds_left / pace)
    seconds_over = None
    if curves.total_steps is not None and curves.total_steps > curves.step:
        seconds_over = (curves.total_steps - curves.step) * pace - seconds_left
        step = curves.total_steps if seconds_over <= 0 else step
    return AtDeadline(
        time=deadline,
        step=step,
        value=status.forecast.at(step),
        target_chance=status.forecast.chance_of_target_by(step),
        seconds_over=seconds_over,
    )
