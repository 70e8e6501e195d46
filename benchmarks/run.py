"""The tables in docs/performance.md. It takes about 20 minutes and 7 GB of disk, and needs Linux.

python -m benchmarks.run build/bench [GROUP ...]
"""

import argparse
import os
from functools import partial
from pathlib import Path

from benchmarks import reading, watching
from benchmarks.workloads import workload

GROUPS = {
    group.__name__: group
    for group in (
        reading.load,
        reading.report,
        reading.scale,
        reading.commands,
        reading.forecasting,
        watching.first_frame,
        watching.keys,
        watching.one_run,
        watching.idle,
        watching.busy,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the logs are written and kept")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all)")
    options = parser.parse_args()
    if unknown := set(options.groups) - GROUPS.keys():
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    # For a while after numpy's import its idle BLAS threads spin, which would be billed to us and to pandas.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for name in options.groups or GROUPS:
        for measure, figure in GROUPS[name](partial(workload, options.folder)):
            print(f"{measure:<44} {figure}", flush=True)
