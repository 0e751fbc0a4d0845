"""The scripts and styles in static/, as text for widgets."""

import re
from pathlib import Path

_STATIC = Path(__file__).with_name("static")
_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)


def read(name: str) -> str:
    """The text of a file in static/."""
    return (_STATIC / name).read_text(encoding="utf-8")


def script(entry: str) -> str:
    """A module joined with those it imports, since a widget loads one text. They share one scope."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        source = read(name)
        for imported in _IMPORT.findall(source):
            add(imported)
        modules.setdefault(name, _IMPORT.sub("", source))

    add(entry)
    return "\n".join(modules.values())
