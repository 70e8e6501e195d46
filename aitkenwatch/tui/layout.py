"""How the screen's lines are shared among the panels. The sizes are chosen by eye, with 80x24 as the design."""

from aitkenwatch.tui.heading import sweep_height
from aitkenwatch.tui.notes import REASON_LINES, brief_height, brief_notes, full_notes
from aitkenwatch.tui.scene import Scene

ROOMY_HEIGHT = 20
TALL_HEIGHT = 36
LEAST_CHART_LINES = 6
READABLE_CHART_LINES = 8
"""With its rule and its axis, which take three."""
LEAST_TABLE_LINES = 6
TITLE_AND_FOOTER_LINES = 2
SOME_FACTS_LINES = 5
USUAL_FACTS_LINES = 8
"""A run in a sweep has one more, for its chance."""


def has_brief_notes(scene: Scene, height: int) -> bool:
    return (scene.view == "overview" or scene.is_stacked) and height < TALL_HEIGHT


def _note_lines(scene: Scene, width: int, height: int) -> int:
    status = scene.table.selected
    if status is None or scene.view not in ("overview", "detail"):
        return 0
    if has_brief_notes(scene, height):
        return REASON_LINES if scene.is_stacked else min(brief_height(scene, status, width), height // 3)
    if height < ROOMY_HEIGHT:
        return SOME_FACTS_LINES
    usual = USUAL_FACTS_LINES + (1 if status.place else 0)
    # The detail leaves one more line, for a banner.
    most = height - TITLE_AND_FOOTER_LINES - LEAST_CHART_LINES - 1 if scene.view == "detail" else height // 3
    return max(usual, min(len(full_notes(scene, status, width)), most))


def _table_lines(wanted: int, room: int, height: int) -> int:
    """The table shares the room with the chart, unless that would leave both too small to read."""
    if height < ROOMY_HEIGHT and room - wanted < LEAST_CHART_LINES:
        return room
    chart = READABLE_CHART_LINES if room >= READABLE_CHART_LINES + LEAST_TABLE_LINES else LEAST_CHART_LINES
    return min(wanted, room // 2 + 2, room - chart)


def panel_heights(scene: Scene, width: int, height: int, table_lines: int, asking: bool) -> tuple[dict[str, int], bool]:
    """The lines that each panel of set height gets, and whether the body is shown in what is left."""
    listing = scene.view == "overview" and bool(scene.table.sections)
    heights = {
        "banner": 1 if scene.banners else 0,
        "sweep": sweep_height(scene, width, height) if listing else 0,
        "notes": _note_lines(scene, width, height),
        # A question takes the footer's line.
        "footer": 0 if asking else 1,
    }
    room = height - TITLE_AND_FOOTER_LINES - heights["banner"] - heights["sweep"] - heights["notes"]
    status = scene.table.selected
    is_cramped = height >= ROOMY_HEIGHT and room < table_lines + READABLE_CHART_LINES
    if listing and status and is_cramped and has_brief_notes(scene, height):
        # No line is kept free for a long reason. That takes one from the chart, so the table still keeps still.
        room += 1
        heights["notes"] = min(heights["notes"], len(brief_notes(scene, status, width, heights["notes"])))
    heights["table"] = _table_lines(table_lines, room, height) if listing else 0
    return heights, not listing or room > heights["table"]
