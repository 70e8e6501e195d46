"""Which of a run's files are current, where reruns, ranks and checkpoints have left several."""

import math
import os
from typing import NamedTuple

from aitkenwatch.logs import formats
from aitkenwatch.logs.files.discovery import CHECKPOINT
from aitkenwatch.logs.model.names import Kind, meaning_of
from aitkenwatch.logs.model.track import Unit
from aitkenwatch.logs.runs.places import Source

Key = tuple[str, Unit]
RUN_AVERAGES = ("train_loss", "train/train_loss")
"""What Hugging Face's Trainer calls the mean loss of the whole run, which it logs once on closing."""
_SAME_SAVE_SECONDS = 2.0


class Attempt(NamedTuple):
    files: list[Source]
    began: float | None = None
    """The wall time at which it replaced an earlier attempt, if it did."""


def main_loss(source: Source) -> Key | None:
    """The loss that best shows how far a file's training has got."""
    losses = [
        (meaning.role == "validation", meaning.rank, -track.count.bit_length(), key)
        for key, track in source.log.tracks.items()
        if (meaning := meaning_of(key[0])).kind is Kind.LOSS and (track.count > 1 or key[0] not in RUN_AVERAGES)
    ]
    return min(losses)[-1] if losses else None


def _wall_span(source: Source) -> tuple[float, float]:
    walls = [wall for track in list(source.log.tracks.values())[:20] if (wall := track.points().wall) is not None]
    if not walls:
        return -math.inf, math.inf
    return min(float(wall[0]) for wall in walls), max(float(wall[-1]) for wall in walls)


def _starts_over(later: Source, earlier: list[Source]) -> bool:
    """Whether a file begins a new attempt, where a resume would carry on from a checkpoint."""
    main = main_loss(later)
    for key, track in later.log.tracks.items():
        before = [source.log.tracks[key].points() for source in earlier if key in source.log.tracks]
        if not before:
            continue
        new = track.points()
        if key == main and meaning_of(key[0]).role != "validation" and new.step[0] <= before[0].step[0]:
            return bool(before[-1].step[-1] > before[0].step[0] or new.step[-1] > new.step[0])
        if key[0] == "train/epoch" and new.step[0] > before[-1].step[-1] and new.value[0] < before[-1].value[-1]:
            return True
    return False


def _checkpoint_number(source: Source) -> float:
    found = CHECKPOINT.fullmatch(os.path.basename(os.path.dirname(source.tail.path)))
    return int(found[1]) if found else math.inf


def _newest_checkpoint(sources: list[Source]) -> Source:
    """Time decides first, since an earlier attempt may have left a checkpoint with a higher number."""
    newest = max(source.tail.modified for source in sources)
    return max((it for it in sources if it.tail.modified > newest - _SAME_SAVE_SECONDS), key=_checkpoint_number)


def current_attempt(sources: list[Source]) -> Attempt:
    """Of one stream's files, in order, those of the latest attempt and of one rank."""
    if len(sources) == 1 or sources[0].tail.format is formats.MLFLOW_METRIC:
        return Attempt(sources)
    if sources[0].tail.format is formats.TRAINER_STATE:
        return Attempt([_newest_checkpoint(sources)])
    spans = {source: _wall_span(source) for source in sources}
    kept: list[Source] = []
    began = None
    for source in sorted(sources, key=lambda source: (spans[source][0], source.tail.path)):
        main, start = main_loss(source), spans[source][0]
        rivals = [it for it in kept if main in it.log.tracks and start < spans[it][1]]
        if main and rivals:
            # Ranks race each other, so the first keeps its place unless it has clearly fallen behind.
            if source.log.tracks[main].count > 1.1 * rivals[-1].log.tracks[main].count + 20:
                kept[kept.index(rivals[-1])] = source
        elif kept and _starts_over(source, kept):
            kept, began = [source], start
        else:
            kept.append(source)
    return Attempt(kept, began)
