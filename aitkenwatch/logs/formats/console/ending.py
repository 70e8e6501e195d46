"""Whether a job's output ends in an error or a scheduler's kill, and what the cause was."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.formats.console.shapes import Shapes
from aitkenwatch.logs.model.points import Indices


class _Weight(IntEnum):
    """A dying job prints several errors. The first of the weightiest is the cause."""

    CONSEQUENCE = 1
    """What a launcher or a shell says of a process that has died."""
    ERROR = 2
    LIMIT = 3
    """A scheduler's reason for a kill, which any errors beside it follow from."""


class _Error(NamedTuple):
    row: int
    cause: str
    weight: _Weight
    is_chained: bool = False
    """Whether it was raised while the one before was being handled, and so replaces it."""
    was_caught: bool = False


_TRACEBACK = "Traceback (most recent call last)"
_LAST_WORDS = {
    _Weight.LIMIT: re.compile(
        r"""
          (?:JOB|STEP)[ ][^*]{0,120}? CANCELLED [^*]{0,40}? DUE[ ]TO[ ][A-Z ]++             # Slurm
        | Detected[ ]\d++[ ]oom.kill[ ]events? | Exceeded[ ](?:job|step)[ ]memory[ ]limit
        | PBS:[ ]job[ ]killed:.* | TERM_[A-Z_]++:[ ]job[ ].*                                # PBS and LSF
        """,
        re.VERBOSE,
    ),
    _Weight.ERROR: re.compile(
        r"""
          (?:\w++Error:[ ]|^) (?:CUDA|HIP)[ ](?:error:[ ])?out[ ]of[ ]memory.*
        | Watchdog[ ]caught[ ]collective[ ]operation[ ]timeout | NCCL[ ](?:error|failure)(?:[ ]in|:).*
        | (?:Segmentation[ ]fault|Bus[ ]error|Illegal[ ]instruction) (?=[ ]*+$|[ ]++\(core|[ ]{2})
        | Fatal[ ]Python[ ]error:.* | terminate[ ]called[ ](?:after|without).*
        """,
        re.VERBOSE,
    ),
    _Weight.CONSEQUENCE: re.compile(
        r"""
          (?:JOB|STEP)[ ][^*]{0,120}? CANCELLED(?=[ ]AT[ ])
        | (?:^|(?<=\])|(?<=\d[ ])) Killed (?=[ ]*+$|[ ]{2}) | Aborted[ ]++\(core[ ]dumped\)
        | (?<=srun:[ ]error:[ ]) \S++[ ]tasks?[ ]\S++[ ](?:Exited[ ]with|Killed|Out[ ]Of[ ]Memory|Terminated).*
        """,
        re.VERBOSE,
    ),
}
ERROR_MARKS = (
    *(_TRACEBACK, "Exception ignored", "Exception in", "Logging error", " above exception"),
    *("CANCELLED", "Detected ", " memory limit", "PBS: ", "TERM_", "out of memory", "Watchdog", "NCCL error"),
    *("NCCL failure", "Segmentation", "Bus error", "Illegal instruction", "Fatal Python", "terminate called"),
    *("Killed", "core dumped", "srun: error"),
)
"""Each line that matters here holds one of these, and looking for them is far quicker than any pattern."""
_SURVIVABLE = re.compile(r"Exception ignored|Exception in thread|--- Logging error ---")
"""Python carries on after the traceback that follows one of these."""
_IN_CLEAN_UP = "in _run_finalizers"
"""So it does when a data loader's worker cannot remove its folder, as is common on network disks."""
_TOP_FRAME = re.compile(r", in (?:<module>|_run_module_as_main|_bootstrap)\s*+$")
"""A traceback starts where its error was caught, or at one of these if nothing in the process caught it."""
_CHAINED = re.compile("During handling of the above exception|The above exception was the direct cause")
_WARNING = re.compile(r"(?i)\bwarn|\bretry|\bskip")
_RANK_LABEL = re.compile(r"(?:\[\w++\]: ?|\s*+\d++: |\(\w[\w .=,]*+\) )*+")
"""What torchrun, `srun --label` and Ray put before each line."""
_EXCEPTION = re.compile(r"(?:\w++\.)*+(?P<cause>(?P<type>[A-Z_]\w*[a-z]\w*+|error|timeout)(?:: .*|:?\s*+$))")
_LAUNCHERS_EXCEPTIONS = ("ChildFailedError", "CalledProcessError", "ProcessExitedException", "SignalException")
_CARRIES_ON = re.compile(r"%\|[^|]*+\| *+[1-9]|\b(?:[Cc]ontinuing|[Rr]esuming|[Rr]etrying|[Rr]etry succeeded)\b")
"""A bar that has advanced, or the job's own word that it has handled the error."""
_LONGEST_LINE = 2000
"""Tuned: an error is told within this many characters."""
_MOST_LINES_AFTER = 400
"""Tuned: launchers, trackers and schedulers report on a dead job in fewer lines than this."""

_PLAIN_WORD = re.compile(
    r"\(?(?:[A-Za-z][a-z]{0,15}(?:-[a-z]{1,12})?|[A-Z]{2,10}|[KMGT]i?B|\d{1,8}(?:\.\d{1,6})?)\)?[.,:;!]?"
)
_NAME_OF_A_CAUSE = re.compile(r"[A-Za-z_]++:?")
_NAMES_A_SECRET = re.compile(r"(?i)pass|pwd|secret|token|key|auth|bearer|credential|login|cookie|signature")
_LONGEST_CAUSE = 100
"""Tuned: enough for what went wrong, and short enough for an alert."""
_LEFT_OUT = "..."


