"""The questions that a framework may answer about its own logs. Each has a default, which is no answer."""

from collections.abc import Mapping
from typing import NamedTuple

from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.logs.model.series import Series


class Listing(NamedTuple):
    """The names in a folder that are worth reading."""

    files: list[str]
    folders: list[str]


class Stream(NamedTuple):
    """A part of a run that has event files of its own."""

    run_folder: str
    name: str


class Session(NamedTuple):
    """One launch of a job, which logged to a folder of its own."""

    run_folder: str
    began: float
    first_steps: Floats


class Framework:
    """Nothing says which framework wrote a file, so all are asked, and each must know its own by their marks.

    Most methods are called on one shared instance and keep no state. Each console log gets a new instance, so
    `plain_console` may remember earlier lines.
    """

    # Finding files.

    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        """A folder's listing without the copies and the clutter that the framework keeps there."""
        return None

    def checkpoint_number(self, folder_name: str) -> int | None:
        """The step of the checkpoint that a folder holds."""
        return None

    # Sorting files into runs.

    def run_folder(self, folder: str) -> str | None:
        """The run's folder, if this is a sub-folder that the framework made for its logs."""
        return None

    def event_stream(self, folder: str, log: Log) -> Stream | None:
        """Where an event file belongs, if its folder's name is the rest of its series' name."""
        return None

    def has_role_folders(self, log: Log) -> bool:
        """Whether a log in `train/` or `validation/` is surely a part of the run above, even with no partner."""
        return False

    def is_by_product(self, path: str, log: Log) -> bool:
        """Whether a file looks like a log but is no run."""
        return False

    def session(self, folder: str, log: Log) -> Session | None:
        """The launch that a log is from, if the framework makes a new folder at each."""
        return None

    def run_id(self, file_name: str) -> str | None:
        """What the files of all of a job's launches are named by, and those of no other job."""
        return None

    def starts_over(self, later: Log, earlier: list[Log]) -> bool:
        """Whether a file begins a new attempt although its steps carry on from the earlier files'."""
        return False

    # Stopping a job.

    def folder_above_logger(self, folder: str) -> str | None:
        """The folder that the job gave to its logger, if this is the one that the logger made there for the run."""
        return None

    def is_a_trackers_folder(self, folder: str) -> bool:
        """Whether a folder has a name that the job never chose and seldom learns."""
        return False

    # What series mean.

    closing_averages: tuple[str, ...] = ()
    """Names that look like a loss but, in a log that has finished, hold one figure for the whole run."""
    call_counters: tuple[str, ...] = ()
    """Columns that look like a step but count calls to the logger, which no plan can be compared with."""
    setting_prefixes: tuple[str, ...] = ()
    """The starts of the names of columns that repeat the config on each row, and are no series."""

    def has_finished(self, log: Log) -> bool:
        """Whether a log's series show that the job came to its end."""
        return False

    def steps_are_epochs(self, name: str) -> bool:
        """Whether this tag counts epochs, in the event files of a stream."""
        return False

    def is_epoch_mean(self, name: str) -> bool:
        """Whether a series is the mean, over each epoch, of one that is also logged by step."""
        return False

    def is_from_validation(self, name: str) -> bool:
        """Whether a score that names no role is measured on the validation set."""
        return False

    # Console output.

    console_marks: tuple[str, ...] = ()
    """If given, `plain_console` is called only for lines among which one of these stands. A `0` is any digits."""

    def plain_console(self, text: str) -> str:
        """Whole lines, reworded like `epoch 1 step 10 loss 0.5`. Lines that are no progress are emptied.

        The result must not depend on how the output is cut into blocks, and must have as many lines as were given.
        """
        return text

    def console_finished(self, text: str) -> bool | None:
        """Whether these lines leave the job finished, if they say."""
        return None

    # Checkpoints.

    def checkpoint_home(self, run_folder: str) -> str | None:
        """The folder that a run saves to, if that is not its own."""
        return None

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        """What the name of a checkpoint says, if it is one of the framework's own."""
        return None

    # Configs.

    config_names: tuple[str, ...] = ()
    """The names, less the extension, of the configs that it saves beside its logs."""
    config_tags: tuple[str, ...] = ()
    """The text tags under which it puts a config, as JSON, in its event files."""

    def distant_configs(self, run_folder: str, log_path: str) -> list[str]:
        """Configs that do not lie beside the logs, for a run that has its folder to itself."""
        return []

    def config_part(self, file_name: str, text: str) -> str | None:
        """The config, as a whole document, in the first part of a file that also holds other things."""
        return None

    def run_name(self, config: Config) -> str | None:
        """What a run is called, if its folder bears only an id."""
        return None

    def is_deleted(self, config: Config) -> bool:
        """Whether a run has been deleted, though its files remain."""
        return False

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        """The facts that the usual keys gave, corrected for what its own keys mean."""
        return facts

    def facts_given_series(self, facts: Facts, series: Mapping[str, Series]) -> Facts | None:
        """A whole run's facts, where its series show what its config means."""
        return None
