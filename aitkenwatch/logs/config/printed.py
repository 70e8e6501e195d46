"""The settings that a job prints before it trains.

Console text has no grammar, so this alone uses patterns. Brackets and indentation still give each setting its section.
"""

import re
from typing import NamedTuple

from aitkenwatch.logs.config.sections import is_foreign
from aitkenwatch.logs.config.trees import MAX_DEPTH, path_of
from aitkenwatch.logs.model.config import UNKNOWN, Section, Setting

_NAME = r"[A-Za-z_][\w-]*+(?:[./][\w-]++)*+"
_TOKEN = re.compile(
    rf"""
    (?: (?<![\w./-]) (?P<flag>--)? (?P<key>{_NAME}) ["']?
        (?: [ \t]*+ (?: [:=] | \.\.++ ) | (?(flag) [ ] | (?!) ) ) [ \t]*+   # `key: 5`, `key .... 5` or `--key 5`
        (?: (?P<type>[A-Za-z_][\w.]*+)? (?P<opener>[(\[{{])
          | ' (?P<single>[^']{{0,200}}+) '  |  " (?P<double>[^"]{{0,200}}+) "
          | (?P<grouped> \d{{1,3}} (?:,\d{{3}})++ (?!\d) )
          | (?P<bare> (?!--) [\w.+$-]++ ) (?! [ \t]*+= | : ) (?P<arithmetic> [ \t]*+ [*/+] )?   # not the next key
        )
    )
    | (?: (?<![\w.]) (?P<lone_type>[A-Za-z_][\w.]*+) )? (?P<lone_opener>[(\[{{])
    | (?P<closer>[)\]}}])
    """,
    re.VERBOSE,
)
_LAST_WORD = re.compile(r"(?<![\w./-])(?P<word>[A-Za-z_][\w-]*+)(?P<gap>:[ ]?|[ ])$")
_HEADING = re.compile(r"(?<![\w./-])(?P<prose>[A-Za-z]++ )?(?P<name>[A-Za-z_][\w-]*+):$")
_WORD_REACH = 60
"""Tuned: longer than any word before a key, and any heading."""
_FILLER = frozenset(("of", "with", "for", "and", "using", "info", "debug", "warning", "config", "args", "params"))
"""Before a key of one word, these are no part of its name."""
_PLAIN_CONTAINERS = ("dict", "Namespace", "argparse.Namespace")
_COMMENT = re.compile(r"(?m)(?:^|[ \t])#.*")
_TREE_HEADING = re.compile(r"(?m)(?<=── )(\w++) *+$")
_TREE_LINES = re.compile("[│├└─]")
"""Rich draws a config as a tree, with no colon after a section's name."""
_TOTAL_STEPS = re.compile(r"(?i)total (?:optimization )?steps[ :=]{1,20}+(?=\d)")


class _Heading(NamedTuple):
    indent: int
    section: Section


def _path_with_word_before(line: str, token: re.Match[str]) -> Section:
    """The word before a key may be the rest of its name, as in `warmup epochs`, or say what it is for."""
    path = path_of(token["key"])
    before = _LAST_WORD.search(line, max(token.start() - _WORD_REACH, 0), token.start())
    if before is None or token["flag"]:
        return path
    word = path_of(before["word"])
    if is_foreign(word):
        return word + path
    is_one_word = len(path) == 1 and "_" not in path[0]
    if is_one_word and before["gap"] == " " and word[0] not in _FILLER:
        return (f"{word[0]}_{path[0]}",)
    return path


def _value_of(token: re.Match[str]) -> str:
    if token["arithmetic"]:
        return UNKNOWN
    if token["grouped"]:
        return token["grouped"].replace(",", "")
    return token["bare"] or token["single"] or token["double"] or ""


class _Scanner:
    def __init__(self) -> None:
        self.settings: list[Setting] = []
        self._headings: list[_Heading] = []
        self._brackets: list[Section] = []
        """What each open bracket adds to the section."""
        self._anonymous = 0
        self._line_goes_on = False

    def read(self, line: str) -> None:
        # A bracket that prose left open must not swallow the settings after it.
        if not self._line_goes_on and not line.lstrip().startswith((")", "]", "}")):
            self._brackets = []
        self._line_goes_on = line.endswith((",", "(", "[", "{"))
        indent = len(line) - len(line.lstrip(" \t-"))
        if not self._brackets:
            self._headings = [heading for heading in self._headings if heading.indent < indent]
        end = 0
        for token in _TOKEN.finditer(line):
            # A word that was the last setting's value is no part of this key.
            self._take(line if token.start() > end + 1 or not end else "", token)
            end = token.end()
        if not self._brackets and line.endswith(":"):
            self._take_heading(line, indent)

    def _section(self) -> Section:
        parts = [*(heading.section for heading in self._headings), *self._brackets[:MAX_DEPTH]]
        return tuple(name for part in parts for name in part)

    def _take(self, line: str, token: re.Match[str]) -> None:
        if token["closer"]:
            del self._brackets[-1:]
        elif token["opener"] or token["lone_opener"]:
            self._brackets.append(self._opened_by(token))
        else:
            *section, key = _path_with_word_before(line, token)
            self.settings.append(Setting((*self._section(), *section), key, _value_of(token)))

    def _opened_by(self, token: re.Match[str]) -> Section:
        type_name = token["type"] or token["lone_type"]
        is_outermost = not self._brackets
        if is_outermost and type_name and type_name.endswith("Namespace"):
            # What stands before it is a logger's name.
            return ()
        if token["key"]:
            return path_of(token["key"])
        if type_name and type_name not in _PLAIN_CONTAINERS:
            return path_of(type_name)[-1:]
        if is_outermost:
            return ()
        # An item of a list. Its number keeps its settings apart from the next item's.
        self._anonymous += 1
        return (str(self._anonymous),)

    def _take_heading(self, line: str, indent: int) -> None:
        heading = _HEADING.search(line, max(len(line) - _WORD_REACH, 0))
        if heading is None or len(self._headings) >= MAX_DEPTH:
            return
        section = path_of(heading[0].removesuffix(":"))
        # A sentence may introduce settings in any words, so it is a section only if it says that they are foreign.
        if not heading["prose"] or is_foreign(section):
            self._headings.append(_Heading(indent, section))


def printed_settings(text: str) -> list[Setting]:
    text = _TOTAL_STEPS.sub("total_steps: ", _COMMENT.sub("", text))
    if "─" in text:
        text = _TREE_LINES.sub(" ", _TREE_HEADING.sub(r"\1:", text))
    scanner = _Scanner()
    for line in text.split("\n"):
        if line.strip():
            scanner.read(line.rstrip())
    return scanner.settings
