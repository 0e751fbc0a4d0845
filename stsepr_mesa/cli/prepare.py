"""`stsepr prepare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stsepr_mesa.cli import options

if TYPE_CHECKING:
    from stsepr_mesa.data.prepare import Step


def prepare(
    checkins: Annotated[Path, typer.Argument(help="Rows of user, venue, UTC time and offset.")],
    venues: Annotated[Path, typer.Argument(help="Rows of venue, latitude and longitude.")],
    friends: Annotated[Path, typer.Argument(help="Rows of two users.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for records.parquet and friends.parquet.")],
    boundary: Annotated[Path | None, typer.Option(metavar="FILE", help="The area, as polygons.")] = None,
    bbox: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="WEST SOUTH EAST NORTH", help="The area, as a box in degrees."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="First local date or time to keep.")
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="First local date or time to drop.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="By default, the area's.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read dates such as 03/04/2012.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The code page of files that are not Unicode.")
    ] = None,
    merge_seconds: Annotated[float, typer.Option(help="Check-ins this close in time become one.")] = 7.0,
    overwrite: options.Overwrite = False,
) -> None:
    """Cut a raw check-in dump down to one area's connected people, as the STS-EPR paper does."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    from stsepr_mesa.data import prepare as dump
    from stsepr_mesa.data.output import output_folder

    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    inputs = filter(None, (checkins, venues, friends, boundary))
    with (
        output_folder(out, overwrite=overwrite, inputs=inputs) as folder,
        Progress(*columns, console=Console(stderr=True), transient=True) as bar,
    ):
        task = bar.add_task("Reading friendships")
        prepared = dump.prepare(
            checkins,
            venues,
            friends,
            boundary=boundary,
            bbox=bbox,
            start=start,
            end=end,
            timezone=timezone,
            day_first=day_first,
            encoding=encoding,
            merge_seconds=merge_seconds,
            progress=lambda what, rows: bar.update(task, description=f"Read {rows:,} {what}"),
        )
        prepared.records.to_parquet(folder / "records.parquet", index=False)
        prepared.friends.to_parquet(folder / "friends.parquet", index=False)
    _print_steps(prepared.steps)
    typer.echo(f"Wrote records.parquet and friends.parquet ({len(prepared.friends):,} friendships) to {out}")


def _print_steps(steps: "list[Step]") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    def left_and_dropped(now: int | None, before: int | None) -> tuple[str, str]:
        return "" if now is None else f"{now:,}", "" if now is None or before is None else f"{before - now:,}"

    counts = (Column(name, justify="right") for name in ("Check-ins", "dropped", "People", "dropped"))
    table = Table("Step", *counts, box=box.SIMPLE_HEAD)
    checkins = people = None
    for step in steps:
        table.add_row(
            step.name, *left_and_dropped(step.checkins, checkins), *left_and_dropped(step.people, people)
        )
        checkins, people = step.checkins, step.people
    Console().print(table)
