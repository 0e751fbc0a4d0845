"""The options that several commands share, and the scenario that they describe."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from stsepr_mesa.core.messages import InputError

if TYPE_CHECKING:
    from stsepr_mesa.scenario import Scenario

ScenarioName = Annotated[
    str | None,
    typer.Argument(
        metavar="[SCENARIO]", help="A bundled name (nyc, london, santiago, nyc-census) or a TOML file."
    ),
]
Records = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Real records: a file, a folder or a pattern. Repeat it for more."),
]
Persons = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A travel survey's people; --records is then its trips.")
]
Zones = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Polygons or points with `zone` and `population`.")
]
Friends = Annotated[Path | None, typer.Option(metavar="FILE", help="Friendships, as pairs of ids.")]
Timezone = Annotated[str | None, typer.Option(metavar="ZONE", help="The local zone, such as Europe/London.")]
TileSize = Annotated[float | None, typer.Option(metavar="METRES", help="The side of a tile; else 250.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any scenario setting. Repeat it for more."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Else a new folder in results/.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """Values stay text for the scenario to validate, except `none` and TOML arrays and tables."""
    settings: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise InputError(f"--set {pair}: write it as KEY=VALUE.")
        try:
            value = tomllib.loads(f"v = {text}")["v"] if text.startswith(tuple("[{\"'")) else text
        except (ValueError, RecursionError) as error:
            raise InputError(f"--set {pair}: {error}") from None
        key, _, inner = key.partition(".")
        key = key.replace("-", "_")
        value = _none(key) if text.lower() == "none" else value
        if inner and not isinstance(settings.get(key, {}), dict):
            raise InputError(f"--set {pair}: {key} was already set to something that is not a table.")
        settings[key] = {**settings.get(key, {}), inner: value} if inner else value
    return settings


def _none(key: str) -> str | None:
    """No value, unless the word is one of the setting's choices."""
    from stsepr_mesa.scenario import Scenario

    field = Scenario.model_fields.get(key)
    return "none" if field and "none" in get_args(field.annotation) else None


def changes_from(pairs: list[str] | None, records: list[Path] | None = None, **flags: Any) -> dict[str, Any]:
    """What `--set` says, and over it the options that were given."""
    flags["records"] = None if not records else records[0] if len(records) == 1 else tuple(records)
    return parse_settings(pairs) | {key: value for key, value in flags.items() if value is not None}


def scenario_from(name: str | None, pairs: list[str] | None, **flags: Any) -> "Scenario":
    """The named scenario with the command line's changes, or else those alone."""
    from stsepr_mesa.scenario import Scenario

    changes = changes_from(pairs, **flags)
    return Scenario(**changes) if name is None else Scenario.load(name, **changes)


def result_name(scenario: str | None, records: list[Path] | None, otherwise: str) -> str:
    """After the scenario or the records. A pattern such as `cabs/*.txt` gives its folder's name.

    Of several files none gives its name, which may be a person's id.
    """
    path = Path(scenario or (records[0] if records and len(records) == 1 else otherwise))
    plain = (part.stem for part in (path, *path.parents) if set(part.stem).isdisjoint("*?"))
    return next(plain).strip(".") or otherwise
