"""Users' text inside XML."""

import re
from xml.sax.saxutils import escape

from stsepr_mesa.core.messages import InputError

PART_ROWS = 50_000  # people or trips that are turned into text at a time
# A parser would read raw tabs and line ends in an attribute as spaces.
_ENTITIES = {'"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def escaped(value: object) -> str:
    """Text that reads back the same, between tags or between double quotes."""
    text = str(value)
    if _FORBIDDEN.search(text):
        raise InputError(f"{text!r} has a control character, which XML cannot hold.")
    return escape(text, _ENTITIES)


def prologue(facts: dict[str, str]) -> str:
    """A file's declaration, and the facts in a comment."""
    about = "".join(f"  {name}: {escaped(text)}\n" for name, text in facts.items())
    about = about.replace("--", "-&#45;")  # which would end the comment
    return f'<?xml version="1.0" encoding="utf-8"?>\n<!--\n{about}-->\n'
