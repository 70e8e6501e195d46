"""Writes a run's log so that it can be watched, with its plan in a small file beside it."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from aitkenwatch.logs import event_record
from aitkenwatch.stop_files import RECORD_NAME, REQUEST_NAME, Record, read_request, write_record
from aitkenwatch.trainer.training import Stage


class Logbook:
    """`out` is a CSV file, or a folder for `log.csv` or the event file. Raises FileExistsError over an earlier log."""

    def __init__(
        self,
        out: Path,
        tensorboard: bool,
        last_stage: int,
        overwrite: bool = False,
        columns: Sequence[str] = Stage._fields,
    ) -> None:
        self._tensorboard, self._last_stage = tensorboard, last_stage
        if tensorboard:
            self.path, self._plan = out / "events.out.tfevents.aitkenwatch", out / "events.plan.json"
        else:
            self.path = out if out.suffix.lower() == ".csv" else out / "log.csv"
            self._plan = self.path.with_suffix(".plan.json")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("wb" if overwrite else "xb", buffering=0)
        self._request, self._stage = self.path.with_name(REQUEST_NAME), 0
        if overwrite:
            self.path.with_name(RECORD_NAME).unlink(missing_ok=True)
        self._declare(finished=False)
        self._file.write(event_record(time.time()) if tensorboard else f"{','.join(columns)}\n".encode())

    def _declare(self, finished: bool) -> None:
        draft = self._plan.with_name(f".{self._plan.name}")
        draft.write_text(json.dumps({"last_step": self._last_stage, "finished": finished}) + "\n")
        os.replace(draft, self._plan)

    def write(self, stage: Stage) -> None:
        self._stage = stage.stage
        if self._tensorboard:
            self._file.write(event_record(time.time(), stage.stage, {"error": stage.error}))
        else:
            self.write_row(*stage)

    def write_row(self, stage: int, *values: float) -> None:
        """For a CSV file: a value for each of its columns."""
        self._stage = stage
        self._file.write(f"{','.join(map(repr, (stage, *values)))}\n".encode())

    def remove_stale_request(self) -> bool:
        """Whether a stop file was left over from an earlier run."""
        was_there = read_request(str(self._request)) is not None
        if was_there:
            self._request.unlink(missing_ok=True)
        return was_there

    def take_stop_file(self) -> bool:
        """Whether a stop file was there. A record takes its place, so that it cannot stop a later run."""
        request = read_request(str(self._request))
        if request is None:
            return False
        record = Record(time=time.time(), step=self._stage, verdict=request.verdict, reason=request.reason)
        write_record(str(self.path.parent), record)
        self._request.unlink(missing_ok=True)
        return True

    def __enter__(self) -> "Logbook":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        if self._plan.parent.is_dir():
            self._declare(finished=True)
