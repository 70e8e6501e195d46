"""How the screen's lines are shared among the panels. The sizes are chosen by eye, with 80x24 as the design."""

from aitkenwatch.tui.scene import REASON_ONLY_LINES, Scene

ROOMY_HEIGHT = 20
TALL_HEIGHT = 36
LEAST_CHART_LINES = 6
TITLE_AND_FOOTER_LINES = 2
SOME_FACTS_LINES = 5
ALL_FACTS_LINES = 8
"""A run in a sweep has one more, for its chance."""


def _note_lines(scene: Scene, height: int) -> int:
    if not scene.table.rows:
        return 0
    selected = scene.table.selected
    all_facts = ALL_FACTS_LINES + (1 if selected and selected.place else 0)
    if scene.view == "overview":
        return all_facts if height >= TALL_HEIGHT else REASON_ONLY_LINES
    if scene.view == "detail":
        return all_facts if height >= ROOMY_HEIGHT else SOME_FACTS_LINES
    return 0


def _table_lines(runs: int, room: int, height: int) -> int:
    """The table shares the room with the chart, unless that would leave both too small to read."""
    wanted = runs + 1
    chart_fits = height >= ROOMY_HEIGHT or room - wanted >= LEAST_CHART_LINES
    return min(wanted, room // 2 + 1) if chart_fits else room


def panel_heights(scene: Scene, height: int, asking: bool) -> tuple[dict[str, int], bool]:
    """The lines that each panel of set height gets, and whether the body is shown in what is left."""
    runs = len(scene.picture.snapshot.runs)
    listing = scene.view == "overview" and runs > 0
    heights = {
        "banner": 1 if scene.banners else 0,
        "sweep": 1 if listing and scene.picture.snapshot.sweeps else 0,
        "notes": _note_lines(scene, height),
        # A question takes the footer's line.
        "footer": 0 if asking else 1,
    }
    room = height - TITLE_AND_FOOTER_LINES - heights["banner"] - heights["sweep"] - heights["notes"]
    heights["table"] = _table_lines(runs, room, height) if listing else 0
    return heights, not listing or room > heights["table"]
