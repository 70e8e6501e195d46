"""PyTorch Lightning."""

from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.names import words


class Lightning(Framework):
    config_names = ("hparams",)

    def is_epoch_mean(self, name: str) -> bool:
        """A value that is logged both ways becomes `<name>_step` and `<name>_epoch`."""
        return words(name)[-1:] == ("epoch",)
