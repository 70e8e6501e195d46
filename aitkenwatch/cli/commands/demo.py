import os
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import click

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.cli.action_options import action_options
from aitkenwatch.cli.command import Command
from aitkenwatch.cli.commands.watch import has_terminal, watch
from aitkenwatch.cli.options import ascii_option, reading_options, sweep_options
from aitkenwatch.monitor import Settings
from aitkenwatch.trainer.demo import rounds

UNWATCHED_STAGES = 250
"""With no terminal, the runs train at full speed this far and then the report is printed. Tuned to reach a stop."""


@click.command("demo", cls=Command)
@ascii_option
@reading_options
@sweep_options
@action_options
def command(ascii_only: bool, settings: Settings, actions: Actions) -> int:
    """Open the UI on a small sweep that is trained on the spot, in a temporary folder.

    Within a minute the sweep has a leader, its slow runs cannot win, and one run earns a stop alert.

    examples:
      aitkenwatch demo
      aitkenwatch demo --prune --stop-file STOP
    """
    with tempfile.TemporaryDirectory(prefix="aitkenwatch-") as parent:
        folder = Path(parent, "demo")
        folder.mkdir()
        watch_folder = partial(watch, [str(folder)], settings=settings, actions=actions, ascii_only=ascii_only)
        if not has_terminal():
            with closing(rounds(folder)) as training:
                list(islice(training, UNWATCHED_STAGES))
                return watch_folder()
        trainer = [sys.executable, "-m", "aitkenwatch.trainer.demo", str(folder)]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        with subprocess.Popen(trainer, stdin=subprocess.PIPE, env=environment, start_new_session=True):
            return watch_folder()
