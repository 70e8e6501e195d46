"""The gain that is not worth waiting for."""

import math
from dataclasses import dataclass

AUTO_SHARE_OF_VALUE = 0.01
AUTO_SHARE_OF_GAIN = 0.1
AUTO_SHARE_OF_ROOM = 0.25
"""`auto` is the least of the three. The others guard a loss with a large constant part, and a score near its top."""


@dataclass(frozen=True)
class Tolerance:
    """A share of the current value, an absolute amount, or neither, which means `auto`."""

    share: float | None = None
    amount: float | None = None

    @staticmethod
    def parse(given: "str | float | Tolerance") -> "Tolerance":
        if isinstance(given, Tolerance):
            return given
        text = str(given).strip().lower()
        if text == "auto":
            return Tolerance()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            number = math.nan
        if not 0 < number < math.inf:
            raise ValueError(f"tolerance must be auto, a share such as 1%, or a positive amount, not {given!r}")
        return Tolerance(share=number / 100) if text.endswith("%") else Tolerance(amount=number)

    @property
    def auto(self) -> bool:
        return self.share is None and self.amount is None

    def absolute(self, current: float, gained: float, room: float) -> float:
        if self.amount is not None:
            return self.amount
        if self.share is not None:
            return self.share * abs(current)
        return min(AUTO_SHARE_OF_VALUE * abs(current), AUTO_SHARE_OF_GAIN * max(gained, 0.0), AUTO_SHARE_OF_ROOM * room)

    def __str__(self) -> str:
        if self.share is not None:
            return f"{100 * self.share:g}%"
        return "auto" if self.amount is None else f"{self.amount:g}"
