"""Numbers and names as a person should see them."""

import math
import re

from aitkenwatch.engine import Estimate
from aitkenwatch.logs.params.secrets import masked

NOTHING = "–"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ASCII_PAIRS = (
    "–- ·, ±~ …~ ★* ☆+ ▸> ■# ▲^ ↓v ↑^ →> ←< ✓= ─- │| ┤+ └+ ╰` ┬+ ┊: ┄- ░: ×x ●o ↻R ◆% ▁_ ▂_ ▃. ▄. ▅- ▆- ▇^ █^"
)
_ASCII = {ord(pair[0]): pair[1] for pair in _ASCII_PAIRS.split()}


def plain(text: str) -> str:
    """Text from a log, with anything that a terminal would obey spelled out, and the secrets in its paths masked."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), masked(text))


def as_ascii(text: str) -> str:
    """One ASCII character for each character, so that columns stay aligned."""
    return text.translate(_ASCII).encode("ascii", "replace").decode()


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return NOTHING
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else f"{value}"
    if value and not 1e-3 <= abs(value) < 1e5:
        return re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.{max(digits - 3, 1)}e}")
    magnitude = math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{max(0, min(digits - 1 - magnitude, digits if abs(value) >= 0.01 else digits + 1))}f}"


def count(value: float | None) -> str:
    """A step or a number of stages in at most five characters."""
    if value is None:
        return NOTHING
    if math.isinf(value):
        return "limit"
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= 0.9995 * size and abs(value) >= 10_000:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f}s"
    if minutes < 60:
        return f"{minutes}m"
    if minutes < 600:
        return f"{minutes // 60}h{minutes % 60:02d}"
    return f"{minutes / 60:.0f}h" if minutes < 2880 else f"{minutes / 1440:.0f}d"


def _margin(estimate: Estimate) -> float:
    """The wider side of the interval, or 0 where no digit would show it."""
    margin = max(estimate.high - estimate.value, estimate.value - estimate.low)
    return margin if margin > 5e-5 * abs(estimate.value) else 0.0


def _meaningful_digits(value: float, margin: float) -> int:
    return min(max(math.floor(math.log10(max(abs(value), margin))) - math.floor(math.log10(margin)) + 2, 2), 4)


def interval(estimate: Estimate | None) -> str:
    """A value with its 90% interval, to the digits that the interval leaves meaningful."""
    if estimate is None:
        return NOTHING
    if not (margin := _margin(estimate)):
        return number(estimate.value)
    digits = _meaningful_digits(estimate.value, margin)
    return f"{number(estimate.value, digits)} ({number(estimate.low, digits)} to {number(estimate.high, digits)})"


def plus_or_minus(estimate: Estimate) -> str:
    """The same in less room. The margin is that of the wider side, so it never claims more than the interval does."""
    if not (margin := _margin(estimate)):
        return number(estimate.value)
    value = number(estimate.value, _meaningful_digits(estimate.value, margin))
    decimals = len(value.partition(".")[2])
    is_on_its_scale = "e" not in value and 10**-decimals <= margin < max(abs(estimate.value), 1)
    return f"{value:<5} ±{f'{margin:.{decimals}f}' if is_on_its_scale else number(margin, 1)}"
