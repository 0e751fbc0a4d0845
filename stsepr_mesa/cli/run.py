"""`stsepr run`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.core.messages import InputError, collect_notes, logger, note


class EngineName(StrEnum):
    """The choices of `--engine`."""

    mesa = "mesa"
    compiled = "compiled"


def _say_how_to_resume(error: type[BaseException] | None, checkpoint: Path, out: Path) -> None:
    if error is KeyboardInterrupt and checkpoint.exists():
        typer.echo(f"Interrupted. To continue, repeat the command with: --resume --out {out}", err=True)
        raise typer.Exit(130)


def run(
    scenario: options.ScenarioName = None,
    records: options.Records = None,
    persons: options.Persons = None,
    zones: options.Zones = None,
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
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: Annotated[bool, typer.Option("--resume", help="Continue from the last checkpoint.")] = False,
    checkpoint_every: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Time between checkpoints; inf for none.")
    ] = 300,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Split the people over this Dask cluster, which you must trust."
        ),
    ] = None,
) -> None:
    """Generate trajectories, and report how close they are to the real ones."""
    from stsepr_mesa.batch.split import ClusterRun
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.cli.unfinished import checkpoint_of, claim, run_output, stopped_run
    from stsepr_mesa.engine.ahead import compiled_meanwhile
    from stsepr_mesa.fitting.inputs import load_inputs, read_tables
    from stsepr_mesa.interventions.dates import dates
    from stsepr_mesa.metrics.census import describe_totals
    from stsepr_mesa.model import MobilityModel
    from stsepr_mesa.movement.ties import ChangingTies
    from stsepr_mesa.report.held_out import held_out, verdict_text
    from stsepr_mesa.runs.checkpoint import Checkpoint
    from stsepr_mesa.runs.folder import run_begun, write_population_report, write_run_report

    sources = {"records": records, "persons": persons, "zones": zones, "friends": friends}
    period = {"start": start, "days": days, "timezone": timezone}
    chosen = options.scenario_from(
        scenario, settings, **sources, **period, tile_size=tile_size, model=model, people=people, seed=seed
    )
    if scheduler and ChangingTies.applies(chosen):
        logger.warning("Ties that form or fade cannot be split across workers, so this machine does the run.")
        scheduler = None
    if scheduler and engine == EngineName.mesa:
        raise InputError("--scheduler does not go with --engine mesa.")
    name = options.result_name(scenario, records or ([zones] if zones else None), "run")
    place = claim(out or (stopped_run(name) if resume else None), name)
    out, saved, comparison, trial = place.out, checkpoint_of(place.out), None, None
    with ExitStack() as stack:
        stack.push(lambda kind, *_: _say_how_to_resume(kind, saved, out))
        folder = stack.enter_context(run_output(place, resume, overwrite, chosen.input_paths))
        notes, stage = stack.enter_context(collect_notes()), stack.enter_context(stages())
        placing = stack.enter_context(ExitStack())
        if engine == EngineName.compiled and not scheduler:
            placing.enter_context(compiled_meanwhile([rule.name for rule in chosen.rules]))
        stage("Reading and fitting")
        tables = read_tables(chosen)
        inputs = load_inputs(chosen, tables=tables)
        stage("Placing people (the first run also compiles the rules)")
        simulated: MobilityModel
        if scheduler:
            simulated = ClusterRun(chosen, scheduler, inputs=inputs, folder=saved.parents[1], finish=False)
            stack.callback(simulated.simulation.close)
        else:
            simulated = MobilityModel(chosen, engine=engine.value, inputs=inputs, folder=saved.parents[1])
        checkpoint = Checkpoint(simulated, saved)
        if resume and saved.exists():
            stage("Reading the checkpoint")
            checkpoint.restore()
            logger.warning("Resuming at %s.", f"{simulated.now:%Y-%m-%d %H:%M}")
        elif resume:
            logger.warning("There is no checkpoint for %s, so the run starts from the beginning.", out)
        simulated.check_disk(output=True)
        placing.close()
        checkpoint.run_to_end(checkpoint_every, stage("Simulating" + " on the cluster" * bool(scheduler)))
        if not scheduler:
            simulated.simulation.forget_places()  # to make room for the report
        census = inputs.profile.census if inputs.profile.census and inputs.profile.census.counts else None
        has_real = inputs.profile.reference or inputs.profile.day_reference
        if report and not (has_real or census):
            note("There is no report, since the scenario holds nothing of real people to compare with.")
        try:
            matched = census and describe_totals(simulated.population(), census)
            progress = stage("Writing stays and trajectories")
            with run_begun(simulated, folder) as finish:
                if report and (has_real or census):
                    progress = stage("Comparing")
                    if has_real:
                        trial = held_out(chosen, tables)
                        comparison = write_run_report(simulated, folder, name, notes, trial, tables, progress)
                    else:
                        write_population_report(simulated, folder, name, notes)
                    progress = stage("Finishing the tables")
                rows = finish(progress)
        except KeyboardInterrupt:
            stage("Saving a checkpoint")
            checkpoint.save()
            raise
    made = len(simulated.ids)
    records_left = rows.records - made  # a person's first row is a placement
    typer.echo(
        f"{made:,} {'person' if made == 1 else 'people'} made {rows.stays:,} stays "
        f"and {records_left:,} records under {chosen.model}.\n"
        f"Stays: {out / 'stays.parquet'}\nTrajectories: {out / 'trajectories.parquet'}"
    )
    for each in chosen.interventions:
        typer.echo(f"What if: {each.describe()}, {dates(each)}.")
    if matched:
        typer.echo(matched)
    if comparison:
        typer.echo(verdict_text(comparison, trial))
    if comparison or (report and census):
        typer.echo(f"Report: {out / 'report.html'}")
