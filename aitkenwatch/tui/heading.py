"""The lines above the table: the title, the banner of a stop, and the news of a sweep."""

import os
from itertools import islice

from rich.text import Text

from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.tui.lines import WIDE_WIDTH, wrapped
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.names import shortened
from aitkenwatch.views.rows import verdict_word
from aitkenwatch.views.summary import stop_message
from aitkenwatch.views.sweeps import influence_sentence, summary_of
from aitkenwatch.views.table.section import Section
from aitkenwatch.views.words import plain

MEASURED_SWEEPS = 8
"""Chosen: the news has the height that the longest of so many sweeps needs, so that a key costs little among many."""
# Sizes in cells, chosen by eye with 80x24 as the design.
SWEEP_NAME_WIDTH = 20
TWO_LINE_NEWS_HEIGHT = 20
LEAST_PATHS_WIDTH = 4
_TITLE_SPACES = 4
"""One before the paths, two after them, and one at the end."""
_NAME = " aitkenwatch "


def _title_parts(scene: Scene, width: int) -> list[str]:
    """What a lone section's rows have in common gives way, from the first, where there is no room."""
    snapshot, table = scene.picture.snapshot, scene.table
    parts = [scene.picture.census]
    if snapshot.loading:
        parts.append(f"reading {snapshot.loading[0]:,}/{snapshot.loading[1]:,} files…")
    if snapshot.problems and snapshot.runs:
        parts.append(f"{plural(len(snapshot.problems), 'problem')} (a)")
    if table.filter:
        parts.append(f"{table.matched:,} match /{plain(table.filter)}")
    constants = table.sections[0].constants if len(table.sections) == 1 and scene.view == "overview" else []
    room = width - len(_NAME) - LEAST_PATHS_WIDTH - _TITLE_SPACES
    if not constants and width >= WIDE_WIDTH and len(parts) == 1:
        tolerance = f"tolerance {scene.settings.tolerance}"
        return [*parts, tolerance] if len(f"{parts[0]} · {tolerance}") <= room else parts
    while len(constants) > 1 and len(" · ".join(constants + parts)) > room:
        # The metric says what the figures are, so it is the last to go.
        constants.remove(next(it for it in constants if it != plain(table.sections[0].shared_metric or "")))
    return constants + parts


def title_lines(scene: Scene, width: int, height: int) -> list[Text]:
    right = " · ".join(_title_parts(scene, width))
    room = max(width - len(_NAME) - len(right) - _TITLE_SPACES, LEAST_PATHS_WIDTH)
    paths = plain(" ".join(scene.paths))
    if len(paths) > room:
        # A folder is known by the end of its path.
        paths = "…" + paths[-(room - 1) :]
    return [Text.assemble((_NAME, "bold"), f" {paths:<{room}}  {right}")]


def banner_lines(scene: Scene, width: int, height: int) -> list[Text]:
    if not scene.banners:
        return []
    key, alerted = next(reversed(scene.banners.items()))
    # A what-if must not reword a real alert.
    now = scene.picture.actual.runs.get(key)
    message = stop_message(now if now and now.should_stop else alerted)
    if now and not now.forecast.stop:
        message = f"(earlier; now {verdict_word(now)}) {message}"
    hint = " d dismiss "
    if len(scene.banners) > 1:
        hint = f" +{len(scene.banners) - 1} more ·{hint}"
    line = Text(f" STOP  {message}")
    line.truncate(width - len(hint), overflow="ellipsis", pad=True)
    return [Text(line.plain + hint, "bold red reverse")]


def name_of(scene: Scene, section: Section) -> str:
    """Without the watched folder, which the title gives."""
    return (
        section.name.removeprefix(os.path.normpath(scene.paths[0]) + os.sep) if len(scene.paths) == 1 else section.name
    )


def _news_of(scene: Scene, section: Section, width: int) -> str:
    """In fewer words, where that saves a line."""
    assert section.sweep is not None
    name = "" if len(scene.table.sections) == 1 else f"{shortened(name_of(scene, section), SWEEP_NAME_WIDTH)}: "
    full, brief = (
        name + summary_of(section.sweep, scene.settings.prune, section.goes_by_names, brief=is_brief)
        for is_brief in (False, True)
    )
    return min(full, brief, key=lambda news: len(wrapped(news, width)))


def _first_sweeps(scene: Scene) -> list[Section]:
    return list(islice((section for section in scene.table.sections if section.sweep), MEASURED_SWEEPS))


def sweep_height(scene: Scene, width: int, height: int) -> int:
    """It does not depend on the cursor, so that the table keeps still as that moves."""
    most = 2 if height >= TWO_LINE_NEWS_HEIGHT else 1
    return min(max((len(wrapped(_news_of(scene, it, width), width)) for it in _first_sweeps(scene)), default=0), most)


def sweep_lines(scene: Scene, width: int, height: int) -> list[Text]:
    """Of the sweep at the cursor or else the first: who leads and, with room, which params matter."""
    section = next((it for it in (scene.table.section, *_first_sweeps(scene)) if it and it.sweep), None)
    if section is None or section.sweep is None:
        return []
    news, influences = _news_of(scene, section, width), influence_sentence(section.sweep)
    for text in (f"{news} {influences}", news):
        if len(lines := wrapped(text, width, "green")) <= height:
            return lines
    return [*lines[: height - 1], Text("".join(line.plain for line in lines[height - 1 :]), "green")]
