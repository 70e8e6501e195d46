"""Measurements of speed, cost and accuracy. `make bench` runs those that need no outside data."""
