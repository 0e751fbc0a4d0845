"""`stsepr download`."""

from pathlib import Path
from typing import Annotated

import typer


def download(
    folder: Annotated[Path, typer.Argument(help="The files go into its subfolder 'foursquare'.")] = Path(
        "data"
    ),
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A mirror of the published folder.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Fetch the files that are here already, too.")
    ] = False,
) -> None:
    """Fetch the STS-EPR paper's public check-ins and friendships for New York and London."""
    from rich.console import Console
    from rich.progress import Progress

    from stsepr_mesa.data import download as published

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Downloading", total=len(published.CHECKSUMS))
        paths = published.download(
            folder,
            base_url=base_url or published.BASE_URL,
            overwrite=overwrite,
            progress=lambda _: bar.advance(task),
        )
    for path in paths:
        typer.echo(path)
    typer.echo(published.CREDIT, err=True)
