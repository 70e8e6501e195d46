"""The metric by which a config selects checkpoints, where it is given as `monitor` and `mode`."""

from collections.abc import Iterable

from aitkenwatch.logs.config.sections import is_about_the_run
from aitkenwatch.logs.model.config import Config, Section
from aitkenwatch.logs.model.facts import Mode
from aitkenwatch.logs.model.names import axis_of

Selection = tuple[str | None, Mode | None]

_CLASS_KEYS = ("target", "class_path", "class_name", "type", "name")
_MODES: dict[str | None, Mode] = {"min": "min", "max": "max"}


def mode_of(is_maximised: bool | None) -> Mode | None:
    if is_maximised is None:
        return None
    return "max" if is_maximised else "min"


def agreed_selection(selections: Iterable[Selection]) -> Selection:
    """The one metric that is named, and the one mode that is stated for it."""
    named = [(name, mode) for name, mode in selections if name]
    names = {name for name, _ in named}
    modes = {mode for _, mode in named if mode}
    if len(names) != 1:
        return None, None
    return names.pop(), modes.pop() if len(modes) == 1 else None


def _owner(config: Config, section: Section) -> str:
    """The names of a callback's section and of its class, which may stand one level above its arguments."""
    places = [section, section[:-1]] if section[-1:] in (("init_args",), ("config",)) else [section]
    classes = [config.at(place, key).text or "" for place in places for key in _CLASS_KEYS]
    return " ".join([*section, *classes]).lower().replace("_", "")


def _selection_at(config: Config, section: Section) -> Selection:
    name = config.at(section, "monitor").text
    mode = config.at(section, "mode").text or config.at(section, "monitor_mode").text
    # Monitoring the step is a way to keep the latest checkpoints.
    if name is None or name == "off" or axis_of(name):
        return None, None
    first, _, rest = name.partition(" ")
    if first in _MODES and rest:
        return rest, _MODES[first]
    return name, _MODES.get(mode)


def selection_in(config: Config) -> Selection:
    """A checkpoint callback's, else early stopping's, else the run's own. A scheduler's is no selection."""
    if not config.has("monitor"):
        return None, None
    selections = {section: _selection_at(config, section) for section in config.sections_with("monitor")}
    owners = {section: _owner(config, section) for section, (name, _) in selections.items() if name}
    sorts = (
        [section for section, owner in owners.items() if "checkpoint" in owner or "ckpt" in owner],
        [section for section, owner in owners.items() if "earlystop" in owner],
        [section for section in owners if is_about_the_run(section)],
    )
    sections = next(filter(None, sorts), [])
    return agreed_selection(selections[section] for section in sections)
