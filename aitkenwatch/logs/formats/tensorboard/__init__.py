"""TensorBoard event files: `records` finds and checks records, `events` decodes one, `layouts` decodes many."""

from aitkenwatch.logs.formats.tensorboard.event_file import EventFile

__all__ = ["EventFile"]
