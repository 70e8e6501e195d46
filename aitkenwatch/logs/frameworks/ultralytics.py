"""Ultralytics, and YOLOv5 before it."""

import re
from dataclasses import replace

from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts

_PERIODIC = re.compile(r"epoch(\d+)\.pt")
_FITNESS = (
    "metrics/mAP50-95(M)",
    "metrics/mAP50-95(P)",
    "metrics/mAP50-95(B)",
    "metrics/mAP_0.5:0.95",
    "metrics/accuracy_top1",
)
"""What `best.pt` is chiefly selected by, for each task. Masks and poses add the boxes' figure to their own."""


class Ultralytics(Framework):
    config_names = ("opt",)

    def is_from_validation(self, name: str) -> bool:
        return name.startswith("metrics/")

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        for cosine in config.named("cos_lr"):
            facts = replace(facts, schedule="cosine" if cosine.flag else "linear")
            # A number of hours overrides the epochs, and may make the run longer or shorter.
            if config.at(cosine.section, "time").is_set:
                facts = facts.without_plan()
        return facts

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        if not folder.endswith("/weights"):
            return None
        if name == "best.pt":
            return SavedAt(is_best=True, best_by=_FITNESS)
        if name == "last.pt":
            return SavedAt(is_last=True, follows_every_point=True)
        found = _PERIODIC.fullmatch(name)
        return SavedAt(epoch=float(found[1]), first_epoch=0) if found else None
