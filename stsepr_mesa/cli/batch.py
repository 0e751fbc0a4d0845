"""`stsepr batch`."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from stsepr_mesa.cli import options
from stsepr_mesa.core.messages import InputError

Replicates = Annotated[
    int | None, typer.Option(metavar="N", help="Runs of each combination, on consecutive seeds.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", min=1, help="Local processes; else one a core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, which you must trust.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Delete the folder's runs of other settings or inputs.")
]
_FAILURES_SHOWN = 20


def batch(
    scenario: Annotated[
        str | None,
        typer.Argument(metavar="[SCENARIO]", help="A bundled name (nyc, paper/london) or a TOML file."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Try each value of a setting. Repeat it for more settings."),
    ] = None,
    replicates: Replicates = None,
    records: options.Records = None,
    persons: options.Persons = None,
    friends: options.Friends = None,
    timezone: options.Timezone = None,
    settings: options.Settings = None,
    data: Annotated[
        Path, typer.Option(metavar="DIR", help="What {data} stands for in the file's paths.")
    ] = Path("data"),
    workers: Workers = None,
    scheduler: Scheduler = None,
    trajectories: Annotated[bool, typer.Option("--trajectories", help="Keep each run's too.")] = False,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Else results/NAME-batch. The same folder resumes.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a scenario over swept values and replicates, and score every run."""
    from stsepr_mesa.batch.plan import Batch
    from stsepr_mesa.batch.runner import run_batch
    from stsepr_mesa.cli.progress import stages

    changes = options.changes_from(settings, records, persons=persons, friends=friends, timezone=timezone)
    axes = _parse_sweep(sweep or [])
    if scenario is None:
        name, count = options.result_name(None, records, "run"), 1 if replicates is None else replicates
        plan = Batch(changes, sweep=axes, replicates=count, name=name)
    else:
        plan = Batch.load(scenario, sweep=axes, replicates=replicates, data=data, changes=changes)
    out = out or Path("results", f"{plan.name}-batch")
    with resumable(out), stages() as stage:
        results = run_batch(
            plan,
            out,
            workers=workers,
            scheduler=scheduler,
            trajectories=trajectories,
            report=report,
            overwrite=overwrite,
            stage=stage,
        )
    typer.echo(f"{results}\nScores: {out / 'scores.csv'}" + f"\nReport: {out / 'report.html'}" * report)
    if results.failures:
        raise failed(results.failures)


def _parse_sweep(pairs: list[str]) -> dict[str, list[Any]]:
    """Values are read as `--set` reads one. A TOML array allows values that hold a comma."""
    axes: dict[str, list[Any]] = {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        key, values = key.replace("-", "_"), [value.strip() for value in text.split(",")]
        if not key or not all(values):
            raise InputError(f"--sweep {pair}: write it as KEY=A,B,C.")
        if key in axes:
            raise InputError(f"--sweep names {key} twice. Give all its values at once: {key}=A,B,C.")
        try:
            axes[key] = (
                tomllib.loads(f"v = {text}")["v"]
                if text.startswith("[")
                else [options.parse_settings([f"{key}={value}"]).popitem()[1] for value in values]
            )
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"--sweep {pair}: {error}") from None
    return axes


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """On Ctrl-C, say that the finished runs are kept."""
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"Interrupted. Finished runs are kept in {out}; the same command resumes.", err=True)
        raise typer.Exit(130) from None


def failed(failures: list[str]) -> typer.Exit:
    """Print the first failures, and return the exit to raise."""
    for failure in failures[:_FAILURES_SHOWN]:
        typer.echo(f"Failed: {failure}", err=True)
    typer.echo("runs.csv lists every failure. The same command tries those runs again.", err=True)
    return typer.Exit(1)
