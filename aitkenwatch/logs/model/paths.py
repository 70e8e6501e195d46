"""How absolute paths lie to each other, by their text alone."""

from collections.abc import Iterator


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.removesuffix("/") + "/")


def folders_above(path: str) -> Iterator[str]:
    """The nearest first."""
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        yield path
