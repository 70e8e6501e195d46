"""The last line: a notice, or the keys that matter in this view."""

from rich.text import Text

from aitkenwatch.tui.key import Key
from aitkenwatch.tui.keys import KEYS
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.words import plain


def _label(key: Key) -> Text:
    return Text.assemble((f" {key.shown}", "bold cyan"), f" {key.footer} ")


def _fitting_keys(scene: Scene, width: int) -> list[Key]:
    """Where they do not all fit, the last two stay: help and quit. The last label's space may be lost."""
    keys = [key for key in KEYS if scene.view in key.views.split()]
    if scene.table.row and scene.table.row.setting:
        opens = "fold" if scene.table.is_open(scene.table.cursor) else "seeds"
        keys = [key._replace(footer=opens) if key.action == "open" else key for key in keys]
    optional, kept = keys[:-2], keys[-2:]
    while optional and sum(len(_label(key)) for key in optional + kept) > width + 1:
        optional.pop()
    return optional + kept


def footer_lines(scene: Scene, width: int, height: int) -> list[Text]:
    if scene.notice:
        return [Text(f" {plain(scene.notice)}", "bold yellow")]
    return [Text.assemble(*map(_label, _fitting_keys(scene, width)))[:-1]]


def footer_key_at(scene: Scene, width: int, x: int) -> Key | None:
    edge = 0
    for key in _fitting_keys(scene, width):
        edge += len(_label(key))
        if x < edge:
            return key
    return None
