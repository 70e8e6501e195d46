"""The limits on what is read. Each is far above any real log, and bounds the memory that a bad file can take."""

MAX_LINE_BYTES = 16 << 20
MAX_RECORD_BYTES = 64 << 20
"""For a record that has to be decoded. Images and graphs are passed over at any size."""
MAX_JSON_BYTES = 512 << 20
MAX_SERIES = 50_000
"""In one file."""
MAX_NAME_CHARACTERS = 1000
"""A longer name of a series is cut."""
MAX_STEP = 2.0**63
"""Derived: writers keep steps in 64-bit integers, so a larger number is no step, time or plan."""
