"""Which files a run was read from, and why each is taken to be its own."""

from enum import Enum
from typing import NamedTuple


class Link(Enum):
    """Each value is the wording."""

    OWN = "the run's own log"
    PLACE = "its name and folder put it with the first"
    NAME = "it lies beside the first under the same or a plain name"
    NUMBERS = "it holds the same values wherever the two overlap, and no other log does"
    RESUME = "it takes up where the one before left off"
    ERROR = "it is the job's output, and ends in an error"
    CONFIG = "it lies with the run's logs"

    @property
    def is_known(self) -> bool:
        """Whether it rests on the logs' contents or their writer's habits, and not on a name alone."""
        return self not in (Link.NAME, Link.ERROR)


class Source(NamedTuple):
    path: str
    holds: str
    """Such as `a table`."""
    link: Link
