"""The README's picture: the real app on the sweep in sample_logs/.

python -m benchmarks.screenshot
"""

import asyncio
import contextlib
import html
import re
import shutil
import tempfile
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from aitkenwatch.alerts.actions import Actions, ActionSettings
from aitkenwatch.monitor import Settings
from aitkenwatch.tui.app import WatchApp
from benchmarks.workloads import record

ROOT = Path(__file__).resolve().parent.parent
SECONDS_PER_STEP = 2.0


def _as_if_running(folder):
    """These small runs took a second each, long ago. Only their clock is changed."""
    for path in folder.rglob("*tfevents*"):
        events = list(LegacyEventFileLoader(str(path)).Load())
        for event in events:
            event.wall_time = time.time() - SECONDS_PER_STEP * (events[-1].step - event.step)
        path.write_bytes(b"".join(map(record, events)))


def _on_the_grid(svg):
    """Place each character by itself, and fetch no font: braille has another width in every font."""

    def spread(span):
        style, x, y, length, text = span.groups()
        characters = html.unescape(text)
        cells = (
            f'<text x="{float(x) + float(length) * at / len(characters):.0f}" y="{y}">{html.escape(character)}</text>'
            for at, character in enumerate(characters)
            if not character.isspace()
        )
        return f'<g class="{style}">{"".join(cells)}</g>'

    svg = re.sub(r'<text class="([^"]+)" x="([^"]+)" y="([^"]+)" textLength="([^"]+)"[^>]*>([^<]*)</text>', spread, svg)
    return re.sub(r"(?s)@font-face \{.*?\}", "", svg).replace("Fira Code", "DejaVu Sans Mono, Menlo, Consolas")


async def picture(path, keys, size):
    app = WatchApp([path], Settings(), Actions(ActionSettings()))
    async with app.run_test(size=size) as pilot:
        await pilot.pause(2)
        await pilot.press(*keys)
        await pilot.pause(1)
        return _on_the_grid(app.export_screenshot(title=f"aitkenwatch {path}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _as_if_running(shutil.copytree(ROOT / "sample_logs/sweep", Path("runs")))
        (ROOT / "docs/screenshot.svg").write_text(asyncio.run(picture("runs/", "jj", (100, 28))))
