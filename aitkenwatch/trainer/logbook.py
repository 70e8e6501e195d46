"""Writes a run's log so that it can be watched, with its plan in a small file beside it."""

import json
import os
import time
from pathlib import Path

from aitkenwatch.logs import event_record
from aitkenwatch.trainer.training import Stage

STOP_FILE = "STOP"


class Logbook:
    """`out` is a CSV file, or a folder for `log.csv` or the event file. Raises FileExistsError over an earlier log."""

    def __init__(self, out: Path, tensorboard: bool, last_stage: int, overwrite: bool = False) -> None:
        self._tensorboard, self._last_stage = tensorboard, last_stage
        if tensorboard:
            self.path, self._plan = out / "events.out.tfevents.aitkenwatch", out / "events.plan.json"
        else:
            self.path = out if out.suffix.lower() == ".csv" else out / "log.csv"
            self._plan = self.path.with_suffix(".plan.json")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("wb" if overwrite else "xb", buffering=0)
        self._declare(finished=False)
        self._file.write(event_record(time.time()) if tensorboard else b"stage,epoch,error\n")

    def _declare(self, finished: bool) -> None:
        draft = self._plan.with_name(f".{self._plan.name}")
        draft.write_text(json.dumps({"last_step": self._last_stage, "finished": finished}) + "\n")
        os.replace(draft, self._plan)

    def write(self, stage: Stage) -> None:
        if self._tensorboard:
            self._file.write(event_record(time.time(), stage.stage, {"error": stage.error}))
        else:
            self._file.write(f"{stage.stage},{stage.epoch},{stage.error!r}\n".encode())

    def take_stop_file(self) -> bool:
        """Whether a stop file was there. It is removed, so that it cannot stop a later run."""
        try:
            self.path.with_name(STOP_FILE).unlink()
        except FileNotFoundError:
            return False
        return True

    def __enter__(self) -> "Logbook":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        if self._plan.parent.is_dir():
            self._declare(finished=True)
