"""Keeps runs current, forecasts those that changed, and publishes frozen snapshots."""

from aitkenwatch.monitor.place import Mark, Place, Sweep
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus, Snapshot, State
from aitkenwatch.monitor.tracker import Tracker, snapshot_of

__all__ = ["Mark", "Place", "RunStatus", "Settings", "Snapshot", "State", "Sweep", "Tracker", "snapshot_of"]
