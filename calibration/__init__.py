"""Rebuilds the engine's fitted parameters: `python -m calibration --help`."""
