"""Weights & Biases. Its run file is a format, read by `formats.wandb`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework, Listing

CALL_COUNTER = "_step"
"""It counts calls to `log`, unless the job passes a step. Exports have it too."""

_OWN_LINE = re.compile(r"\nwandb: .*")


class Wandb(Framework):
    call_counters = (CALL_COUNTER,)

    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        """All else in a run's folder is a copy of what the run file holds, or W&B's own debugging."""
        run_files = [name for name in listing.files if name.lower().endswith(".wandb")]
        return Listing(files=run_files, folders=[]) if run_files else None

    def plain_console(self, text: str) -> str:
        """Its closing summary repeats the last values, even after a crash."""
        return _OWN_LINE.sub("\n", "\n" + text).removeprefix("\n") if "wandb: " in text else text
