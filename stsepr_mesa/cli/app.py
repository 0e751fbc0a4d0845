"""`stsepr app`."""

import webbrowser
from contextlib import suppress
from threading import Thread
from typing import Annotated

import typer

from stsepr_mesa.cli import options


def app(
    scenario: options.ScenarioName = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="Else 8765, or any that is free.")
    ] = None,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
    basemap: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Tiles for the Streets box, with {z}/{x}/{y}; else OpenStreetMap's."
        ),
    ] = None,
) -> None:
    """Watch a model run on a map, in a browser."""
    from stsepr_mesa.app.live_map import OPENSTREETMAP
    from stsepr_mesa.app.server import check_basemap, listen, serve
    from stsepr_mesa.app.workspace import Workspace
    from stsepr_mesa.cli.progress import stages

    scenario, basemap = scenario or "nyc", basemap or OPENSTREETMAP
    check_basemap(basemap)
    with listen(port) as listener:
        with stages() as stage:
            stage("Checking the scenario (the first run also compiles the rules)")
            Workspace(scenario).warm_up()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        typer.echo(f"The app is at {address} (Ctrl+C stops it)")
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            serve(listener, scenario, basemap)
