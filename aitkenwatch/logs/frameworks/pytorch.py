"""The `SummaryWriter` of PyTorch and of tensorboardX, and the lines that PyTorch's tutorials print."""

import os
import re

from aitkenwatch.logs.frameworks.framework import Framework, Stream
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import role_of

_HPARAMS_FILE = re.compile(r"/\d{10}\.\d+/[^/]*$")
"""`add_hparams` writes a run's closing figures to a sub-folder named for the time."""
DATED_FOLDER = re.compile(r"(?P<above>.*)/runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*")
"""Where a `SummaryWriter` writes unless it is told. The Trainer of Hugging Face does the same below `output_dir`."""
_EPOCH_AND_STEP = re.compile(r"\n[ \t]*+\[ *+(\d++), *+(\d++)\](?!<std)")
"""As in `[1,  2000] loss: 2.2`. Open MPI labels lines `[1,0]<stdout>`."""
_CLOSING_ACCURACY = "* Acc@1 "
"""The ImageNet example and its descendants, such as DeiT, sum up an evaluation with it."""


def _has_events(folder: str) -> bool:
    try:
        return any("tfevents" in name for name in os.listdir(folder))
    except OSError:
        return False


class PyTorch(Framework):
    console_marks = ("* Acc@0 ", ",0]", " 0]")

    def event_stream(self, folder: str, log: Log) -> Stream | None:
        """`add_scalars(tag, {key: ...})` writes the tag to a folder of its own, `<tag>_<key>` or `<tag>/<key>`."""
        if len(log.series) != 1:
            return None
        ((tag, _),) = log.series
        parent, name = os.path.split(folder)
        prefix = tag.replace("/", "_") + "_"
        if name.startswith(prefix):
            stream = Stream(run_folder=parent, name=name.removeprefix(prefix))
        elif parent.endswith(f"/{tag}"):
            stream = Stream(run_folder=parent.removesuffix(f"/{tag}"), name=name)
        else:
            return None
        return stream if role_of(stream.name) or _has_events(stream.run_folder) else None

    def is_by_product(self, path: str, log: Log) -> bool:
        has_a_curve = any(series.count > 1 for series in log.series.values())
        return not has_a_curve and _HPARAMS_FILE.search(path) is not None

    def folder_above_logger(self, folder: str) -> str | None:
        found = DATED_FOLDER.fullmatch(folder) if "/runs/" in folder else None
        return found["above"] if found else None

    def is_a_trackers_folder(self, folder: str) -> bool:
        return self.folder_above_logger(folder) is not None

    def plain_console(self, text: str) -> str:
        if "*" in text:
            text = text.replace(_CLOSING_ACCURACY, "Test: Acc@1 ")
        return _EPOCH_AND_STEP.sub(r"\n[epoch \1, global_step \2]", "\n" + text).removeprefix("\n")
