"""TensorBoard event files.

`records` and `events` find, check and decode one record at a time, and are the reference. `scanning`, `layouts`,
`blobs` and `batches` do the same for thousands at once with numpy. `event_file` chooses between the two ways.
"""

from aitkenwatch.logs.formats.tensorboard.event_file import EventFile

__all__ = ["EventFile"]
