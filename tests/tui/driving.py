"""Drives the real app."""

import asyncio
from contextlib import asynccontextmanager

from aitkenwatch.alerts.actions import Actions, ActionSettings
from aitkenwatch.monitor import Settings
from aitkenwatch.tui.app import WatchApp


def screen(app):
    return "\n".join(panel.text for panel in app.panels.values() if panel.display)


async def showing(app, text, shown=True):
    for _ in range(3000):
        if (text in screen(app)) == shown:
            return
        await asyncio.sleep(0.02)
    raise AssertionError(screen(app))


@asynccontextmanager
async def running(path, first, size=(80, 24), ascii_only=False, settings=None, **actions):
    """`settings` are those of the command line, by name."""
    given = Settings(poll_seconds=0.1, **({"total_steps": 1500} if settings is None else settings))
    app = WatchApp([str(path)], given, Actions(ActionSettings(**actions)), ascii_only)
    async with app.run_test(size=size) as pilot:
        await showing(app, first)
        await showing(app, "reading", False)
        await pilot.pause()
        yield app, pilot
