"""The last line: a notice, or the keys that matter in this view."""

from rich.text import Text

from aitkenwatch.tui.key import Key
from aitkenwatch.tui.keys import KEYS
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.words import plain

_OFFERED = {
    "overview": {
        "enter": "open",
        "w": "why",
        "b": "baseline",
        "D": "deadline",
        "m": "metric",
        "c": "columns",
        "/": "filter",
        "t": "target",
        "a": "alerts",
    },
    "detail": {
        "esc": "back",
        "w": "why",
        "t": "target",
        "D": "deadline",
        "V": "stack",
        "m": "metric",
        "p": "plan",
        "o": "tolerance",
        "l": "log",
    },
    "trust": {"↓ j": "scroll", "esc": "back", "i": "diagnostics"},
    "alerts": {"↓ j": "scroll", "esc": "back"},
}
"""By view, each key as it is shown, with its word. The day's questions come first, since the last give way."""
_ALWAYS_OFFERED = {"?": "help", "q": "quit"}


def _label(shown: str, word: str) -> Text:
    return Text.assemble((f" {shown}", "bold cyan"), f" {word} ")


def _fitting_labels(scene: Scene, width: int) -> dict[str, Text]:
    """By the key as it is shown. The last label's space may be lost."""
    table, offered = scene.table, dict(_OFFERED[scene.view])
    if "enter" in offered and table.row and table.row.setting:
        offered["enter"] = "fold" if table.is_open(table.cursor) else "seeds"
    labels = {shown: _label(shown, word) for shown, word in (offered | _ALWAYS_OFFERED).items()}
    while offered and sum(map(len, labels.values())) > width + 1:
        del labels[offered.popitem()[0]]
    return labels


def footer_lines(scene: Scene, width: int, height: int) -> list[Text]:
    if scene.notice:
        return [Text(f" {plain(scene.notice)}", "bold yellow")]
    return [Text.assemble(*_fitting_labels(scene, width).values())[:-1]]


def footer_key_at(scene: Scene, width: int, x: int) -> Key | None:
    edge = 0
    for shown, label in _fitting_labels(scene, width).items():
        edge += len(label)
        if x < edge:
            return next(key for key in KEYS if key.shown == shown)
    return None
