"""A config as a flat list of settings, each of which keeps its path."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

Section = tuple[str, ...]
Value = str | float | bool | None

UNKNOWN = "?"
"""The value of a setting that only running the program could give."""
_LARGEST_COUNT = 1e15
"""Derived: no job takes this many steps. Programs write such numbers to mean no limit."""
_UNSET = ("", "none", "null", "~", "false")


class Setting(NamedTuple):
    """Its section and its key are in `snake_case`. Many sources give every value as text."""

    section: Section
    key: str
    value: Value

    @property
    def text(self) -> str | None:
        """The value, if it is a word or a name."""
        if not isinstance(self.value, str) or self.number is not None or self.flag is not None:
            return None
        text = self.value.strip()
        is_unresolved = text == UNKNOWN or "${" in text
        return None if is_unresolved or text.lower() in _UNSET else text

    @property
    def number(self) -> float | None:
        if self.value is None or isinstance(self.value, bool):
            return None
        try:
            return float(self.value)
        except (ValueError, OverflowError):
            return None

    @property
    def positive(self) -> float | None:
        """The value, if it is a length or a count. Programs write 0, -1 or a huge number for none."""
        number = self.number
        return number if number is not None and 0 < number < _LARGEST_COUNT else None

    @property
    def flag(self) -> bool | None:
        return {"true": True, "false": False}.get(str(self.value).strip().lower())

    @property
    def is_set(self) -> bool:
        if self.number is not None:
            return self.positive is not None
        return str(self.value).strip().lower() not in _UNSET


class Config:
    """It may hold secrets, so it has no `repr` that shows them."""

    def __init__(self, settings: Iterable[Setting] = (), is_printed: bool = False) -> None:
        self.settings = tuple(settings)
        self.is_printed = is_printed
        """Whether it comes from console text, which shows only the settings that the job chose to print."""
        self._by_key: defaultdict[str, list[Setting]] = defaultdict(list)
        for setting in self.settings:
            self._by_key[setting.key].append(setting)

    def __bool__(self) -> bool:
        return bool(self.settings)

    def __deepcopy__(self, memo: object) -> "Config":
        """It never changes, and the console parser that holds one is copied at each poll."""
        return self

    def has(self, *keys: str) -> bool:
        return not self._by_key.keys().isdisjoint(keys)

    def named(self, *keys: str) -> list[Setting]:
        """The settings with these keys, in any section."""
        by_key = self._by_key
        return [setting for key in keys if key in by_key for setting in by_key[key]]

    def at(self, section: Section, key: str) -> Setting:
        """One setting, which is unset if it is absent and unknown if it is given several values."""
        if key not in self._by_key:
            return Setting(section, key, None)
        found = [setting for setting in self._by_key[key] if setting.section == section]
        values = {str(it.value).lower() if it.number is None else it.number for it in found}
        if len(values) > 1:
            return Setting(section, key, UNKNOWN)
        return found[0] if found else Setting(section, key, None)

    def sections_with(self, *keys: str) -> list[Section]:
        return list(dict.fromkeys(setting.section for setting in self.named(*keys)))


NO_CONFIG = Config()
