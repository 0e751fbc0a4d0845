"""Widgets that carry a file between the browser and Python."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from stsepr_mesa.app import assets


class Upload(anywidget.AnyWidget):
    """A box to click or drop a file on. The file comes in pieces, and not at all if it is over the limit."""

    _esm = assets.script("upload.js")

    label = traitlets.Unicode().tag(sync=True)
    limit = traitlets.Int().tag(sync=True)

    def __init__(self, label: str, limit: int, on_file: Callable[[str, bytes | None], None]) -> None:
        """`on_file` gets the name and the content, which is None for a file over the limit."""
        super().__init__(label=label, limit=limit)
        self._on_file, self._content = on_file, bytearray()
        self.on_msg(self._receive)

    def _receive(self, _widget: object, piece: dict[str, Any], buffers: list[memoryview]) -> None:
        self._content[piece["offset"] :] = b"".join(buffers)
        too_large = max(piece["size"], len(self._content)) > self.limit
        if not too_large and len(self._content) < piece["size"]:
            self.send({"offset": len(self._content)})
            return
        content, self._content = self._content, bytearray()
        try:
            self._on_file(piece["name"], None if too_large else bytes(content))
        finally:
            self.send({"offset": None})


class Download(anywidget.AnyWidget):
    """Invisible. It makes the browser save a file."""

    _esm = assets.script("download.js")

    def save(self, name: str, content: bytes) -> None:
        """Send the content, which the browser offers under that name."""
        self.send({"name": name}, [content])
