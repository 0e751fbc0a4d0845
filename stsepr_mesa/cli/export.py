"""`stsepr export`."""

import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.core.messages import InputError, note

if TYPE_CHECKING:
    import pandas as pd

_ON_ROADS = ("routes", "road_loads")
_OF_STAYS = ("occupancy", "trips", "flows", "contacts", "contact_time", *_ON_ROADS)
TABLES = ("stays", "trajectories", "tiles", *_OF_STAYS)
_FIRST_COUNT = 2_000_000  # rows
_SHAPED_BY = {
    "--per": ("flows", "road_loads"),
    "--crowd": ("contacts",),
    "--seed": ("contacts",),
    "--roads": _ON_ROADS,
}


class Format(StrEnum):
    """The choices of `--format`, which are also the files' endings."""

    parquet = "parquet"
    csv = "csv"
    gpkg = "gpkg"


class Period(StrEnum):
    """The choices of `--per`."""

    hour = "hour"
    day = "day"


def export(
    run: Annotated[Path, typer.Argument(help="The folder that `stsepr run` wrote.")],
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="A folder, a .gpkg file, or one table's .parquet or .csv.")
    ],
    what: Annotated[
        list[str] | None,
        typer.Option(metavar="TABLE,...", help=f"Any of {', '.join(TABLES)}. Else tiles, occupancy, flows."),
    ] = None,
    kind: Annotated[Format | None, typer.Option("--format", help="Else by --out, or parquet.")] = None,
    per: Annotated[
        Period | None, typer.Option(help="Split flows and road_loads by when trips leave.")
    ] = None,
    crowd: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Sample contacts in larger crowds; else 50.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Of that sample; else 0.")] = None,
    roads: Annotated[Path | None, typer.Option(metavar="FILE", help="GraphML; else the run's own.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run's stays, occupancy, flows, contacts or routes as Parquet, CSV or GeoPackage."""
    from stsepr_mesa.analysis import writers
    from stsepr_mesa.analysis.copresence import CROWD
    from stsepr_mesa.analysis.tables import RunTables
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.data.files import expanded
    from stsepr_mesa.data.output import output_file, output_folder
    from stsepr_mesa.data.stays import STAYS, TRAJECTORIES
    from stsepr_mesa.runs.tables import PROFILE, stored_run

    names = _table_names(what or ["tiles,occupancy,flows"])
    kind, one_file = _destination(out, kind, names)
    hourly_anyway = per == Period.hour and "occupancy" in names
    _check_used(
        names, {"--per": None if hourly_anyway else per, "--crowd": crowd, "--seed": seed, "--roads": roads}
    )
    stored = stored_run(expanded(run))
    if stored is None:
        raise InputError(f"{run} is not the folder of a run. Name one that `stsepr run` wrote.")

    tables = RunTables(
        stored.trajectories.parent, stored.tiles, per and per.value, crowd or CROWD, seed or 0, roads
    )
    # Not the run's whole folder, in which an export is welcome.
    inputs = [tables.folder / name for name in (STAYS, TRAJECTORIES, PROFILE, "run.json")]
    facts = tables.describe(names)
    if set(names) & set(_ON_ROADS):
        facts["roads"] = tables.roads_file.name
        inputs.append(tables.roads_file)
    if "warning" in facts:
        if one_file and kind == Format.csv:
            raise InputError(
                f"{facts['warning']} A lone CSV file has no room for that warning: name a folder as --out."
            )
        note(facts["warning"])

    rows = {}
    output = output_file if one_file else output_folder
    with output(out, overwrite=overwrite, inputs=inputs) as draft, stages() as stage:

        def shown(parts: "Iterator[pd.DataFrame]", name: str) -> "Iterator[pd.DataFrame]":
            stage(f"Writing {name}")
            done, due = 0, _FIRST_COUNT
            for part in parts:
                if done >= due:
                    stage(f"Writing {name}, {done:,} rows so far")
                    due = done * 4  # so that a log of any length gets a few lines
                done += len(part)
                yield part

        for name in names:
            path = draft if one_file else draft / f"{'export' if kind == Format.gpkg else name}.{kind}"
            if kind == Format.gpkg:
                rows[name] = writers.geopackage(shown(tables.layer_parts(name), name), path, name, facts)
            elif kind == Format.csv:
                rows[name] = writers.csv(shown(tables.parts(name), name), path)
            else:
                rows[name] = writers.parquet(shown(tables.parts(name), name), path, facts)
        if not one_file:
            description = json.dumps(facts | {"rows": rows}, indent=2)
            (draft / "export.json").write_text(description + "\n", encoding="utf-8")
    typer.echo("".join(f"{name}: {count:,} rows\n" for name, count in rows.items()) + f"Written to {out}")


def _table_names(lists: list[str]) -> list[str]:
    names = [name.strip().lower().replace("-", "_") for name in ",".join(lists).split(",")]
    if unknown := [name for name in names if name not in TABLES]:
        raise InputError(f"--what {unknown[0]!r} is not a table. The tables are {', '.join(TABLES)}.")
    return list(dict.fromkeys(names))


def _check_used(names: list[str], given: dict[str, object]) -> None:
    for flag, value in given.items():
        if value is not None and set(names).isdisjoint(_SHAPED_BY[flag]):
            raise InputError(
                f"{flag} would change nothing in {', '.join(names)}: it is for "
                f"{' and '.join(_SHAPED_BY[flag])}. Leave it out, or choose the table with --what."
            )


def _destination(out: Path, asked: Format | None, names: list[str]) -> tuple[Format, bool]:
    """The format, and whether `out` is a file."""
    by_suffix = Format.__members__.get(out.suffix.lower().removeprefix("."))
    if by_suffix is None:
        return asked or Format.parquet, False
    if asked not in (None, by_suffix):
        raise InputError(f"--format {asked} does not go with --out {out}.")
    if by_suffix != Format.gpkg and len(names) > 1:
        raise InputError(f"{out} can hold one table. Choose it with --what, or name a folder as --out.")
    return by_suffix, True
