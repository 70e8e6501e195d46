"""How a job ended, which any of its logs may tell, or a file with no points, such as its stderr."""

from collections import defaultdict
from collections.abc import Iterable

from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import TEXT
from aitkenwatch.logs.formats.file_names import is_job_output, job_name
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.runs.locations import RunLog

_CLOSING_SECONDS = 10.0
"""Tuned: a job that dies may flush its other logs this long after its error. Later points show that it lived."""


def last_launches(by_format: list[list[RunLog]]) -> list[RunLog]:
    """Only these can have ended a job: any launch before them has been resumed."""
    found = []
    for run_logs in by_format:
        last = max(run_log.launch for run_log in run_logs)
        found += [run_log for run_log in run_logs if run_log.launch == last]
    return found


class ErrorFiles:
    """The text files that are no run's log and end in an error."""

    def __init__(self, files: Iterable[LogFile], logged: set[LogFile]) -> None:
        self._by_folder: dict[str, list[LogFile]] = {}
        self._jobs_in: defaultdict[str, set[str]] = defaultdict(set)
        for file in files:
            if file.format is TEXT:
                if is_job_output(file.name):
                    self._jobs_in[file.folder].add(job_name(file.name))
                if file.reader.log.facts.crash and file not in logged:
                    self._by_folder.setdefault(file.folder, []).append(file)

    def of(self, by_format: list[list[RunLog]], own_folder: str | None) -> list[LogFile]:
        """Those named like one of a run's logs, and the output of the only job that was launched in its own folder."""
        if not self._by_folder:
            return []
        found: list[LogFile] = []
        for run_log in last_launches(by_format):
            if not run_log.log.label:
                beside = self._by_folder.get(run_log.file.folder, ())
                found += [file for file in beside if job_name(file.name) == job_name(run_log.file.name)]
        if own_folder in self._by_folder and len(self._jobs_in[own_folder]) == 1:
            found += [file for file in self._by_folder[own_folder] if is_job_output(file.name)]
        return list(dict.fromkeys(found))


def facts_of_crash(by_format: list[list[RunLog]], error_files: list[LogFile], modified: float) -> Facts | None:
    """Of the log with an error that training has not outlived. `modified` is when the run's logs were last written."""
    endings = [(file, file.modified, file.reader.log) for file in error_files]
    endings += [(run_log.file, run_log.modified, run_log.log) for run_log in last_launches(by_format)]
    # Text quotes the error itself, where a tracker only says that there was one.
    for _, written, log in sorted(endings, key=lambda ending: ending[0].format is not TEXT):
        if log.facts.crash and written >= modified - _CLOSING_SECONDS:
            return log.facts
    return None
