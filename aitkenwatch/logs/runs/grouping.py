"""Which files are one run."""

import logging
import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import TEXT
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import is_curve
from aitkenwatch.logs.model.problems import Problem, reading_failed
from aitkenwatch.logs.runs.duplicates import COMPARED_POINTS, duplicates_in
from aitkenwatch.logs.runs.layout import Location, RunLog, layout_of

logger = logging.getLogger(__name__)

_FEWEST_PRINTED_POINTS = {"step": 2, "epoch": 2, "row": 3}
"""Tuned: any text may mention a loss once, and with no step beside it even twice."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RunFiles:
    """The logs of one run."""

    by_format: list[list[RunLog]]
    folder: str
    stem: str = ""
    """The name of its file, less the extension, where a file and not a folder is the run."""
    shares_folder: bool = False

    @property
    def logs(self) -> list[RunLog]:
        return [run_log for run_logs in self.by_format for run_log in run_logs]

    @property
    def first(self) -> LogFile:
        return self.by_format[0][0].file

    def is_like(self, other: "RunFiles") -> bool:
        ours = [(run_log.log, run_log.stream) for run_log in self.logs]
        theirs = [(run_log.log, run_log.stream) for run_log in other.logs]
        return ours == theirs and self.shares_folder == other.shares_folder


def grouping_inputs(file: LogFile) -> object:
    """All that grouping looks at: while this is unchanged, the file stays in its run."""
    inputs = []
    for log in file.reader.logs:
        compared_points = sum(min(series.count, COMPARED_POINTS) for series in log.series.values())
        inputs.append((log, log.label, len(log.series), compared_points))
    return inputs


def _is_training_log(file: LogFile, log: Log, metric: str | None) -> bool:
    """A file in a format that has other uses counts only if it holds something to judge, or was asked for."""
    if not log.series:
        return False
    if file.is_root:
        return True
    if not file.format.has_other_uses:
        return not frameworks.is_by_product(file.path, log)
    wanted = (metric or "").casefold()
    for (name, unit), series in log.series.items():
        fewest = _FEWEST_PRINTED_POINTS[unit] if file.format is TEXT else 1
        if name.casefold() == wanted or (is_curve(name) and series.count >= fewest):
            return True
    return False


def _run_at(location: Location, by_format: list[list[RunLog]], shares_folder: bool) -> tuple[str, RunFiles]:
    """A run and its key. It is known by its folder, unless it takes a file's name to tell it from the others there."""
    first = by_format[0][0]
    if first.log.label:
        files = RunFiles(by_format=by_format, folder=os.path.dirname(location.folder), shares_folder=True)
        return f"{location.folder}/{location.stem}", files
    key, stem = location.folder, ""
    if location.stem:
        stem = os.path.splitext(os.path.basename(first.file.path))[0]
        is_named_by_its_file = len(by_format) == 1 and not location.is_generic
        if shares_folder or is_named_by_its_file:
            key = min(run_log.file.path for run_log in by_format[0])
    if first.file.is_root:
        key = first.file.path
    return key, RunFiles(by_format=by_format, folder=location.folder, stem=stem, shares_folder=shares_folder)


def _group(files: list[LogFile], metric: str | None) -> dict[str, RunFiles]:
    logs = [(file, log) for file in files for log in file.reader.logs if _is_training_log(file, log, metric)]
    layout = layout_of(logs)
    duplicates = duplicates_in(layout)
    joined = {location: [run_logs] for location, run_logs in layout.items() if location not in duplicates}
    for location, leader in duplicates.items():
        while leader in duplicates:
            leader = duplicates[leader]
        joined[leader].append(layout[location])
    runs_in_folder = Counter(location.folder for location in joined)
    runs: dict[str, RunFiles] = {}
    for location, by_format in joined.items():
        key, run_files = _run_at(location, by_format, shares_folder=runs_in_folder[location.folder] > 1)
        while key in runs:
            key += "+"
        runs[key] = run_files
    return runs


def _error_in_grouping(files: list[LogFile], metric: str | None) -> Exception | None:
    try:
        _group(files, metric)
    except Exception as error:
        return error
    return None


def _files_at_fault(files: list[LogFile], metric: str | None) -> list[LogFile]:
    """Of files that cannot be grouped: those that fail alone, or else the first that fails with those before it."""
    alone = [file for file in files if _error_in_grouping([file], metric)]
    if alone:
        return alone

    def fails_up_to(last: int) -> bool:
        return _error_in_grouping(files[: last + 1], metric) is not None

    return [files[bisect_left(range(len(files) - 1), True, key=fails_up_to)]]


def group_files(files: Iterable[LogFile], metric: str | None) -> tuple[dict[str, RunFiles], dict[str, Problem]]:
    """The runs by key and, by path, the files that had to be left out for grouping to succeed."""
    sound = sorted(files, key=lambda file: file.path)
    problems: dict[str, Problem] = {}
    while sound:
        try:
            return _group(sound, metric), problems
        except Exception as error:
            at_fault = [file.path for file in _files_at_fault(sound, metric)]
            logger.debug("%s: grouping failed", ", ".join(at_fault), exc_info=True)
            problems |= dict.fromkeys(at_fault, reading_failed(error))
            sound = [file for file in sound if file.path not in problems]
    return {}, problems
