"""What a run's name says: `lr=0.1,wd=0`, `lr0.01_bs64_seed1`, and the forms of Ray, Hydra and W&B."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from aitkenwatch.logs.config.trees import path_of
from aitkenwatch.logs.params import vocabulary
from aitkenwatch.logs.params.kinds import CACHED_NAMES, TUNING_WORDS, Param, ParamKind, concealed, kind_of, param_of

_EXTENSION = re.compile(r"(?i)\.(?:csv|tsv|jsonl?|ndjson|txt|log|out|err|db|wandb)\+*$")
_RAY_TRIAL = re.compile(r"_[0-9a-f]{5,8}(?:_\d{5})?_\d+_(?=.*\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$)")
_STAMP = re.compile(
    r"""
      run-\d{8}_\d{6}-\w+                                        # W&B's folder
    | [A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d                           # SummaryWriter's
    | (?<![\d.=]) (?: 20\d\d-\d\d-\d\d | \d\d[-:]\d\d[-:]\d\d | 20\d{6}(?:[T_-]?\d{4,6})? ) (?![\d.])
    | (?<![^\W_]|[.=]) (?=[a-f]*\d) [0-9a-f]{7,} (?:-[0-9a-f]{4,})* (?![^\W_]|\.\d)
    """,
    re.VERBOSE,
)
_MADE_UP = re.compile(r"[a-z]+-[a-z]+-\d+(?:-[0-9a-f]{8})?")
"""The name that MLflow or W&B gives to a run that has none, such as `bold-fox-12`."""
_POINT_AS_LETTER = re.compile(r"(?<=\d)p(?=\d)")
"""As in `lr0p01`."""
_SLURM_ARRAY = re.compile(r"^(slurm-\d+)_")
_NUMBER = r"(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_ASSIGNMENT = re.compile(
    rf"""
    (?P<key> [^\W\d_][\w.]* ) =
    (?P<value> -?{_NUMBER} (?![^\W_]|\.) | [^,=\s]+? (?=,|\s|$|[_-]+$) | [^,=\s_]* )
    """,
    re.VERBOSE,
)
_LETTER = r"(?:[A-Za-z]|[^\x00-\x7f\d\s])"
"""Of any script, with its marks and symbols."""
_PIECE = re.compile(rf"(?P<word>(?:beta[12]|l[12])(?=[_-]\d)|{_LETTER}+)|(?P<number>{_NUMBER})")
_MOST_KEY_WORDS = 3
"""Tuned: as in `num_hidden_layers`."""
_SAY_NOTHING = vocabulary.COUNTERS | vocabulary.SWEEPS | vocabulary.CONTAINERS | vocabulary.REMARKS | TUNING_WORDS
"""Of what a run is trained on."""
_KEY_WORDS = TUNING_WORDS | vocabulary.QUALIFIERS | vocabulary.SEEDS | vocabulary.FOLDS


@dataclass
class Naming:
    """Treat it as read-only: it is cached."""

    params: dict[str, Param] = field(default_factory=dict)
    numbered: dict[str, Param] = field(default_factory=dict)
    """Unknown words with a number, as in `h128`, `resnet50` or `mlp_7`. They may be params, names or counters."""
    words: list[str] = field(default_factory=list)
    """What is left, which may name another task. It is never shown."""
    data_sets: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """The words and counters that name no task."""
    bare_numbers: list[Param] = field(default_factory=list)
    """Those of the remarks that no word calls a counter, as in `96/` or `3_adam/`."""
    is_trial: bool = False
    """Whether it says that the run is one of a search."""

    @property
    def sizes(self) -> tuple[str, ...]:
        """The remarks on how large the model is."""
        return tuple(word for word in self.remarks if word in vocabulary.SIZE_NAMES)


def _add_param(naming: Naming, key: str, value: str) -> None:
    path = path_of(key)
    if kind := kind_of(path):
        naming.params[".".join(path)] = param_of(kind, value)
    elif text := concealed(path, value):
        naming.words.append(text)


def _add_word(naming: Naming, word: str) -> None:
    choice_of = next((name for name, choices in vocabulary.CHOICES.items() if word in choices), None)
    if choice_of:
        _add_param(naming, choice_of, word)
    elif word in vocabulary.DATA_SETS:
        naming.data_sets.append(word)
    elif word in _SAY_NOTHING and len(word) > 1:
        naming.is_trial |= word in vocabulary.TRIALS or word in vocabulary.SWEEPS
        naming.remarks.append(word)
    else:
        naming.words.append(word)


def _key_length(words: list[str]) -> int:
    """How many of the last words make a known key, as two of `bert`, `batch`, `size` do."""
    for length in range(min(len(words), _MOST_KEY_WORDS), 0, -1):
        key = words[-length:]
        is_one_phrase = length == 1 or (_KEY_WORDS.issuperset(key) and not _is_whole_key(key))
        if is_one_phrase and kind_of(("_".join(key),)) not in (None, ParamKind.UNKNOWN):
            return length
    return 0


def _is_whole_key(words: list[str]) -> bool:
    """Whether the first word is no part of the key that follows, as in `adam_lr` and `train_seed`."""
    is_a_value = any(words[0] in choices for choices in vocabulary.CHOICES.values())
    return is_a_value or words[0] in vocabulary.COUNTERS or words[-1] in vocabulary.SEEDS | vocabulary.FOLDS


def _add_number(naming: Naming, words: list[str], number: str) -> None:
    """With the words that stand before it."""
    is_a_counter = number.isdigit() and bool(words) and words[-1] in vocabulary.COUNTERS | vocabulary.SWEEPS
    length = 0 if is_a_counter else _key_length(words)
    if is_a_counter:
        naming.remarks.append(number)
        if len(words[-1]) == 1:
            # The `t` of `t3` is a word only where it counts nothing.
            length = 1
            naming.remarks.append(words[-1])
    elif length:
        _add_param(naming, "_".join(words[-length:]), number)
    elif not words:
        naming.words.append(number)
    elif words[-1] in vocabulary.DATA_SETS:
        length = 1
        naming.data_sets.append(words[-1] + number)
    elif kind_of((words[-1],)):
        length = 1
        naming.numbered[words[-1]] = param_of(ParamKind.UNKNOWN, number)
    elif words[-1] not in vocabulary.MACHINES:
        naming.words.append(number)
    for word in words[: len(words) - length]:
        _add_word(naming, word)


def _add_free_text(naming: Naming, text: str) -> None:
    words: list[str] = []
    leading = None
    words_before = len(naming.words)
    for piece in _PIECE.finditer(text):
        if piece["word"]:
            words.append(piece["word"].lower())
        elif not piece.start() and piece["number"].isdigit():
            leading = piece["number"]
        else:
            _add_number(naming, words, piece["number"])
            words = []
    for word in words:
        _add_word(naming, word)
    if leading is None:
        return
    has_a_unit = text[len(leading) :][:1].isalpha()
    if has_a_unit or len(naming.words) > words_before:
        # As in `50pct`, `4layers` and `5-shot`, where it may be an amount and no counter.
        naming.words.append(leading)
    else:
        naming.remarks.append(leading)
        naming.bare_numbers.append(param_of(ParamKind.UNKNOWN, leading))


def _add_assignment(naming: Naming, key: str, value: str) -> None:
    """What stands before the first key may be joined to it, as in `bert_lr=0.1`."""
    words = key.lower().split("_")
    length = _key_length(words)
    if "." not in key and length and words[-length] not in vocabulary.SEEDS | vocabulary.TASKS:
        _add_free_text(naming, "_".join(words[:-length]))
        key = "_".join(words[-length:])
    _add_param(naming, key, value)


@lru_cache(maxsize=CACHED_NAMES)
def naming_of_part(name: str) -> Naming:
    """Of one file's or folder's name."""
    name, is_from_ray = _RAY_TRIAL.subn(",", _EXTENSION.sub("", name))
    name = _POINT_AS_LETTER.sub(".", _STAMP.sub(",", _SLURM_ARRAY.sub(r"\1_job", name)))
    naming = Naming(is_trial=bool(is_from_ray))
    for assignment in _ASSIGNMENT.finditer(name):
        _add_assignment(naming, assignment["key"], assignment["value"].rstrip("_"))
    _add_free_text(naming, _ASSIGNMENT.sub(",", name))
    if is_from_ray:
        # It rounds numbers and cuts long names short, and has the whole of them in `params.json`.
        naming.params = {key: param for key, param in naming.params.items() if param.kind is not ParamKind.UNKNOWN}
    return naming


def _is_made_up(name: str) -> bool:
    naming = naming_of_part(name)
    return bool(_MADE_UP.fullmatch(name)) and not (naming.data_sets or naming.params)


def naming_of(path: str, labels: Iterable[str] = (), is_from_a_tracker: bool = False) -> Naming:
    """Of a run's path below its sweep's folder, and of the names that its config gives it."""
    names = [name for name in path.split("/") if not (is_from_a_tracker and _is_made_up(name))]
    labels = (label.rstrip("/").rpartition("/")[2] for label in labels)
    names += [label for label in labels if label not in names and not _is_made_up(label)]
    parts = list(map(naming_of_part, names))
    return Naming(
        params={name: param for part in parts for name, param in part.params.items()},
        numbered={name: param for part in parts for name, param in part.numbered.items()},
        words=[word for part in parts for word in part.words],
        data_sets=[name for part in parts for name in part.data_sets],
        remarks=[word for part in parts for word in part.remarks],
        bare_numbers=[number for part in parts for number in part.bare_numbers],
        is_trial=any(part.is_trial for part in parts),
    )
