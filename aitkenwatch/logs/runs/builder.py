"""Builds a run, whole, from its logs and its configs."""

import logging
import os
from collections import defaultdict
from dataclasses import replace

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.stamps import FileStamp, stamps_of
from aitkenwatch.logs.model.checkpoints import Checkpoint
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import NO_FACTS
from aitkenwatch.logs.model.names import is_curve
from aitkenwatch.logs.model.origin import Origin, View
from aitkenwatch.logs.model.paths import is_within
from aitkenwatch.logs.model.problems import Problem, ProblemKind
from aitkenwatch.logs.model.run import Run
from aitkenwatch.logs.model.sources import Link, Source
from aitkenwatch.logs.runs.config_files import read_configs
from aitkenwatch.logs.runs.contents import Contents, contents_of
from aitkenwatch.logs.runs.endings import facts_of_crash
from aitkenwatch.logs.runs.grouping import RunFiles
from aitkenwatch.logs.runs.locations import RunLog
from aitkenwatch.logs.runs.merging import merged, share_held
from aitkenwatch.logs.runs.restarts import Stitcher
from aitkenwatch.logs.runs.roles import completed
from aitkenwatch.logs.runs.run_series import Stitchers

logger = logging.getLogger(__name__)


def _file_problems(run_logs: list[RunLog]) -> list[Problem]:
    damage, bad_cells = [], []
    for run_log in run_logs:
        file = run_log.file
        if file.reader.damage:
            name = os.path.basename(file.path)
            damage.append(Problem.of(ProblemKind.DAMAGED, file=name, offset=file.reader.damage[0]))
        if run_log.log.bad_cells:
            bad_cells += run_log.log.cell_problems(os.path.basename(file.path))
    return damage + bad_cells


def _speaks_in(contents: Contents, whole: Contents) -> bool:
    return any(whole.series.get(name) is series and is_curve(name) for name, series in contents.series.items())


def _backed_share(files: RunFiles, by_format: list[Contents], whole: Contents) -> float:
    own = by_format[:1]
    from_afar: list[Contents] = []
    for copy, contents in zip(files.copies, by_format[1:], strict=True):
        is_at_home = copy.link is Link.NAME or is_within(copy.location.folder, files.folder)
        if is_at_home:
            own.append(contents)
        elif _speaks_in(contents, whole):
            from_afar.append(contents)
    return share_held(own, from_afar) if from_afar else 1.0


def _origin(files: RunFiles, *, backed_share: float, view: View) -> Origin:
    run_logs = files.logs
    return Origin(
        view=view,
        logs=tuple([run_log.file.path for run_log in run_logs]),
        folders=files.folders if files.copies else (files.folder,),
        label=run_logs[0].log.label,
        is_named_by_folder=files.is_named_by_folder,
        first_seen=run_logs[0].file.first_modified,
        is_torn=any(run_log.file.is_torn for run_log in run_logs),
        backed_share=backed_share,
    )


class RunBuilder:
    """Builds one run again each time that it changes, and keeps what makes the next time cheap."""

    def __init__(self, files: RunFiles) -> None:
        self.files = files
        self._config_paths: list[str] = []
        self._config_stamps: list[FileStamp] = []
        self._config_facts = NO_FACTS
        self._config_problems: list[Problem] = []
        self._stitchers: Stitchers = defaultdict(Stitcher)
        self._built_from: object = None

    def use(self, files: RunFiles, config_paths: list[str]) -> None:
        self.files = files
        self._config_paths = config_paths
        if logger.isEnabledFor(logging.DEBUG):
            paths = [run_log.file.path for run_log in files.logs]
            logger.debug("joined as one run: %s; with the configs: %s", paths, config_paths)

    def _shared_file_state(self) -> object:
        """For a run that lies wholly in a file of many runs, all that it is built from. None for any other."""
        if not self.files.by_format[0][0].log.label:
            return None
        logs = [run_log.log for run_log in self.files.logs]
        if not all(log.label for log in logs):
            return None
        return [(log.point_count, log.facts, log.facts.config, log.written) for log in logs]

    @property
    def is_current(self) -> bool:
        """Whether a change to its file was another run's. A study's thousand finished trials then cost nothing."""
        return self._built_from is not None and self._built_from == self._shared_file_state()

    @property
    def config(self) -> Config:
        """What its config files said at the last build, without any settings in its logs."""
        return self._config_facts.config

    def sources(self) -> list[Source]:
        configs = [Source(stamp.path, "a config", Link.CONFIG) for stamp in self._config_stamps]
        return self.files.sources() + configs

    def has_new_configs(self) -> bool:
        return stamps_of(self._config_paths) != self._config_stamps and self.files.first.root_is_present

    def build(self, *, name: str, path: str, checkpoints: tuple[Checkpoint, ...], view: View) -> Run:
        stamps = stamps_of(self._config_paths)
        if stamps != self._config_stamps:
            self._config_facts, self._config_problems = read_configs(self._config_paths)
            self._config_stamps = stamps
        files = self.files
        run_logs = files.logs
        by_format = [contents_of(of_format, self._stitchers) for of_format in files.by_format]
        contents = merged(by_format)
        facts = self._config_facts.overlaid(contents.facts)
        modified = max(run_log.modified for run_log in run_logs)
        if facts.crash or files.error_files or len(run_logs) > 1:
            ending = facts_of_crash(files.by_format, files.error_files, modified) or self._config_facts
            facts = replace(facts, crash=ending.crash, crash_was_caught=ending.crash_was_caught)
        backed_share = _backed_share(files, by_format, contents) if files.copies else 1.0
        self._built_from = self._shared_file_state()
        return Run(
            name=name,
            path=path,
            folder=files.folder,
            location=files.location,
            series=completed(contents.series),
            facts=frameworks.facts_given_series(facts, contents.series) or facts,
            modified=modified,
            resumed_at=contents.resumed_at,
            earlier_restarts=contents.earlier_restarts,
            checkpoints=checkpoints,
            shares_folder=files.shares_folder,
            origin=_origin(files, backed_share=backed_share, view=view),
            problems=(*contents.problems, *_file_problems(run_logs), *self._config_problems),
        )
