"""CatBoost, which logs to `catboost_info/`."""

from aitkenwatch.logs.frameworks.framework import Framework


class CatBoost(Framework):
    config_names = ("catboost_training",)
