"""Console output, such as `slurm-123.out`.

One line goes from `tokens` to `mentions`, its syntax, and then to `line`, its meaning, which draws on `labels`,
`counters` and `headings`. `sieve` picks the lines worth that, `templates` reads many alike ones at once, and `layouts`
rewords values that are spread over several.
`parser` follows a whole log, with `plans` for its length and `ending` for how it ended.
"""

from aitkenwatch.logs.formats.console.parser import Console

__all__ = ["Console"]
