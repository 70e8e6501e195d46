"""The papers' training problems. `docs/trainer.md` gives their conventions and credits the data."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aitkenwatch.aitken.family import Floats

DATA = Path(__file__).with_name("data")
_GLYPHS = """
    0E11111F111111 1E11111E11111E 0E11101010110E 1E11111111111E 1F10101E10101F 1F10101E101010
    0E11101711110F 1111111F111111 0E04040404040E 0702020202120C 11121418141211 1010101010101F
    111B1515111111 11111915131111 0E11111111110E 1E11111E101010 0E11111115120D 1E11111E141211
    0F10100E01011E 1F040404040404 1111111111110E 11111111110A04 1111111515150A 11110A040A1111
    11110A04040404 1F01020408101F 0E11131519110E 040C040404040E 0E11010204081F 1F02040201110E
    02060A121F0202 1F101E0101110E 0608101E11110E 1F010204080808 0E11110E11110E 0E11110F01020C
"""
"""A to Z and 0 to 9: seven rows of five dots each."""
_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


@dataclass(frozen=True)
class Problem:
    inputs: Floats
    targets: Floats
    hidden: int
    regression: bool = False
    """The hybrid paper's conventions: logistic hidden units, linear outputs and the mean squared error.
    Otherwise the Aitken paper's: tanh(z/2) hidden units, logistic outputs and the sum of squared errors."""


def scaled(values: Floats, low: float, high: float) -> Floats:
    span = np.ptp(values, axis=0)
    result: Floats = low + (high - low) * (values - values.min(axis=0)) / np.where(span > 0, span, 1.0)
    return result


def series_problem(series: Floats, lags: int, hidden: int) -> Problem:
    """Each value is predicted from the `lags` before it."""
    windows = sliding_window_view(scaled(series, low=0.1, high=0.9), lags + 1)
    return Problem(windows[:, :-1].copy(), windows[:, -1:].copy(), hidden, regression=True)


def alphanumeric() -> Problem:
    rows = np.frombuffer(bytes.fromhex(_GLYPHS), np.uint8)
    dots = np.unpackbits(rows[:, None], axis=1)[:, 3:].reshape(36, 35).astype(np.float64)
    return Problem(inputs=dots, targets=dots, hidden=12)


def car() -> Problem:
    """The UCI file lists every combination of attributes, with the two prices falling and the rest rising."""
    prices, four, three = np.linspace(1, 0, 4), np.linspace(0, 1, 4), np.linspace(0, 1, 3)
    labels = np.array([int(digit) for digit in "".join((DATA / "car_labels.txt").read_text().split())])
    inputs = np.array(list(product(prices, prices, four, three, three, three)))
    return Problem(inputs, np.column_stack((labels // 2, labels % 2)).astype(np.float64), hidden=15)


def xor() -> Problem:
    return Problem(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]]), hidden=4)


def tic_tac_toe() -> Problem:
    """Every board on which a game can end, and whether x, who moves first, has won."""
    boards = np.array(list(product((-1.0, 0.0, 1.0), repeat=9)))
    sums, lead = boards[:, _LINES].sum(axis=2), boards.sum(axis=1)
    x_won, o_won = (sums == 3).any(axis=1), (sums == -3).any(axis=1)
    full = boards.all(axis=1)
    x_ended_it = (lead == 1) & ~o_won & (x_won | full)
    o_ended_it = (lead == 0) & o_won & ~x_won
    ended = x_ended_it | o_ended_it
    return Problem(boards[ended], x_won[ended, None].astype(np.float64), hidden=8)


def thyroid() -> Problem:
    _, *rows = csv.reader((DATA / "thyroid.csv").read_text().splitlines())
    targets = np.array([[row[0] == name for name in ("Normal", "Hyper", "Hypo")] for row in rows], np.float64)
    return Problem(scaled(np.array([row[1:] for row in rows], np.float64), low=-1, high=1), targets, hidden=5)


def mackey_glass() -> Problem:
    """Delay 17, by Runge-Kutta steps of 0.1; the first 500 time units are dropped and samples are 6 apart."""
    step = 0.1
    # These three are in steps.
    delay = 170
    dropped = 5000
    apart = 60
    samples = 2005

    def slope(now: float, delayed: float) -> float:
        return 0.2 * delayed / (1 + delayed**10) - 0.1 * now

    x = [1.2] * (delay + 1)
    for _ in range(dropped + apart * samples):
        now, before, after = x[-1], x[-1 - delay], x[-delay]
        k1 = slope(now, before)
        k2 = slope(now + step / 2 * k1, (before + after) / 2)
        k3 = slope(now + step / 2 * k2, (before + after) / 2)
        x.append(now + step / 6 * (k1 + 2 * k2 + 2 * k3 + slope(now + step * k3, after)))
    return series_problem(np.array(x[delay + dropped :: apart][:samples]), lags=5, hidden=7)


BUILT_IN: dict[str, Callable[[], Problem]] = {
    "alphanumeric": alphanumeric,
    "car": car,
    "xor": xor,
    "tic-tac-toe": tic_tac_toe,
    "thyroid": thyroid,
    "mackey-glass": mackey_glass,
}
