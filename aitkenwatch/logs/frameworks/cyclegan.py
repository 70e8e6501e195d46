"""CycleGAN and pix2pix, which print `(epoch: 1, iters: 100, time: 0.5, data: 0.1) D_A: 0.3 G_A: 0.5`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_LOSSES = re.compile(r"(\(epoch: \d++, iters: \d++, time: [^)\n]{1,40}+\))(.*)")
_NAME = re.compile(r"(?<= )(?!loss)(?=\w++: )")


class CycleGan(Framework):
    console_marks = (", iters: ",)

    def plain_console(self, text: str) -> str:
        """Every value after the bracket is a loss, which the model holds under `loss_` and its name."""
        return _LOSSES.sub(lambda found: found[1] + _NAME.sub("loss_", found[2]), text)
