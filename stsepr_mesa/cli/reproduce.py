"""`stsepr reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from stsepr_mesa.cli.batch import Overwrite, Replicates, Scheduler, Workers, failed, resumable
from stsepr_mesa.cli.download import download as fetch


def reproduce(
    data: Annotated[Path, typer.Option(metavar="DIR", help="Where `stsepr download` put the data.")] = Path(
        "data"
    ),
    download: Annotated[bool, typer.Option("--download", help="Fetch the paper's data first.")] = False,
    boundary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="New York's boroughs, for Table 2's land tiles.")
    ] = None,
    replicates: Replicates = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The same folder resumes.")] = Path(
        "results/paper"
    ),
    overwrite: Overwrite = False,
) -> None:
    """Run the STS-EPR paper's experiments, and test its claims. It takes a few minutes."""
    from stsepr_mesa.batch.paper import reproduce as paper
    from stsepr_mesa.cli.progress import stages

    if download:
        fetch(data)
    try:
        with resumable(out), stages() as stage:
            found = paper.reproduce(
                out,
                data=data,
                boundary=boundary,
                replicates=replicates,
                stage=stage,
                workers=workers,
                scheduler=scheduler,
                overwrite=overwrite,
            )
    except paper.FailedRunsError as error:
        raise failed(error.failures) from None
    for claim in found.claims.itertuples():
        typer.echo(f"{claim.verdict:>17}  {claim.claim}")
    typer.echo(f"Report: {out / 'comparison' / 'report.html'}")
