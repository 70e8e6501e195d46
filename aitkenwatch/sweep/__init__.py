"""Compares runs that compete. It is pure: it reads no file and no clock."""

from aitkenwatch.sweep.race import Placing, Standing, Trial, race

__all__ = ["Placing", "Standing", "Trial", "race"]
