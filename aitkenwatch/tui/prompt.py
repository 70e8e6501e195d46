"""The line on which a filter or a what-if is typed. The screen follows each letter."""

import contextlib

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Label

from aitkenwatch.tui.scene import Scene
from aitkenwatch.tui.what_if import about_another_series, changes_for
from aitkenwatch.views.names import shortened
from aitkenwatch.views.words import as_ascii, plain

_SERIES_ROOM = 24
"""Chosen by eye, to leave room for the answer."""
_QUESTIONS = {
    "filter": " Filter (a name, a verdict, lr=0.01): ",
    "target": " Target for {series}: ",
    "tolerance": " Tolerance (auto, 1% or 0.01): ",
    "plan": " Last step: ",
    "deadline": " Deadline (3h or 18:00): ",
}


def _series_in_view(scene: Scene) -> str:
    """Someone who types a target under a table of scores means a score."""
    status, section = scene.table.selected, scene.table.section
    if status is None:
        return ""
    sweep = section.sweep if section and scene.view == "overview" else None
    return sweep.metric if sweep and sweep.metric in status.run.series else status.metric or ""


class Prompt(Horizontal):
    def __init__(self, scene: Scene, question: str) -> None:
        super().__init__(id="prompt")
        self._scene, self._question = scene, question
        self._before = scene.feed.what_ifs
        selected = scene.table.selected
        self._key = selected.key if selected and question != "deadline" else None
        """The run that the answer is about, even if the rows move meanwhile. A deadline is for all of them."""
        self._series = _series_in_view(scene)
        is_about_the_score = question == "target" and selected is not None and self._series != selected.metric
        self._also = about_another_series(self._series, scene.settings) if is_about_the_score else {}

    def compose(self) -> ComposeResult:
        typed = self._scene.table.filter if self._question == "filter" else ""
        answer = Input(typed, id="answer", compact=True, select_on_focus=False)
        answer.cursor_blink = False
        question = _QUESTIONS[self._question].format(series=shortened(plain(self._series), _SERIES_ROOM))
        yield Label(Text(as_ascii(question) if self._scene.ascii_only else question), id="question")
        yield answer

    def _take(self, text: str) -> None:
        if self._question == "filter":
            self._scene.table.filter = text
            self._scene.table.arrange(reorder=False)
        else:
            answer = text.strip()
            changes = {**(self._also if answer else {}), **changes_for(self._question, answer)}
            self._scene.feed.suppose(self._before.with_changes(changes, self._key))

    def cancel(self) -> None:
        if self._question == "filter":
            self._take("")
        else:
            self._scene.feed.suppose(self._before)

    def on_input_changed(self, event: Input.Changed) -> None:
        # Half a number is not yet an error.
        with contextlib.suppress(ValueError):
            self._take(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._take(event.value)
        except ValueError as error:
            self.cancel()
            self._scene.notice = f"Not taken: {error}."
