"""Weights & Biases. Its run file is a format, read by `formats.wandb`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework, Listing

CALL_COUNTER = "_step"
"""It counts calls to `log`, unless the job passes a step. Exports have it too."""
_DEBUG_LOG = re.compile(r"debug(?:-internal|-core|-cli(?:\..*)?)?\.log")
_RUN_FILE = re.compile(r"run-(\w+)\.wandb")
_RUN_FOLDER = re.compile(r"(?P<above>.*)/wandb/(?:offline-)?run-[^/]+")
_OWN_LINE = re.compile(r"\nwandb: .*")


class Wandb(Framework):
    console_marks = ("wandb: ",)
    call_counters = (CALL_COUNTER,)

    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        """All else in a run's folder is a copy of what the run file holds, or W&B's own debugging."""
        run_files = [name for name in listing.files if name.lower().endswith(".wandb")]
        if run_files:
            return Listing(files=run_files, folders=[])
        if folder_name == "wandb" or "debug-internal.log" in listing.files:
            return listing._replace(files=[name for name in listing.files if not _DEBUG_LOG.fullmatch(name)])
        return None

    def run_id(self, file_name: str) -> str | None:
        """A run that is resumed gets a new folder, and keeps its id."""
        found = _RUN_FILE.fullmatch(file_name)
        return found[1] if found else None

    def folder_above_logger(self, folder: str) -> str | None:
        found = _RUN_FOLDER.fullmatch(folder) if "/wandb/" in folder else None
        return found["above"] if found else None

    def is_a_trackers_folder(self, folder: str) -> bool:
        return self.folder_above_logger(folder) is not None

    def plain_console(self, text: str) -> str:
        """Its closing summary repeats the last values, even after a crash."""
        return _OWN_LINE.sub("\n", "\n" + text).removeprefix("\n")
