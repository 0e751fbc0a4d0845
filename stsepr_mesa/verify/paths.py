"""A report is passed around, so its notes name files but not the folders that they lie in."""

import os
import re
from pathlib import Path

from stsepr_mesa.data.tables import source_name
from stsepr_mesa.verify.settings import UseCase

# Where each file is one person, its name is that person's id.
_ROW_OF_A_PART = re.compile(r" \(first at row \d+ of .*\)")


def without_paths(text: str, use: UseCase) -> str:
    """A note, with each of the use case's files called by its name alone."""
    text = _ROW_OF_A_PART.sub("", text)
    values = [*dict(use.scenario).values(), *use.protocol.trajectories.values()]
    for value in values:
        if isinstance(value, tuple) and value and isinstance(value[0], Path):
            text = text.replace(source_name(value), "the files")
    paths = [path for value in values for path in (value if isinstance(value, tuple) else [value])]
    for path in sorted((path for path in paths if isinstance(path, Path)), key=lambda path: -len(str(path))):
        text = text.replace(str(path), path.name) if len(path.parts) > 1 else text
        if path.is_absolute() and path.parent.name:  # what a pattern matched lies beside it
            text = text.replace(f"{path.parent}{os.sep}", "")
    return text
