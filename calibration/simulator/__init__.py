"""Made-up training runs with the habits of real ones. Every range and chance in this package is tuned by eye.

Two generators make a run: `rng` draws its recipe, and `luck` its noise. Runs that share a recipe are like seeds of
one experiment.
"""

import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.curves.run_curves import RunCurves
from calibration.draws import happens, log_uniform
from calibration.simulator.course import draw_course
from calibration.simulator.losses import draw_held_out, training_loss, validation_loss
from calibration.simulator.scores import reward, share_score


def simulate(rng: Generator, luck: Generator | None = None) -> RunCurves:
    """A complete run. Its metric is the series that a user would see in its row."""
    luck = luck or rng
    course = draw_course(rng)
    schedule = course.schedule if course.schedule in ("step", "wsd") and happens(rng, 0.3) else None
    train = training_loss(rng, luck, course)
    if happens(rng, 0.3):
        return RunCurves(train, schedule=schedule)

    points = len(course.step)
    every = max(1, points // int(log_uniform(rng, 20, 400)))
    course = course.at(np.arange((points - 1) % every, points, every))
    held_out = draw_held_out(rng, luck, course)
    validation = validation_loss(rng, course, held_out)
    if happens(rng, 0.25):
        return RunCurves(validation, others=(train,), schedule=schedule)
    if happens(rng, 0.12):
        others = (train,) if happens(rng, 0.3) else ()
        return RunCurves(reward(rng, luck, course, held_out), others=others, schedule=schedule)
    return RunCurves(validation, others=(train, share_score(rng, luck, course, held_out)), schedule=schedule)
