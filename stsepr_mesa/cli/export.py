"""`stsepr export`. Each thing that it can write is a file in `exports/`."""

import json
import os
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.core.messages import InputError, each_note_once, note
from stsepr_mesa.exports import NAMES

if TYPE_CHECKING:
    import pandas as pd

    from stsepr_mesa.exports.base import Export
    from stsepr_mesa.runs.reading import RunFolder

FORMAT, VERSION = "stsepr-export", 1
_FIRST_COUNT = 2_000_000  # rows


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
        Path, typer.Option(metavar="PATH", help="A folder, a .gpkg file, or the file of a single export.")
    ],
    what: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help=f"Any of {', '.join(NAMES)}. Else tiles, occupancy, flows."),
    ] = None,
    kind: Annotated[Format | None, typer.Option("--format", help="Else by --out, or parquet.")] = None,
    overwrite: options.Overwrite = False,
    # Each option from here on goes to the exports that have a field of its name.
    per: Annotated[
        Period | None, typer.Option(help="Split flows and road_loads by when trips leave.")
    ] = None,
    crowd: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Sample contacts in larger crowds; else 50.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Of that sample; else 0.")] = None,
    day: Annotated[
        str | None,
        typer.Option(metavar="WHICH", help="weekend, all, monday... or a date, for planners; else weekday."),
    ] = None,
    hours: Annotated[
        str | None, typer.Option(metavar="7-10,...", help="Bands of hours for zone_flows, omx and traffic.")
    ] = None,
    residents: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Scale those up to N people; else by the census.")
    ] = None,
    zones: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Polygons or points; else the run's own.")
    ] = None,
    zone_column: Annotated[str | None, typer.Option(metavar="NAME", help="The ids in that file.")] = None,
    roads: Annotated[Path | None, typer.Option(metavar="FILE", help="GraphML; else the run's own.")] = None,
) -> None:
    """Write a run's stays, flows, contacts or traffic as tables, or for OpenMatrix, MATSim and SUMO."""
    given = {option: value for option, value in locals().items() if value is not None}
    for general in ("run", "out", "what", "kind", "overwrite"):
        given.pop(general, None)

    from stsepr_mesa.analysis import writers
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.data.files import expanded
    from stsepr_mesa.data.output import output_file, output_folder
    from stsepr_mesa.data.stays import STAYS, TRAJECTORIES
    from stsepr_mesa.exports.base import FileExport, TableExport
    from stsepr_mesa.runs.reading import RunFolder
    from stsepr_mesa.runs.tables import PROFILE, stored_run

    names = _names(what or ["tiles,occupancy,flows"])
    stored = stored_run(expanded(run))
    if stored is None:
        raise InputError(f"{run} is not the folder of a run. Name one that `stsepr run` wrote.")
    source = RunFolder(stored.trajectories.parent, stored.tiles, _nearest_folder(out))
    chosen = _exports(names, source, given)
    files = {each.name: each.file for each in chosen if isinstance(each, FileExport)}
    kind, one_file = _destination(out, kind, names, files)

    # Not the run's whole folder, in which an export is welcome.
    inputs = [source.folder / name for name in (STAYS, TRAJECTORIES, PROFILE, "people.parquet", "run.json")]
    inputs += [path for each in chosen for path in each.inputs()]
    with stages() as stage:
        stage("Reading the run")
        facts = _facts(source, chosen)
    if "warning" in facts:
        has_room = chosen[0].holds_facts if isinstance(chosen[0], FileExport) else kind != Format.csv
        if one_file and not has_room:
            raise InputError(
                f"{facts['warning']} A lone {out.suffix[1:].upper()} file has no room for that warning: "
                "name a folder as --out."
            )
        note(facts["warning"])

    rows = {}
    output = output_file if one_file else output_folder
    with output(out, overwrite=overwrite, inputs=inputs) as draft, stages() as stage, each_note_once():

        def shown(parts: "Iterator[pd.DataFrame]", name: str) -> "Iterator[pd.DataFrame]":
            done, due = 0, _FIRST_COUNT
            for part in parts:
                if done >= due:
                    stage(f"Writing {name}, {done:,} rows so far")
                    due = done * 4  # so that a log of any length gets a few lines
                done += len(part)
                yield part

        for name, each in zip(names, chosen, strict=True):
            stage(f"Writing {name}")
            file = files.get(name, f"{'export' if kind == Format.gpkg else name}.{kind}")
            path = draft if one_file else draft / file
            own = _facts(source, [each])
            if not isinstance(each, TableExport):
                assert isinstance(each, FileExport)
                rows[name] = each.write(path, own)
            elif kind == Format.gpkg:
                rows[name] = writers.geopackage(shown(each.layer_parts(), name), path, name, own)
            elif kind == Format.csv:
                rows[name] = writers.csv(shown(each.parts(), name), path)
            else:
                rows[name] = writers.parquet(shown(each.parts(), name), path, own)
        if not one_file:
            description = json.dumps(facts | {"rows": rows}, indent=2)
            (draft / "export.json").write_text(description + "\n", encoding="utf-8")
    for each in chosen:
        about = f" ({facts[each.name]})" if each.name in facts else ""
        typer.echo(f"{each.name}: {rows[each.name]:,} {each.unit}{about}")
    typer.echo(f"Written to {out}")


