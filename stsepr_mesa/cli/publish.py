"""`stsepr publish`."""

from pathlib import Path
from typing import Annotated

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.publish.guarantee import DELTA, Guarantee

_PRIVATE = "-private"


def publish(
    epsilon: Annotated[
        float, typer.Option(metavar="E", help="The budget of privacy. Smaller is safer, and 1 is usual.")
    ],
    scenario: Annotated[str | None, typer.Argument(metavar="[SCENARIO]", help="A TOML file.")] = None,
    records: options.Records = None,
    persons: options.Persons = None,
    zones: options.Zones = None,
    friends: Annotated[Path | None, typer.Option(metavar="FILE", help="Accepted, and left out.")] = None,
    boundary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A public outline of the map.")
    ] = None,
    stations: Annotated[Path | None, typer.Option(metavar="FILE", help="A public table of stations.")] = None,
    start: Annotated[str | None, typer.Option(metavar="DATE", help="When the public period begins.")] = None,
    days: Annotated[float | None, typer.Option(metavar="D", help="Its length.")] = None,
    people: Annotated[
        int | None, typer.Option(metavar="N", help="Generate this many; else a noisy count of the real ones.")
    ] = None,
    timezone: options.Timezone = None,
    tile_size: options.TileSize = None,
    delta: Annotated[float, typer.Option(metavar="P", help="The chance that the bound of ε fails.")] = DELTA,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Of the run. The noise has none.")] = None,
    settings: options.Settings = None,
    report: Annotated[bool, typer.Option(help=f"Compare with the real data, in OUT{_PRIVATE}.")] = True,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say how the files are read. It spends nothing.")
    ] = False,
) -> None:
    """Write synthetic data with a differential privacy guarantee for each person or household."""
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.cli.unfinished import claim
    from stsepr_mesa.data.output import output_folder
    from stsepr_mesa.data.output.guard import check_folder
    from stsepr_mesa.data.output.workspace import real_path
    from stsepr_mesa.publish.owner import Source

    guarantee = Guarantee(epsilon, delta)
    sources = {"records": records, "persons": persons, "zones": zones, "friends": friends}
    public = {"boundary": boundary, "stations": stations, "start": start, "days": days, "timezone": timezone}
    chosen = options.scenario_from(
        scenario, settings, **sources, **public, tile_size=tile_size, people=people, seed=seed
    )
    if dry_run:
        unit = Source.read(chosen).form.unit
        typer.echo(f"These data can be published, with the guarantee for each {unit}. Nothing was spent.")
        return
    place = claim(out, "release")
    out, comparison = place.out, None
    private = real_path(out).with_name(real_path(out).name + _PRIVATE)
    with stages() as stage:
        with place.output(overwrite, chosen.input_paths) as folder:
            if report:  # before the budget is spent
                check_folder(private, overwrite=overwrite, inputs=chosen.input_paths)
            stage("Reading")
            source = Source.read(chosen)
            model = source.publish(guarantee, folder, stage)
        if report:
            stage("Comparing, for you alone")
            try:
                with output_folder(private, overwrite=overwrite, inputs=chosen.input_paths) as folder:
                    comparison = source.compare(model, out, folder)
            except InputError as error:
                note(f"The release is written, but could not be compared with the real data. {error}")
    if not report and private.exists():
        note(f"{private} compares an earlier release with the real data, and not this one.")
    typer.echo(
        f"Published {len(model.ids):,} synthetic people with {guarantee} for each real {source.form.unit}.\n"
        f"Hand out: {out}\nReport: {out / 'report.html'}\n"
        "Publishing these people again spends more, even if this release is replaced."
    )
    if comparison:
        typer.echo(f"{comparison.headline}\nPrivate, do not share: {private / 'report.html'}")
