"""What config files say. They are read as data only."""

import os
import stat
from dataclasses import replace

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.config.files import MAX_CONFIG_CHARACTERS, settings_in
from aitkenwatch.logs.config.trees import path_of
from aitkenwatch.logs.model.config import Config, Setting
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.problems import LogError, Problem

PLAN_SUFFIX = ".plan.json"
"""Our own trainer writes a file of this kind beside each log."""
_LONGEST_CHARACTER = 4
"""Derived: in bytes, in UTF-8."""


def _head(path: str) -> str:
    """Enough of a file to show whether it is past the limit."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            with open(path, "rb", buffering=0) as file:
                head = file.read(min(status.st_size, _LONGEST_CHARACTER * MAX_CONFIG_CHARACTERS + 1))
            return head.decode(errors="replace").removeprefix("\N{BYTE ORDER MARK}")[: MAX_CONFIG_CHARACTERS + 1]
    except OSError:
        pass
    return ""


def _settings_in_folder(path: str) -> list[Setting]:
    """Each value is in a file of its own, which is named for its key."""
    settings = []
    for folder, _, names in os.walk(path):
        for name in sorted(names):
            file = os.path.join(folder, name)
            *section, key = path_of(os.path.relpath(file, path))
            settings.append(Setting(tuple(section), key, _head(file)))
    return settings


def _settings_at(path: str) -> list[Setting]:
    if os.path.isdir(path):
        return _settings_in_folder(path)
    name, text = os.path.basename(path), _head(path)
    if not text.strip():
        return []
    return settings_in(name, frameworks.config_part(name, text) or text)


def read_configs(paths: list[str]) -> tuple[Facts, list[Problem]]:
    """Configs are read as one, so that a plan on which they disagree is left out. A plan file overrules them."""
    settings: list[Setting] = []
    plan: list[Setting] = []
    problems = []
    for path in paths:
        destination = plan if path.endswith(PLAN_SUFFIX) else settings
        try:
            destination += _settings_at(path)
        except LogError as error:
            problems.append(error.problem)
    facts = frameworks.facts_in(settings)
    return facts.overlaid(_facts_in_plan_file(plan)) if plan else facts, problems


def _facts_in_plan_file(settings: list[Setting]) -> Facts:
    """No other config may say that a run has finished, since there the word could be about anything."""
    plan = Config(settings)
    return replace(
        frameworks.facts_in(settings),
        last_step=plan.at((), "last_step").positive,
        finished=bool(plan.at((), "finished").flag),
    )
