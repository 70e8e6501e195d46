"""SpeechBrain, which saves a recipe's settings beside its logs."""

from aitkenwatch.logs.frameworks.framework import Framework


class SpeechBrain(Framework):
    config_names = ("hyperparams",)
