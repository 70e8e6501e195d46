"""Console output, such as `slurm-123.out`: `line` reads one line, `templates` many alike, and `parser` a whole log."""

from aitkenwatch.logs.formats.console.parser import Console

__all__ = ["Console"]
