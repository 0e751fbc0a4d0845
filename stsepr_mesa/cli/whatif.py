"""`stsepr whatif`."""

from pathlib import Path
from typing import Annotated

import typer

from stsepr_mesa.cli import options


def whatif(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A scenario with interventions.")],
    seeds: Annotated[int, typer.Option(metavar="N", help="How many pairs of runs.")] = 10,
    settings: options.Settings = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run a scenario with and without its interventions, and report the differences."""
    from stsepr_mesa.cli.progress import stages
    from stsepr_mesa.cli.unfinished import claim
    from stsepr_mesa.whatif.report import headline, instead
    from stsepr_mesa.whatif.study import check_study, run_study

    chosen, name = options.scenario_from(scenario, settings), Path(scenario).stem
    check_study(chosen, seeds)
    place = claim(out, f"{name}-whatif")
    with place.output(overwrite, chosen.input_paths) as folder, stages() as stage:
        study = run_study(
            chosen, seeds, progress=stage(f"Reading, fitting and running {seeds} pairs of runs")
        )
        stage("Writing the report")
        study.write(folder, f"What if: {name}")
    found = f"{headline(study)}\n{instead(study)}" if study.touched else headline(study)
    typer.echo(f"{found}\nReport: {place.out / 'report.html'}")
