"""YAML as plain mappings, lists and text.

The tree is built from the parser's events, so no tag constructs anything and none is an error. An alias shares its
anchor's node and so costs nothing here; `trees` bounds the walk.
"""

from collections.abc import Iterator
from itertools import chain

import yaml

from aitkenwatch.logs.config.trees import MAX_DEPTH, MAX_NODES, TooLargeError
from aitkenwatch.logs.model.config import UNKNOWN

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_OBJECT_FIELDS = ("dictitems", "_content", "_val", "state")
"""Where a dumped Python object, such as an EasyDict or an OmegaConf node, keeps what it holds."""


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, object] = {}
        self._merged_keys = 0

    def first_document(self) -> object:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                return self._node(event, depth=0)
        return None

    def _node(self, event: yaml.NodeEvent, depth: int) -> object:
        node: object
        if isinstance(event, yaml.ScalarEvent):
            node = event.value
        elif isinstance(event, yaml.AliasEvent):
            # An anchor counts once its node is whole, so a node cannot hold itself.
            return self._anchors.get(event.anchor, UNKNOWN)
        elif isinstance(event, yaml.MappingStartEvent):
            node = self._mapping(self._children(depth + 1), is_object="python/object" in (event.tag or ""))
        else:
            node = self._children(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> list[object]:
        """The nodes up to the end of the collection that has just begun."""
        if depth > MAX_DEPTH:
            raise TooLargeError
        children: list[object] = []
        for event in self._events:
            # Most events are plain scalars, and a call for each would be a tenth of reading a sweep.
            if type(event) is yaml.ScalarEvent and not event.anchor:
                children.append(event.value)
            elif isinstance(event, yaml.NodeEvent):
                children.append(self._node(event, depth))
            else:
                break
        return children

    def _mapping(self, keys_and_values: list[object], is_object: bool) -> object:
        pairs = zip(keys_and_values[::2], keys_and_values[1::2], strict=True)
        mapping = {key: value for key, value in pairs if isinstance(key, str)}
        if "<<" in mapping:
            inherited = mapping.pop("<<")
            mapping = self._merged(mapping, inherited if isinstance(inherited, list) else [inherited])
        if is_object:
            return next((mapping[name] for name in _OBJECT_FIELDS if name in mapping), mapping)
        return mapping

    def _merged(self, own: dict[str, object], inherited: list[object]) -> dict[str, object]:
        """A mapping's own keys win, and then those of the earlier parents."""
        parents = [parent for parent in inherited if isinstance(parent, dict)]
        self._merged_keys += len(inherited) + sum(map(len, parents))
        if self._merged_keys > MAX_NODES:
            raise TooLargeError
        return dict(chain.from_iterable(mapping.items() for mapping in [*reversed(parents), own]))


def yaml_tree(text: str) -> object:
    try:
        return _Builder(iter(_LOADER(text).get_event, None)).first_document()
    except yaml.YAMLError as error:
        raise ValueError("not YAML") from error
