"""`stsepr compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.core.messages import InputError

_SETTINGS = ("columns", "day_first", "encoding", "recorded_in", "trust", "outages", "min_people")


def compare(
    real: Annotated[Path, typer.Argument(help="Real records.")],
    synthetic: Annotated[Path, typer.Argument(help="Trajectories from any generator, or a run's folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For report.html and scores.csv.")],
    friends: options.Friends = None,
    timezone: options.Timezone = None,
    tile_size: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="Measure on such tiles; else the run's own, or 250."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help=f"Any of {', '.join(_SETTINGS)}."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score synthetic trajectories against real records."""
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.data.files import expanded
    from stsepr_mesa.data.output import output_folder
    from stsepr_mesa.metrics import comparison
    from stsepr_mesa.report.html import write_report
    from stsepr_mesa.runs.tables import stored_run
    from stsepr_mesa.scenario import Scenario

    reading = options.parse_settings(settings)
    if others := reading.keys() - set(_SETTINGS):
        raise InputError(f"compare takes only the settings {', '.join(_SETTINGS)}, not {min(others)!r}.")
    checked = Scenario(records=real, timezone=timezone, **reading)
    known: dict[str, Any] = {key: getattr(checked, key) for key in ("timezone", *_SETTINGS)}
    if run := stored_run(expanded(synthetic)):
        synthetic = run.trajectories
        known |= {"synthetic_friends": run.friendships if friends else None}
        known |= {"tiles": run.tiles} if tile_size is None else {}
    if tile_size is not None:
        known["tile_size"] = tile_size
    inputs = filter(None, (real, synthetic, friends))
    with output_folder(out, overwrite=overwrite, inputs=inputs) as folder, stages() as stage:
        stage("Comparing")
        result = comparison.compare(real, synthetic, friends, **known)
        facts = {"Real": real.name, "Synthetic": synthetic.name}
        write_report(result, folder, title=f"{synthetic.name} against {real.name}", facts=facts)
    typer.echo(f"{result.verdict}\nReport: {out / 'report.html'}")
