"""`stsepr run`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.messages import collect_notes, note


class EngineName(StrEnum):
    mesa = "mesa"
    compiled = "compiled"


def run(
    scenario: options.ScenarioName = None,
    records: options.Records = None,
    friends: options.Friends = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="See `stsepr models`.")] = None,
    people: Annotated[int | None, typer.Option(metavar="N", help="Generate this many people.")] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2012-04-10T08:00.")] = None,
    days: Annotated[float | None, typer.Option(metavar="D", help="Else as many as the records span.")] = None,
    timezone: options.Timezone = None,
    tile_size: options.TileSize = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Else 0.")] = None,
    engine: Annotated[EngineName, typer.Option(help="Both give the same result.")] = EngineName.compiled,
    settings: options.Settings = None,
    report: Annotated[bool, typer.Option(help="Compare with the real data.")] = True,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Else a new folder in results/.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Generate trajectories, and report how close they are to the real ones."""
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.data.output import output_folder
    from stsepr_mesa.fitting.inputs import load_inputs, read_tables
    from stsepr_mesa.model import MobilityModel
    from stsepr_mesa.report.held_out import held_out
    from stsepr_mesa.report.run import write_run, write_run_report

    sources = {"records": records, "friends": friends, "timezone": timezone, "tile_size": tile_size}
    chosen = options.scenario_from(
        scenario, settings, **sources, model=model, people=people, start=start, days=days, seed=seed
    )
    name = Path(scenario or records or "run").stem
    out = out or options.unused_folder(name)
    comparison = None
    with output_folder(out, overwrite=overwrite) as folder, collect_notes() as notes, stages() as stage:
        stage("Reading and fitting")
        tables = read_tables(chosen)
        inputs = load_inputs(chosen, tables=tables)
        stage("Placing people (the first run also compiles the rules)")
        simulated = MobilityModel(chosen, engine=engine.value, inputs=inputs)
        simulated.run_to_end(stage("Simulating"))
        count = write_run(simulated, folder, stage("Writing trajectories"))
        if report and inputs.profile.reference is None:
            note("There is no report, since the scenario has no real records or profile to compare with.")
        elif report:
            stage("Comparing")
            comparison = write_run_report(simulated, folder, name, notes, held_out(chosen, tables))
    typer.echo(
        f"{len(simulated.ids):,} people made {count - len(simulated.ids):,} moves under {chosen.model}.\n"
        f"Trajectories: {out / 'trajectories.parquet'}"
    )
    if comparison:
        typer.echo(f"{comparison.headline}\nReport: {out / 'report.html'}")
