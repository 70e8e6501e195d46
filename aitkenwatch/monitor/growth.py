"""Whether a log that grows is being written by a job, or is an old one that is being copied in."""

from typing import NamedTuple

UNIX_TIMES = (1e9, 1e10)
COPY_SECONDS = 86_400.0
"""A file this much newer than its last point is a copy of an old log. A time with no zone may be hours out."""
HELD_BACK_SECONDS = 300.0
"""Derived: TensorBoard's writers hold points back for up to two minutes, and clocks differ a little."""
PROVING_SECONDS = 30.0
"""Chosen: a log that looks like a copy must go on growing for this long. Copying one seldom takes that."""
_FASTEST_CLOCK = 2.0
"""Chosen: a job's own times cannot advance faster than ours, but for the moments at which it flushes."""


class _Sighting(NamedTuple):
    time: float
    logged: float | None
    """The time of the log's last point."""


class Growth:
    def __init__(self) -> None:
        self.is_live = False
        self._was_torn = False
        self._since: _Sighting | None = None
        self._first_growth: float | None = None

    @property
    def may_be_a_copy(self) -> bool:
        return self._first_growth is not None and not self.is_live

    def _outruns_the_clock(self, now: float, logged: float | None) -> bool:
        since = self._since
        if since is None or since.logged is None or logged is None:
            return False
        return logged - since.logged > _FASTEST_CLOCK * (now - since.time) + HELD_BACK_SECONDS

    def observe(self, *, now: float, has_grown: bool, logged: float | None, is_torn: bool) -> None:
        """A copy arrives in blocks that end anywhere, and its times are old or race ahead."""
        self._was_torn |= is_torn
        if self._since is None:
            self._since = _Sighting(now, logged)
        if self.is_live or not has_grown:
            return
        if logged is not None and abs(now - logged) < HELD_BACK_SECONDS:
            self.is_live = True
            return
        is_a_date = logged is not None and UNIX_TIMES[0] < logged < UNIX_TIMES[1]
        is_old = logged is not None and is_a_date and logged < now - COPY_SECONDS
        races = self._outruns_the_clock(now, logged)
        is_in_doubt = is_old or races or self._was_torn or self.may_be_a_copy
        # Any other time may be in milliseconds, and so race for ever.
        if races and is_a_date:
            self._since, self._first_growth = _Sighting(now, logged), now
        self._first_growth = self._first_growth or now
        self.is_live = not is_in_doubt or now - self._first_growth >= PROVING_SECONDS
