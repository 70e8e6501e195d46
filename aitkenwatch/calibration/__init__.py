"""Rebuilds the engine's fitted parameters: `python -m aitkenwatch.calibration --help`."""
