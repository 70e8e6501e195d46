"""The screen that says why a forecast deserves trust."""

import math

from rich.text import Text
from textual.dom import DOMNode

from aitkenwatch.monitor import RunStatus
from aitkenwatch.tui.key import Key
from aitkenwatch.tui.lines import WIDE_WIDTH, rule, wrapped
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.chart import ChartView, draw
from aitkenwatch.views.trust import estimator_table, track_record_sentence, trust_charts
from aitkenwatch.views.words import plain

LEAST_TRUST_CHART_HEIGHT = 7
WHY_KEYS = (Key("w", "w", "show('trust')", "Why trust this forecast?", "why", "overview detail"),)


class WhyPanel(DOMNode):
    """A node only so that Textual runs its actions, which keys name as `why.NAME`."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self._scene = scene

    def note_lines(self, status: RunStatus, width: int) -> list[Text]:
        """What the notes under the chart end with."""
        key, record = self._scene.picture.track_record or ("", None)
        return wrapped(track_record_sentence(status, record), width, "dim") if key == status.key else []

    def lines(self, status: RunStatus, width: int, height: int) -> list[Text]:
        lines = [rule(f"{plain(status.run.name)} · why trust this forecast?", width)]
        key, record = self._scene.picture.track_record or ("", None)
        if key != status.key:
            return [*lines, Text(" Replaying the run…", "dim")]
        if record is None:
            return [*lines, Text(" There is no forecast to examine.", "dim")]
        lines += wrapped(track_record_sentence(status, record), width)
        lines += [Text.assemble(" ", line) for line in estimator_table(record, width - 1)]
        charts = list(trust_charts(status, record).items())
        view = ChartView(ascii_only=self._scene.ascii_only)
        across = 2 if width >= WIDE_WIDTH else 1
        down = max(math.ceil(len(charts) / across), 1)
        block_width = width // across
        block_height = max((height - len(lines)) // down, LEAST_TRUST_CHART_HEIGHT)
        for start in range(0, len(charts), across):
            blocks = [
                [rule(title, block_width - 1), *draw(chart, view, block_width - 1, block_height - 1)]
                for title, chart in charts[start : start + across]
            ]
            for row in range(block_height):
                cells = [block[row] if row < len(block) else Text() for block in blocks]
                for cell in cells:
                    cell.truncate(block_width, pad=True)
                lines.append(Text.assemble(*cells))
        return lines
