"""What fills the screen in place of a chart: the wait for the first log, and the past alerts."""

import time

from rich.text import Text

from aitkenwatch.alerts.ledger import Event
from aitkenwatch.monitor import State
from aitkenwatch.tui.lines import rule, wrapped
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.rows import verdict_word

MOST_PROBLEMS_WHILE_WAITING = 20
MOST_PROBLEMS = 500
"""Chosen: a screenful, and as many as anyone would scroll through."""
_WAITING = (
    "Waiting for logs in {paths}. TensorBoard events, CSV, JSON lines, console logs, MLflow and W&B files show up "
    "here as soon as they are written."
)


def _event_lines(event: Event, width: int) -> list[Text]:
    status = event.status
    if event.message is not None or status is None:
        words = f"{status.run.name}: {event.message}" if status else event.message or ""
        style = "yellow" if event.kind == "problem" else ""
    elif event.kind == "state" and status.state is not State.CRASHED:
        words = f"{status.run.name} is {status.state}"
        style = "yellow" if status.state is State.SILENT else ""
    else:
        words = f"{status.run.name} {verdict_word(status)}: {status.forecast.reason}"
        style = "red"
    when = time.strftime("%d %b %H:%M:%S", time.localtime(event.time))
    return wrapped(f"{when} {words}", width, style)


def _problem_lines(scene: Scene, width: int, most: int) -> list[Text]:
    return [line for problem in scene.picture.problems[:most] for line in wrapped(problem, width, "yellow")]


def waiting_lines(scene: Scene, width: int) -> list[Text]:
    if scene.picture.snapshot.runs:
        return []
    if scene.picture.snapshot.loading:
        return [Text(), Text(" Looking for logs…")]
    waiting = wrapped(_WAITING.format(paths=", ".join(scene.paths)), width)
    return [Text(), *waiting, Text(), *_problem_lines(scene, width, MOST_PROBLEMS_WHILE_WAITING)]


def alert_lines(scene: Scene, width: int) -> list[Text]:
    alerts = [line for event in reversed(scene.log) for line in _event_lines(event, width)]
    problems = _problem_lines(scene, width, MOST_PROBLEMS)
    return [
        rule("Alerts, newest first", width),
        *(alerts or [Text(" None yet.", "dim")]),
        Text(),
        rule("File problems", width),
        *(problems or [Text(" None.", "dim")]),
    ]