def _nearest_folder(out: Path) -> Path:
    """One that exists, on the disk that the user chose for the output."""
    from stsepr_mesa.data.output.workspace import real_path

    return next(folder for folder in real_path(out).parents or [real_path(out)] if os.path.isdir(folder))  # noqa: PTH112


def _names(lists: list[str]) -> list[str]:
    names = [name.strip().lower().replace("-", "_") for name in ",".join(lists).split(",")]
    if unknown := [name for name in names if name not in NAMES]:
        raise InputError(f"--what {unknown[0]!r} is not an export. The exports are {', '.join(NAMES)}.")
    return list(dict.fromkeys(names))


def _exports(names: list[str], source: "RunFolder", given: dict[str, Any]) -> "list[Export]":
    """The named exports, each with its own options. An option that none of them takes is refused."""
    from stsepr_mesa.core.components import discover
    from stsepr_mesa.exports.base import Export

    known = discover("stsepr_mesa.exports", Export)
    for option, value in given.items():
        takers = [name for name, each in known.items() if each.takes(option, value)]
        if set(names).isdisjoint(takers):
            raise InputError(
                f"--{option.replace('_', '-')} would change nothing in {', '.join(names)}: it is for "
                f"{', '.join(takers)}. Leave it out, or choose the export with --what."
            )
    plain = {option: value.value if isinstance(value, StrEnum) else value for option, value in given.items()}
    return [
        known[name](source, **{key: plain[key] for key in plain.keys() & known[name].options()})
        for name in names
    ]


def _facts(source: "RunFolder", chosen: "list[Export]") -> dict[str, str]:
    """What travels with the files."""
    facts: dict[str, object] = {"format": FORMAT, "version": VERSION}
    facts |= {key: source.description.get(key) for key in ("warning", "timezone")}
    for each in chosen:
        facts |= each.facts()
    return {key: str(value) for key, value in facts.items() if value is not None}


def _destination(
    out: Path, asked: Format | None, names: list[str], files: dict[str, str]
) -> tuple[Format, bool]:
    """The format of the tables, and whether `out` is a file. `files` names those of other formats."""
    if asked and len(files) == len(names):
        raise InputError(f"--format would change nothing in {', '.join(names)}: it is for tables.")
    suffix = out.suffix.lower()
    by_suffix = Format.__members__.get(suffix.removeprefix("."))
    fitting = [name for name, file in files.items() if Path(file).suffix == suffix]
    # `plans.xml` for `plans.xml.gz` is a slip, and not the name of a folder.
    if not (by_suffix or any(suffix in Path(file).suffixes for file in files.values())):
        return asked or Format.parquet, False
    if by_suffix and asked not in (None, by_suffix):
        raise InputError(f"--format {asked} does not go with --out {out}.")
    if by_suffix != Format.gpkg and len(names) > 1:
        raise InputError(f"{out} can hold one table. Choose it with --what, or name a folder as --out.")
    if other := [name for name in files if name not in fitting]:
        raise InputError(f"{other[0]} is a file like {files[other[0]]}, not {out}. Name a folder as --out.")
    return by_suffix or Format.parquet, True
