"""What the bindings, the footer, the help and the command palette know of a key."""

from typing import NamedTuple


class Key(NamedTuple):
    keys: str
    shown: str
    action: str
    """An action of the app, or with `table.`, `chart.` or `why.` before it, of that panel."""
    description: str
