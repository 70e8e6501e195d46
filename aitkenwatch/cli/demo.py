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
from contextlib import closing
from itertools import islice
from pathlib import Path

from aitkenwatch.cli import watch
from aitkenwatch.trainer.demo import rounds

UNWATCHED_STAGES = 250
"""With no terminal, the runs train at full speed this far and then the report is printed."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    watch.add_display_options(parser)


def run(options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="aitkenwatch-") as parent:
        os.mkdir(folder := os.path.join(parent, "demo"))
        options.paths = [folder]
        if not watch.has_terminal():
            with closing(rounds(Path(folder))) as training:
                list(islice(training, UNWATCHED_STAGES))
                return watch.run(options)
        command = [sys.executable, "-m", "aitkenwatch.trainer.demo", folder]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True):
            return watch.run(options)
