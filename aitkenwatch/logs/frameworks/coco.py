"""The COCO evaluator, whose summary most detectors print: twelve lines that each open with a threshold."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_MAIN_FIGURE = re.compile(r"Average Precision  \(AP\) @\[ IoU=0\.50:0\.95 \| area=   all \| maxDets= *+\d++ \] = ")
_OTHER_FIGURE = re.compile(r"Average \w++ ++\(A[PR]\) @\[ IoU=.*")


class Coco(Framework):
    console_marks = ("@[ IoU=",)

    def plain_console(self, text: str) -> str:
        """`IoU=0.50` would pass for a score that never improves."""
        return _OTHER_FIGURE.sub("", _MAIN_FIGURE.sub("| val coco_mAP: ", text))
