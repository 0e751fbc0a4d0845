"""`stsepr fit`."""

from pathlib import Path
from typing import Annotated

import typer

from stsepr_mesa.cli import options


def fit(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Such as city.profile.json.")],
    scenario: options.ScenarioName = None,
    records: options.Records = None,
    persons: options.Persons = None,
    zones: options.Zones = None,
    friends: options.Friends = None,
    timezone: options.Timezone = None,
    tile_size: options.TileSize = None,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn a profile of aggregates from records, a survey or zones, so that runs no longer need them."""
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.data.output import output_file
    from stsepr_mesa.fitting import inputs
    from stsepr_mesa.fitting.borrowing import describe

    sources = {"records": records, "persons": persons, "zones": zones, "friends": friends}
    chosen = options.scenario_from(scenario, settings, **sources, timezone=timezone, tile_size=tile_size)
    with output_file(out, overwrite=overwrite, inputs=chosen.input_paths) as path, stages() as stage:
        stage("Reading and fitting")
        profile = inputs.fit(chosen)
        profile.save(path)
    fitted = "diaries" if profile.kind == "survey" else f"people over {profile.days:g} days"
    if chosen.records is None and profile.census:
        typer.echo(f"Laid {len(profile.census.zones):,} zones on {profile.tiles.describe()}.")
    else:
        typer.echo(f"Fitted {profile.people:,} {fitted} on {profile.tiles.describe()}.")
    if profile.borrowed:
        typer.echo(f"Borrowed: {describe(profile.borrowed)}.")
    typer.echo(f"Use it with: stsepr run --set profile={out}")
