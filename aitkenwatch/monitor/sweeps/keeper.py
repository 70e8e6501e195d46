"""Keeps the sweeps current. It ranks again only those in which a run has changed."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from aitkenwatch.logs.params import sweep_folders
from aitkenwatch.logs.params.secrets import masked
from aitkenwatch.monitor.place import Place, Sweep
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus
from aitkenwatch.monitor.sweeps.entry import Entry, Identity, Measure
from aitkenwatch.monitor.sweeps.judging import Judgement
from aitkenwatch.monitor.sweeps.lineup import Lineup
from aitkenwatch.monitor.sweeps.membership import by_measure, by_task_and_shape
from aitkenwatch.monitor.sweeps.pruning import Pruned

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Family:
    """Runs under one folder, with one task and one shape of config. It holds a sweep for each ranked series."""

    folder: str
    identities: tuple[Identity, ...]
    lineups: dict[tuple[Identity, ...], Lineup] = field(default_factory=dict)
    judgements: dict[str, Judgement] = field(default_factory=dict)
    """By the name of the sweep."""


def _shared_folder(entries: Sequence[Entry]) -> str:
    """As the user would type it."""
    first = entries[0]
    # What the first and the last in order have in common, all have.
    folders = [entry.identity.location + "/" for entry in entries]
    shared = os.path.commonpath([min(folders), max(folders)])
    return os.path.normpath(os.path.join(first.status.run.path, os.path.relpath(shared, first.identity.location)))


class Sweeps:
    """Tell it of each status with `update`, call `rank`, and read the statuses back with their places."""

    def __init__(self, settings: Settings) -> None:
        self.statuses: dict[str, RunStatus] = {}
        """Until the next `rank`, a run that has changed keeps its last place."""
        self.by_name: dict[str, Sweep] = {}
        """Replaced, and never altered."""
        self._settings = settings
        self._entries: dict[str, Entry] = {}
        self._places: dict[str, Place] = {}
        self._pruned = Pruned()
        self._families: list[_Family] = []
        self._family_of: dict[str, _Family] = {}
        self._changed: set[str] = set()
        self._must_regroup = False
        self.names_a_lost_run = False
        """Whether a sweep still holds a run that has gone. It must then be ranked before it is shown."""

    def was_pruned(self, key: str) -> bool:
        return key in self._pruned

    def judgements(self) -> Iterator[tuple[Sweep, Judgement]]:
        for family in self._families:
            for name, judgement in family.judgements.items():
                yield self.by_name[name], judgement

    def remove(self, key: str) -> None:
        self.statuses.pop(key, None)
        self.names_a_lost_run |= self._places.pop(key, None) is not None
        self._pruned.forget(key)
        self._must_regroup |= self._entries.pop(key, None) is not None

    def update(self, status: RunStatus) -> None:
        key = status.key
        if status.curves is None:
            self.remove(key)
            self.statuses[key] = status
            return
        before = self._entries.get(key)
        entry = self._entries[key] = Entry(status, status.curves, before)
        self._must_regroup |= before is None or entry.identity is not before.identity
        self._changed.add(key)
        place = self._places.get(key)
        self.statuses[key] = self._pruned.applied_to(status, place, is_fresh=False) if place else status

    def rank(self) -> bool:
        """Says whether anything was ranked."""
        if not (self._changed or self._must_regroup):
            return False
        due = self._regroup() if self._must_regroup else set()
        due.update(self._family_of[key] for key in self._changed if key in self._family_of)
        kept = {name for family in self._families if family not in due for name in family.judgements}
        self.by_name = {name: sweep for name, sweep in self.by_name.items() if name in kept}
        for family in self._families:
            if family in due:
                self._rank(family)
        self._changed, self._must_regroup, self.names_a_lost_run = set(), False, False
        return True

    def _regroup(self) -> set[_Family]:
        """Returns the families that are new."""
        identities = [self._entries[key].identity for key in sorted(self._entries)]
        folders = sweep_folders([identity.location for identity in identities])
        by_folder = defaultdict(list)
        for identity in identities:
            by_folder[folders.get(identity.location, "/")].append(identity)
        before = {(family.folder, family.identities): family for family in self._families}
        self._families = [
            before.get((folder, tuple(group))) or _Family(folder, tuple(group))
            for folder, members in by_folder.items()
            for group in by_task_and_shape(folder, members)
        ]
        self._family_of = {identity.key: family for family in self._families for identity in family.identities}
        return set(self._families) - set(before.values())

    def _rank(self, family: _Family) -> None:
        entries = [self._entries[identity.key] for identity in family.identities]
        lineups, family.lineups, family.judgements = family.lineups, {}, {}
        unplaced = {entry.identity.key for entry in entries}
        try:
            for measure, members in by_measure(entries):
                if len(members) > 1:
                    identities = tuple(entry.identity for entry in members)
                    family.lineups[identities] = lineups.get(identities) or Lineup(family.folder, identities)
                    self._judge(family, measure, members, family.lineups[identities])
                    unplaced.difference_update(identity.key for identity in identities)
        except Exception:
            # Each run is still judged by itself.
            logger.debug("cannot rank the runs in %r", family.folder, exc_info=True)
        for key in unplaced:
            self._places.pop(key, None)
            self._pruned.forget(key)
            self.statuses[key] = self._entries[key].status

    def _judge(self, family: _Family, measure: Measure, entries: list[Entry], lineup: Lineup) -> None:
        judgement = Judgement(
            measure=measure, entries=entries, lineup=lineup, settings=self._settings, pruned=self._pruned
        )
        folder = masked(_shared_folder(entries))
        names = (f"{folder} ({number})" if number > 1 else folder for number in count(1))
        name = next(name for name in names if name not in self.by_name)
        places = judgement.places(name)
        self.by_name[name] = judgement.sweep(name)
        family.judgements[name] = judgement
        for entry, place in zip(entries, places, strict=True):
            status = entry.status
            if status.key in self._changed or place != self._places.get(status.key):
                self._places[status.key] = place
                if self._settings.prune:
                    self._pruned.review(status, place, measure.name)
                self.statuses[status.key] = self._pruned.applied_to(status, place, is_fresh=True)
