"""Where a run was read from. It decides whom a stop would reach."""

from typing import NamedTuple


class View(NamedTuple):
    """What is being watched. Like the others here, its paths are absolute."""

    roots: tuple[str, ...] = ()
    has_exclusions: bool = False


class Origin(NamedTuple):
    view: View = View()
    logs: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Where it logs now, but for console output, which lands wherever the job was launched."""
    label: str = ""
    """Its name in a file that holds many runs."""
    is_named_by_folder: bool = False
    """Whether its log is called what any run's would be, like `metrics.csv`, so that the folder is the run's."""
    first_seen: float = 0.0
    """The time that its logs had when they were first seen, which is the nearest we can come to when it began."""
    is_torn: bool = False
    """Whether a log ends within a record, as one does that is being copied or is written in blocks."""
    backed_share: float = 1.0
    """How much of the run the logs in its own folder hold. A log from elsewhere may be a twin's, with the same seed."""
