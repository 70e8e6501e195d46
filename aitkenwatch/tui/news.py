"""What each event does to the scene: an entry in the log, a banner or a notice."""

from aitkenwatch.alerts.ledger import Event
from aitkenwatch.engine import Verdict
from aitkenwatch.monitor import State
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.summary import stop_message


def take_event(scene: Scene, event: Event) -> str | None:
    """Returns what, if anything, to ring the bell for."""
    status = event.status
    if status is None:
        return None
    is_action = event.kind == "action"
    is_stop = status.should_stop and event.kind in ("found", "verdict")
    befell_live_run = status.grew and event.kind in ("state", "problem")
    action_failed = event.kind == "problem" and event.message not in [str(it) for it in status.problems]
    if is_stop or is_action or action_failed or befell_live_run:
        scene.log.append(event)
    if status.state is State.STOPPED:
        # It has done what the banner asked.
        scene.banners.pop(status.key, None)
    if status.key in scene.feed.muted:
        return None
    if is_stop:
        # Removed first, so that it becomes the newest.
        scene.banners.pop(status.key, None)
        scene.banners[status.key] = status
        return stop_message(status)
    if is_action or action_failed:
        scene.notice = f"{status.run.name} {event.message}"
    if event.is_alarm:
        return scene.notice
    was_pruned = status.forecast.verdict is Verdict.OUTCLASSED
    if event.kind == "state" and status.grew and status.state is State.SILENT and not was_pruned:
        return f"{status.run.name} is silent"
    if event.kind == "state" and status.grew and status.state is State.CRASHED:
        return stop_message(status)
    return None
