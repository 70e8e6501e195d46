"""The README's picture: the real app on the demo's sweep, halfway through.

python -m benchmarks.screenshot
"""

import asyncio
import contextlib
import html
import re
import tempfile
from itertools import islice
from pathlib import Path

from aitkenwatch.alerts.actions import Actions, ActionSettings
from aitkenwatch.monitor import Settings
from aitkenwatch.trainer.demo import STAGES, sweep_in
from aitkenwatch.tui.app import WatchApp

ROOT = Path(__file__).resolve().parent.parent
SECONDS_PER_EPOCH = 20


def _as_if_slow(folder):
    """These small runs take a second each. Only their clock is changed."""
    for log in folder.rglob("log.csv"):
        header, *rows = log.read_text().splitlines()
        timed = (f"{row},{SECONDS_PER_EPOCH * epoch}" for epoch, row in enumerate(rows, start=1))
        log.write_text("\n".join((f"{header},elapsed", *timed, "")))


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
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), contextlib.ExitStack() as books:
        for training in sweep_in(Path("runs"), books).values():
            list(islice(training, STAGES // 2))
        _as_if_slow(Path("runs"))
        (ROOT / "docs/screenshot.svg").write_text(asyncio.run(picture("runs/", [], (100, 28))))
