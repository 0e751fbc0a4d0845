"""Carrying a file between the browser and Python."""

from typing import Any

import anywidget

from stsepr_mesa.app import assets

File = tuple[str, bytes | None]  # a name and the content, which is None for a file over the limit


class Receiver:
    """Puts files together from the pieces that `sender.js` sends. A piece may be lost, or come twice."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._partial: dict[str, tuple[str, bytearray | None]] = {}  # by box: the token, and all so far

    def take(self, piece: dict[str, Any], buffers: list[memoryview]) -> tuple[int | None, File | None]:
        """The offset of the piece that is wanted next, if any is, and the file if this piece ended it."""
        key, token = piece["key"], piece["token"]
        if self._partial.get(key, [None])[0] != token:
            self._partial[key] = token, bytearray()
        if (content := self._partial[key][1]) is None:
            return None, None
        if piece["offset"] == len(content):
            content += b"".join(buffers)
        too_large = max(piece["size"], len(content)) > self._limit
        if not too_large and len(content) < piece["size"]:
            return len(content), None
        self._partial[key] = token, None
        return None, (piece["name"], None if too_large else bytes(content))


class Download(anywidget.AnyWidget):
    """Invisible. It makes the browser save a file."""

    _esm = assets.script("download.js")

    def save(self, name: str, content: bytes) -> None:
        """Send the content, which the browser offers under that name."""
        self.send({"name": name}, [content])
