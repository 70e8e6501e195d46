"""`--test-alert`: fires every action for a made-up run, so that no real job is touched."""

import os
import tempfile

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.alerts.ledger import Alert
from aitkenwatch.cli.errors import CommandError
from aitkenwatch.monitor import Settings, snapshot_of


def rehearse(actions: Actions) -> int:
    if not actions:
        raise CommandError("--test-alert has nothing to try: give --exec, --stop-file or --notify")
    with tempfile.TemporaryDirectory() as parent:
        os.mkdir(folder := os.path.join(parent, "aitkenwatch-test-alert"))
        with open(os.path.join(folder, "metrics.csv"), "w", encoding="ascii") as log:
            log.write("step,loss\n1,1.0\n" + "".join(f"{step},nan\n" for step in range(2, 50)))
        snapshot = snapshot_of([parent], Settings())
        [status] = snapshot.runs.values()
        events = actions.rehearse(snapshot, Alert(status.forecast.verdict, status))
    for event in events:
        print(event.json())
    if failures := [event.message or "" for event in events if event.kind == "problem"]:
        raise CommandError(ascii("; ".join(failures))[1:-1])
    return 0