def _without_secrets(cause: str) -> str:
    """An error may quote anything, so only its plain words and small numbers are kept, up to any talk of secrets."""
    first, *rest = cause[: 2 * _LONGEST_CAUSE].split()
    kept = [first if _NAME_OF_A_CAUSE.fullmatch(first) else _LEFT_OUT]
    is_quoted = False
    for word in rest:
        is_plain = not is_quoted and (word == "oom_kill" or _PLAIN_WORD.fullmatch(word))
        is_quoted ^= (word.count("'") + word.count('"')) % 2 == 1
        if is_plain:
            kept.append(word)
        elif kept[-1] != _LEFT_OUT:
            kept.append(_LEFT_OUT)
        if _NAMES_A_SECRET.search(word) or sum(map(len, kept)) + len(kept) > _LONGEST_CAUSE:
            break
    return " ".join(kept)


def _marked_rows(shapes: Shapes, candidates: list[str]) -> set[int]:
    every_shape = "\n".join(candidates)
    marks = [mark for mark in ERROR_MARKS if mark in every_shape]
    return set(shapes.rows_with([shape for mark in marks for shape in candidates if mark in shape]).tolist())


class Ending:
    """Follows one log. For each block, call `take_errors` and then `settle`."""

    def __init__(self) -> None:
        self._cause: _Error | None = None
        self._lines_after = 0
        """Since the latest error."""
        self._errors: list[_Error] = []
        self._traceback_lines: int | None = None
        """The length so far of a traceback that has not come to its exception."""
        self._was_caught = False
        """Of the latest traceback."""
        self._is_survivable = False
        self._is_chained = False
        self._was_survivable = False

    @property
    def crash(self) -> str | None:
        return self._cause.cause if self._cause else None

    @property
    def crash_was_caught(self) -> bool:
        return self._cause is not None and self._cause.was_caught

    def take_errors(self, lines: list[str], shapes: Shapes, candidates: list[str]) -> bool:
        """Cut the errors out of the lines, since one may quote `loss = 0.5 * x`. Returns whether any line changed."""
        self._errors = []
        marked = _marked_rows(shapes, candidates)
        is_expecting = self._traceback_lines is not None or self._is_survivable or self._is_chained
        if not (marked or is_expecting):
            return False
        before = lines.copy()
        for row in range(0 if is_expecting else min(marked), len(lines)):
            if self._traceback_lines is not None:
                lines[row] = self._in_traceback(row, lines[row])
            elif row in marked:
                lines[row] = self._marked_line(row, lines[row])
            elif lines[row]:
                self._is_survivable = self._is_chained = False
        return lines != before

    def _marked_line(self, row: int, line: str) -> str:
        if _TRACEBACK in line:
            self._traceback_lines = 0
            return line.partition(_TRACEBACK)[0]
        self._is_chained = _CHAINED.search(line) is not None
        self._is_survivable = self._was_survivable if self._is_chained else _SURVIVABLE.search(line) is not None
        for weight, pattern in _LAST_WORDS.items():
            found = pattern.search(line[:_LONGEST_LINE])
            if found and not _WARNING.search(line, 0, _LONGEST_LINE):
                self._errors.append(_Error(row, _without_secrets(found[0]), weight))
                # A progress bar may stand before it.
                return line[: line.rfind("]", 0, found.start()) + 1]
        return line

    def _in_traceback(self, row: int, line: str) -> str:
        label = _RANK_LABEL.match(line)
        text = line[label.end() if label else 0 :][:_LONGEST_LINE]
        self._is_survivable |= _IN_CLEAN_UP in text
        if not self._traceback_lines:
            self._was_caught = text.lstrip().startswith("File ") and not _TOP_FRAME.search(text)
        self._traceback_lines = (self._traceback_lines or 0) + 1
        is_a_frame = not text or text[0].isspace() or _TRACEBACK in text
        if is_a_frame and self._traceback_lines < _MOST_LINES_AFTER:
            return ""
        exception = _EXCEPTION.match(text)
        if not self._is_survivable:
            # Where the lines of several processes are mixed, the exception may not be the next.
            cause = _without_secrets(exception["cause"]) if exception else _TRACEBACK
            is_the_cause = exception is not None and exception["type"] not in _LAUNCHERS_EXCEPTIONS
            weight = _Weight.ERROR if is_the_cause else _Weight.CONSEQUENCE
            self._errors.append(
                _Error(row if exception else row - 1, cause, weight, self._is_chained, self._was_caught)
            )
        self._traceback_lines = None
        self._was_survivable = self._is_survivable
        self._is_survivable = self._is_chained = False
        return "" if exception else self._marked_line(row, line)

    def settle(self, lines: list[str], progress_rows: Indices) -> None:
        """Training outlives an error if it logs a point, moves a bar, says so or simply goes on printing."""
        if self._cause is None and not self._errors:
            return
        is_progress = np.zeros(len(lines), dtype=bool)
        is_progress[progress_rows] = True
        done = 0
        for error in self._errors:
            self._pass(lines[done : error.row + 1], is_progress[done : error.row + 1].any())
            done = error.row + 1
            self._lines_after = 0
            cause = self._cause
            if cause is None or error.weight > cause.weight or (error.is_chained and error.weight == cause.weight):
                self._cause = error
            elif not error.was_caught:
                self._cause = cause._replace(was_caught=False)
        self._pass(lines[done:], is_progress[done:].any())

    def _pass(self, lines: list[str], has_progress: bool | np.bool_) -> None:
        if self._cause is None:
            return
        self._lines_after += sum(map(bool, lines))
        if has_progress or self._lines_after > _MOST_LINES_AFTER or any(map(_CARRIES_ON.search, lines)):
            self._cause = None
