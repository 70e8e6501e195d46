"""How often a job pauses to look for a reason to stop. Between looks, a step costs it a count or a clock reading."""

import time

SECONDS_ALONE = 0.05
SECONDS_TOGETHER = 1.0
"""Chosen: the least time between looks. Ranks must wait for each other, and for their devices, at each."""
SHARE_OF_TIME = 0.001
MOST_SECONDS = 10.0
"""Chosen: on a slow file server, looks are spread out so as to take this share, but never further apart than this."""
MOST_CALLS = 1000
"""Chosen: bounds the wait for the next look if the steps become much slower."""


def seconds_between_looks(together: bool, cost_seconds: float) -> float:
    least = SECONDS_TOGETHER if together else SECONDS_ALONE
    return min(max(least, cost_seconds / SHARE_OF_TIME), MOST_SECONDS)


class Countdown:
    """Ranks have clocks of their own, so they count calls, and the first tells the others how many to count."""

    def __init__(self) -> None:
        self._calls = 1
        self._left = 1
        self._began = time.monotonic()

    def tick(self) -> bool:
        self._left -= 1
        return self._left <= 0

    def calls_in(self, seconds: float) -> int:
        """At the pace since the last look. It at most doubles, because a few quick calls prove little."""
        elapsed = time.monotonic() - self._began
        at_this_pace = int(self._calls * seconds / elapsed) if elapsed > 0 else MOST_CALLS
        return max(1, min(at_this_pace, 2 * self._calls, MOST_CALLS))

    def restart(self, calls: int) -> None:
        self._calls = self._left = calls
        self._began = time.monotonic()
