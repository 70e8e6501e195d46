"""Open the UI on a few runs that are trained on the spot, in a temporary folder.

Within a minute their forecasts settle and one of them earns a stop alert.

example:
  aitkenwatch demo
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from aitkenwatch.cli import watch
from aitkenwatch.trainer.demo import SECONDS_PER_STAGE

UNWATCHED_SECONDS = 5.0
"""With no terminal, the runs train at full speed for this long and then the report is printed."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    watch.add_display_options(parser)


def run(options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="aitkenwatch-") as parent:
        os.mkdir(folder := os.path.join(parent, "demo"))
        options.paths = [folder]
        pause = SECONDS_PER_STAGE if watch.has_terminal() else 0.0
        command = [sys.executable, "-m", "aitkenwatch.trainer.demo", folder, str(pause)]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True):
            time.sleep(0 if pause else UNWATCHED_SECONDS)
            return watch.run(options)
