"""BasicSR, whose losses are named like `l_pix` and `l_g_gan`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_LOSSES = re.compile(r"time \(data\): .*")


class BasicSr(Framework):
    console_marks = ("time (data): ",)

    def plain_console(self, text: str) -> str:
        return _LOSSES.sub(lambda found: found[0].replace(" l_", " loss_"), text)
