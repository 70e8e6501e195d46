"""Keeps URLs out of what is printed. Their paths and queries are often all that a stranger needs to use them."""

import re
from collections.abc import Iterable

_FROM_A_URL_ON = re.compile(r"""['"]?[\w+.-]*://.*""")
_AFTER_THE_SCHEME = re.compile(r"""://([^\s'"]+)""")
_PIECE = re.compile(r"[\w%~-]{6,}")
"""Chosen: the shortest part of a URL that is taken for a secret when it is quoted by itself."""


def without_urls(text: str) -> str:
    """A notification URL may hold spaces, so the rest of its line goes with it."""
    return _FROM_A_URL_ON.sub("<URL>", text)


def without_pieces(text: str, sources: Iterable[str]) -> str:
    """Also without the parts of the URLs in `sources`: a server's refusal may quote the path or the token alone."""
    urls = [url for source in sources for url in _AFTER_THE_SCHEME.findall(source)]
    text = without_urls(text)
    for piece in sorted({piece for url in urls for piece in _PIECE.findall(url)}, key=len, reverse=True):
        text = text.replace(piece, "***")
    return text
