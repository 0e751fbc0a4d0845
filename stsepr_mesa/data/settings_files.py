"""Scenario, batch and verification files: TOML that extends a `base`, with paths relative to itself."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.files import expanded

# Given a key, its value and the folder of the file that states them: the value with absolute paths.
Anchor = Callable[[str, Any, Path], Any]

_BACKSLASHES = "Within double quotes, TOML takes \\ for an escape: write paths with /, or in single quotes."


def overlay(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Later settings win, and later records or a later profile replace an earlier one of either."""
    replaced = (
        {"records", "profile"} if any(changes.get(k) is not None for k in ("records", "profile")) else ()
    )
    return {key: value for key, value in settings.items() if key not in replaced} | dict(changes)


def anchor_tables(tables: Any, anchor: Anchor, folder: Path) -> Any:
    """A list of `[[tables]]` with each value anchored. Anything else is left for validation to refuse."""
    if not isinstance(tables, list):
        return tables
    return [
        {key: anchor(key, value, folder) for key, value in table.items()}
        if isinstance(table, dict)
        else table
        for table in tables
    ]


@dataclass(frozen=True)
class SettingsFiles:
    """Reads such files, knowing the folder of the bundled ones and which keys hold paths."""

    bundled: Path
    table_keys: tuple[str, ...]
    profile_keys: tuple[str, ...]
    area_keys: tuple[str, ...]  # lists of tables, each of which may have an `area`

    def find(self, source: str | Path, folder: Path = Path()) -> Path:
        """The file of a bundled name, or else of a path from `folder`."""
        path = self.bundled_file(source, ".toml") or folder / expanded(source)
        if not path.is_file():
            names = ", ".join(sorted(file.stem for file in self.bundled.glob("*.toml")))
            raise InputError(f"{source} is neither a file nor a bundled scenario ({names}).")
        return path.resolve()

    def bundled_file(self, name: Any, suffix: str) -> Path | None:
        """The bundled file that a bare name stands for. A `Path` is never such a name."""
        found = (path for path in self.bundled.glob(f"*{suffix}") if path.name.removesuffix(suffix) == name)
        return next(found, None)

    def read(self, source: str | Path, anchor: Anchor | None = None) -> dict[str, Any]:
        """A file's settings over those of its `base`, not yet validated.

        A kind of file that has paths under keys of its own gives an `anchor` that knows them.
        """
        chain: dict[Path, dict[str, Any]] = {}
        folder = Path()
        while (path := self.find(source, folder)) not in chain:
            chain[path] = _parse(path, source)
            if "base" not in chain[path]:
                break
            source, folder = str(chain[path].pop("base")), path.parent
        else:
            raise InputError(f"{path.name} is its own base, directly or through another file.")
        settings: dict[str, Any] = {}
        anchor = anchor or self.anchor
        for path, own in reversed(chain.items()):
            settings = overlay(settings, {key: anchor(key, value, path.parent) for key, value in own.items()})
        return settings

    def anchor(self, key: str, value: Any, folder: Path) -> Any:
        """A scenario's setting from a file in `folder`, with a relative path made absolute."""
        if key in self.area_keys:
            return anchor_tables(value, _anchor_area, folder)
        if key == "records" and isinstance(value, list):
            return [self.anchor(key, each, folder) for each in value]
        if key in self.table_keys or (
            key in self.profile_keys and not self.bundled_file(value, ".profile.json")
        ):
            return _absolute(value, folder)
        return value


def _anchor_area(key: str, value: Any, folder: Path) -> Any:
    return _absolute(value, folder) if key == "area" else value


def _absolute(value: Any, folder: Path) -> Any:
    if not isinstance(value, str):
        return value
    if min(value, default=" ") < " ":  # "data\new.csv" holds a line break
        raise InputError(f"{value!r} is not a file name. {_BACKSLASHES}")
    return folder / expanded(value.replace("\\", "/"))  # a file from Windows runs anywhere


def _parse(path: Path, source: str | Path) -> dict[str, Any]:
    if path.suffix.lower() in (".csv", ".tsv", ".gz", ".parquet", ".xlsx"):
        raise InputError(f"{source} is a table, not a scenario. Give it as the records: --records {source}")
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{source} is not in UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        advice = f" {_BACKSLASHES}" if "\\" in text else ""
        raise InputError(f"{source} cannot be read as TOML: {error}.{advice}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{source} cannot be read as TOML: {error}") from None
