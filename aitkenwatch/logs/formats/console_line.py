"""What one line of console output says: which of its numbers are steps, losses and scores."""

import re
from typing import NamedTuple

from aitkenwatch.logs.names import Kind, axis_of, meaning_of, role_of, without_role, words

NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?![\d.])|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]?(?i:nan|inf)\b"
STAMP = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d"
_TOKEN = re.compile(rf"(?P<stamp>{STAMP})|(?<![\w.@])(?P<number>{NUMBER})(?:\s*(?:/|of)\s*(?P<total>\d[\d,]*\d|\d))?")
_LABEL = re.compile(
    r"""([A-Za-z][\w/@.-]*(?: [A-Za-z][\w/@.-]*)*)["')]?\s*[:=#]?\s*(?:tensor\(|np\.float\d+\(|["'\[(])?\s*$"""
)
_ROLE_WORD = re.compile(
    r"(?i)(?<![\w/.-])(train(?:ing)?|val(?:id(?:at(?:e|ion|ing))?)?|eval(?:uat\w+)?|test(?:ing)?)(?![\w/.])"
)
_FILLER = ("value", "is", "of", "was")
_ANNOUNCEMENT = re.compile(r"(?i)\b(best|sav(ed|ing)|improved?|decreased|load(ed|ing)|resum\w+)\b")
_LABEL_REACH = 80


class Field(NamedTuple):
    name: str
    start: int
    end: int


def _label(text: str) -> list[str]:
    found = _LABEL.search(text[-_LABEL_REACH:])
    label = found[1].split(" ") if found else []
    return label[:-1] if len(label) > 1 and label[-1].lower() in _FILLER else label


def _metric_name(label: list[str]) -> str | None:
    """The last words of a label that still describe a metric."""
    if [word.lower() for word in label[-2:]] == ["learning", "rate"]:
        return "learning rate"
    if meaning_of(" ".join(label[-2:])).kind is Kind.GRADIENT:
        return " ".join(label[-2:])
    if not label or meaning_of(label[-1]).kind is Kind.OTHER:
        return None
    name = " ".join(label[-3:] if len(label) <= 3 else label[-2:])
    if len(label) > 1 and (meaning_of(label[-1]).kind is Kind.RATE or not without_role(label[-1])):
        return label[-1]
    return name if meaning_of(name).kind is not Kind.OTHER else None


def fields_in(line: str) -> list[Field]:
    """The numbers worth keeping. Steps are named `step` and `epoch`, their totals `total steps` and `total epochs`."""
    axes: dict[str, tuple[int, list[Field]]] = {}
    metrics: dict[str, Field] = {}
    stamp, previous, held_out, after_held_out = [], 0, False, False
    for token in _TOKEN.finditer(line):
        before, previous = line[previous : token.start()], token.end()
        if token["stamp"]:
            stamp = [Field("timestamp", *token.span())]
            continue
        label = _label(before)
        name = _metric_name(label)
        if name and not without_role(name) and token["number"].isdigit():
            name = None
        context = before if name is None else before[: before.rfind(name.partition(" ")[0])]
        if roles := _ROLE_WORD.findall(context):
            held_out = role_of(roles[-1]) == "validation"
        axis = axis_of(label[-1]) if label else None
        if label == ["s"] and line.startswith("s:"):
            axis = axis_of("step")
        elif not label and not metrics and (token["total"] or (not before.strip() and token["number"].isdigit())):
            # A bare count: `120 train 3.2`, the `[10/391]` after an epoch, or a progress bar's.
            axes.setdefault("step", (99, [Field("step", *token.span("number"))]))
        if axis and axis.what != "wall" and not (token["number"].count(".") and axis.what == "step"):
            fields = [Field(axis.what, *token.span("number"))]
            fields += [Field(f"total {axis.what}s", *token.span("total"))] if token["total"] else []
            if axis.rank < axes.get(axis.what, (100,))[0]:
                axes[axis.what] = axis.rank, fields
        elif name and not _ANNOUNCEMENT.search(line, 0, token.start()):
            kind, role, _ = meaning_of(name)
            if name == "eval" and line.startswith("s:"):
                name = "eval accuracy"
            elif role is None and (
                (held_out and kind is Kind.LOSS) or (kind is Kind.SCORE and held_out | after_held_out)
            ):
                name = f"val {name}"
            after_held_out = role == "validation" or (after_held_out and role is None)
            metrics.setdefault(name, Field(name, *token.span("number")))
    if not metrics:
        announces_epoch = "epoch" in axes and "step" not in axes and len(words(line[: axes["epoch"][1][0].start])) < 12
        ends_there = announces_epoch and len(re.findall("[A-Za-z]+", line[axes["epoch"][1][-1].end :])) == 0
        return axes["epoch"][1] if ends_there and not _ANNOUNCEMENT.search(line) else []
    if "epoch" in axes and "step" in axes:
        # Beside an epoch, `of 391` is the length of that epoch and not the plan.
        del axes["step"][1][1:]
    found = [*stamp, *(field for _, fields in axes.values() for field in fields), *metrics.values()]
    return sorted(found, key=lambda field: field.start)


def template_of(line: str, fields: list[Field]) -> re.Pattern[str]:
    """A pattern for the lines that differ from this one only in their numbers, with a group for each field."""
    parts, previous = [], 0
    for field in fields:
        literal = re.escape(line[previous : field.start])
        parts.append(re.sub(r"(?<![\w@])\d+", r"\\d+", literal))
        parts.append("(" + re.sub(r"\d+", r"\\d+", re.escape(line[field.start : field.end])) + ")")
        previous = field.end
    return re.compile("".join(parts))
