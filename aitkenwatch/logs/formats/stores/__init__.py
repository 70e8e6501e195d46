"""Trackers' SQLite databases. `database` opens one, and its tables say which `Store` reads it."""

from aitkenwatch.logs.formats.stores.database import Database

__all__ = ["Database"]
