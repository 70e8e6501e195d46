"""What can be wrong with a file or a run. Code tests a problem's kind; the words for it are here and nowhere else."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, unique

_MOST_NAMES = 8
"""A longer list of series would not fit on a line."""
_MOST_ALIKE = 5
"""Tuned: more problems of one kind than this would crowd out the rest."""


@unique
class ProblemKind(Enum):
    """Each value is the wording, with the problem's facts in braces. `It` is the file or the run."""

    # Paths.
    NO_SUCH_PATH = "no such file or folder"
    MISSING = "It does not exist"
    NOT_A_FILE = "It is not a file or a folder"
    INACCESSIBLE = "{reason}"
    UNLISTABLE = "It cannot be listed: {reason}"
    UNREADABLE = "It cannot be read: {reason}"
    DATA_SET = "It holds a large data set, so its older folders were not searched; give the path of any run there"
    MANY_ALIKE = "It has many files with one problem"

    # Files that are refused.
    LINE_TOO_LONG = "It has a line of more than {mebibytes} MiB, which is the limit"
    RECORD_TOO_LARGE = "It has a record of more than {mebibytes} MiB, which is the limit"
    FILE_TOO_LARGE = "It is larger than {mebibytes} MiB, which is the limit"
    TOO_MANY_SERIES = "It has more than {limit:,} series, which is the limit"
    TOO_MANY_COLUMNS = "It has more than {limit:,} columns, which is the limit"
    UTF_16 = "It is UTF-16 text; save it as UTF-8"
    NOT_WANDB = "It is not a W&B run file"
    NOT_GZIP = "It is not valid gzip"
    BAD_DATABASE = "It cannot be read as a database: {reason}"
    WHOLLY_DAMAGED = "It is damaged, and no record in it can be read"
    UNCLOSED_QUOTE = "line {line}: a quote is never closed"

    # Files that give no run.
    NO_VALUES = "It has no values yet"
    NO_LOSS_IN_SERIES = "It has no loss among its series ({names}); name one with --metric"
    NO_LOSS_IN_COLUMNS = "It has no loss among its columns ({header}); name one with --metric"
    NO_LOSS_IN_KEYS = "It has no loss among its keys; name one with --metric"
    NO_HEADER = 'It has no header; choose a column, as in --metric "column 2"'
    NO_KNOWN_LINE = "It has no line like `step 10 loss 0.5`; describe its lines with --pattern"
    NO_MATCHING_LINE = "It has no line that matches --pattern"
    NOT_JSON_LINES = "It is not valid JSON with one object a line"
    NO_JSON_LIST = "It is not valid JSON, or holds no list of values"
    JSON_CUT_SHORT = "It is cut short, or is not valid JSON"
    NO_LOG_HISTORY = "It has no log_history"
    OTHER_DATABASE = "It is not a database of MLflow, Optuna or Trackio"
    NO_STEPS = "It has no column of steps or epochs, and its rows are other things; give its path to read it anyway"

    # Notes on a run that was read.
    DAMAGED = "{file} is damaged near byte {offset:,}; that part is skipped"
    BAD_TIME = "{file}: times like {cell!r} are not used; write them as 2025-01-31 14:00:00"
    BAD_NUMBER = "{file}: {name} holds {cell!r}, which is not a number; such cells are skipped"
    BAD_CONFIG = "{file} is not valid {language}, so no plan is taken from it"
    CONFIG_TOO_LARGE = "{file} is too large or too deeply nested for a config, so no plan is taken from it"
    STARTED_AFRESH = "It was started afresh in the same folder; the earlier attempt's points are left out"
    SEVERAL_FITS = "It holds several fits or folds; only the latest is judged"
    MIXED = "{name} has two sets of values, as when two jobs share a log, so it causes no stop; give each its own log"
    WENT_BACK = "It went back to {unit} {step:.10g}; {dropped:,} earlier points are superseded"

    # What the monitor finds in a run.
    NO_SUCH_METRIC = "It has no series named {metric}; --metric takes one of {names}"
    NO_LOSS = "It has no loss; name a series with --metric ({names})"
    GRADIENT_NAN = "{name} is not a number: the loss may be hiding NaN steps"
    METRIC_MISSING = "{name} has had no real value since {unit} {step:.10g}"
    MAY_BE_A_COPY = "It grows like a log that is being copied, so no action fires until it has kept the clock's pace"
    LOSS_ZERO = "{name} is exactly 0, which some trainers log in place of NaN"
    PLAN_WILL_NOT_FIT = "It will not reach its plan by the deadline, at its present pace"
    NO_BASELINE = "no baseline: {reason}"

    # Our own faults. Only the error's type is shown, since its text may quote a secret from the file.
    READING_FAILED = "It was not read, because of an internal error ({error}); see --debug"
    ANSWER_FAILED = "It has no answer on its baseline or deadline, because of an internal error ({error}); see --debug"
    FORECAST_FAILED = "It was not forecast, because of an internal error ({error}); see --debug"


@dataclass(frozen=True)
class Problem:
    kind: ProblemKind
    facts: tuple[tuple[str, str | float], ...] = ()
    """Pairs and not a dict, so that problems can be kept in sets."""
    path: str | None = None
    """The file or folder, for a problem that is not listed under a run."""
    alike: tuple["Problem", ...] = field(default=(), compare=False, repr=False)
    """The problems that it sums up. It stays the same problem as more are found, so that it is announced once."""

    @classmethod
    def of(cls, kind: ProblemKind, **facts: str | float) -> "Problem":
        return cls(kind, tuple(facts.items()))

    def at(self, path: str) -> "Problem":
        return replace(self, path=path)

    @property
    def is_fault(self) -> bool:
        """Every job's log has at most start-up text at first: that explains an empty screen, but is no news."""
        if self.alike:
            return self.alike[0].is_fault
        return self.kind not in (ProblemKind.NO_VALUES, ProblemKind.NO_KNOWN_LINE)

    @property
    def message(self) -> str:
        """The words that follow the name of the file or the run."""
        if self.alike:
            return f"has {len(self.alike):,} files with one problem, such as {self.alike[0]}"
        return self.kind.value.removeprefix("It ").format_map(dict(self.facts))

    @property
    def sentence(self) -> str:
        """A whole sentence, for a place that has already named the file or the run."""
        return self.kind.value.format_map(dict(self.facts)) + "."

    def __str__(self) -> str:
        return self.message if self.path is None else f"{self.path}: {self.message}"


class LogError(Exception):
    """A path or a file cannot be read; the message says why."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


def reading_failed(error: Exception) -> Problem:
    return Problem.of(ProblemKind.READING_FAILED, error=type(error).__name__)


def summed_up(problems: Iterable[Problem], place: str) -> list[Problem]:
    """The problems under one folder, with one in place of many of a kind."""
    by_kind = defaultdict(list)
    for problem in problems:
        by_kind[problem.kind].append(problem)
    kept = []
    for kind, alike in by_kind.items():
        if len(alike) > _MOST_ALIKE:
            kept.append(Problem(ProblemKind.MANY_ALIKE, facts=(("kind", kind.name),), path=place, alike=tuple(alike)))
        else:
            kept += alike
    return kept


def short_list(names: Iterable[str], more: str = ", ...") -> str:
    """The first few names, as a problem's `names`."""
    listed = list(names)
    ending = more if len(listed) > _MOST_NAMES else ""
    return ", ".join(listed[:_MOST_NAMES]) + ending
