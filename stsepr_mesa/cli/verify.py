"""`stsepr verify`."""

from pathlib import Path
from typing import Annotated

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.core.messages import InputError, without_notes


def verify(
    scenario: Annotated[
        str | None, typer.Argument(metavar="[SCENARIO]", help="A TOML file with one or more use cases.")
    ] = None,
    records: options.Records = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind", metavar="KIND", help="check-ins, vehicle, camera, payment or cellular; else inferred."
        ),
    ] = None,
    stations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ids and positions of stations or towers.")
    ] = None,
    friends: options.Friends = None,
    timezone: options.Timezone = None,
    tile_size: Annotated[
        list[float] | None,
        typer.Option(
            metavar="METRES", help="Repeat it for more. Else 1000, and 500 and 2000 too for vehicles."
        ),
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it for more; else every model.")
    ] = None,
    trajectories: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Enter trajectories made elsewhere.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Runs of each model; else 5.")] = None,
    settings: options.Settings = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find which mobility model suits your data."""
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.cli.unfinished import claim
    from stsepr_mesa.verify import protocol
    from stsepr_mesa.verify.settings import load_use_cases

    paths = trajectories or []
    distinct = len({path.name for path in paths}) == len(paths)
    files = {path.name if distinct else str(path): path for path in paths}
    flags = {"kind": kind, "stations": stations, "friends": friends, "timezone": timezone, "seeds": seeds}
    repeated = {"tile_size": tile_size or None, "models": model or None, "trajectories": files or None}
    changes = options.changes_from(settings, records, **flags, **repeated)
    if reserved := changes.keys() & {"scenario", "stage"}:
        raise InputError(f"{min(reserved)!r} is not a setting.")
    cases = without_notes(lambda: load_use_cases(scenario, changes))
    sources = [
        path for case in cases for path in (*case.scenario.input_paths, *case.protocol.trajectories.values())
    ]
    place = claim(out, f"verify-{options.result_name(scenario, records, 'records')}")
    inputs = [path for path in sources if isinstance(path, Path)]
    with place.output(overwrite, inputs) as folder, stages() as stage:
        result = protocol.verify(scenario, stage=stage, **changes)
        stage("Writing the report")
        result.write_into(folder)
    typer.echo(f"{result}\nReport: {place.out / 'report.html'}")
