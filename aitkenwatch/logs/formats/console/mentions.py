"""The syntax of a line: each of its numbers, with the words and the marks that belong to it.

line    = { prose | mention }
mention = [ label ] { link | "[" | "(" | "-" } number [ trailer ]
label   = word { word | note }          single spaces apart
trailer = word { word }                 if they label no later number
"""

from dataclasses import dataclass, field

from aitkenwatch.logs.formats.console.tokens import Token, tokens_in

Phrase = list[str]

_WITHIN_A_MENTION = frozenset("[(-")
"""Any other mark parts a label from the number after it."""
_MOST_MARKS = 3
"""Tuned: as in `loss: [(`. More are a drawing."""


@dataclass(slots=True, kw_only=True)
class Mention:
    number: Token
    label: Phrase
    marks: str
    """What stands between the number and the word or the number before it, without spaces. `->` is `>`."""
    prose: list[Phrase]
    """The phrases since the last number that label nothing."""
    trailer: Phrase = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return self.number["value"].replace(",", "").isdigit()

    @property
    def is_linked(self) -> bool:
        """Whether a sign such as `:` or `=` says that the number is the value of what is before it."""
        return any(sign in self.marks for sign in ":=>：")


@dataclass(slots=True)
class Sentence:
    mentions: list[Mention] = field(default_factory=list)
    ending: list[Phrase] = field(default_factory=list)
    """The phrases after the last number."""
    stamp: Token | None = None


class _Parser:
    def __init__(self) -> None:
        self.sentence = Sentence()
        self._prose: list[Phrase] = []
        self._phrase: Phrase = []
        self._marks = ""
        self._end = 0
        """Of the last word or number."""
        self._trailed: Mention | None = None
        """The mention that the open phrase comes straight after."""
        self._after_number = False

    def take(self, token: Token) -> None:
        sort = token.lastgroup
        if sort in ("word", "note"):
            self._take_word(token)
        elif sort == "number":
            self._take_number(token)
        elif sort in ("link", "mark"):
            self._marks += token[0][-1] if sort == "link" else token[0]
            if sort == "mark" and (token[0] not in _WITHIN_A_MENTION or len(self._marks) > _MOST_MARKS):
                self._close_phrase()
        elif sort != "noise":
            self._close_phrase()
            self._marks = ""
            self._after_number = False
            if sort == "stamp":
                self.sentence.stamp = token

    def finish(self) -> Sentence:
        self._close_phrase()
        self.sentence.ending = self._prose
        return self.sentence

    def _close_phrase(self) -> None:
        if self._phrase:
            self._prose.append(self._phrase)
            if self._trailed and not self._marks.startswith((":", "=")):
                self._trailed.trailer = self._phrase
            self._phrase = []
        self._trailed = None

    def _take_word(self, token: Token) -> None:
        start, end = token.span()
        is_next = not self._marks and token.string[self._end : start] in ("", " ")
        if not is_next:
            self._close_phrase()
        elif self._after_number:
            self._trailed = self.sentence.mentions[-1]
        self._phrase.append(token[0])
        self._marks = ""
        self._end = end
        self._after_number = False

    def _take_number(self, token: Token) -> None:
        mention = Mention(number=token, label=self._phrase, marks=self._marks, prose=self._prose)
        self.sentence.mentions.append(mention)
        self._prose = []
        self._phrase = []
        self._marks = ""
        self._end = token.end()
        self._trailed = None
        self._after_number = True


def sentence_in(line: str) -> Sentence:
    parser = _Parser()
    for token in tokens_in(line):
        parser.take(token)
    return parser.finish()
