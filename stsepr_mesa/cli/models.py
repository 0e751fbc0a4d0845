"""`stsepr models`."""

import textwrap
from typing import Annotated

import typer

from stsepr_mesa.core.messages import InputError


def models(
    name: Annotated[str | None, typer.Argument(help="Explain this model's parameters too.")] = None,
) -> None:
    """List the models, with their parameters and citations."""
    from stsepr_mesa.catalogue import CATALOGUE
    from stsepr_mesa.engine.parameters import Parameters

    if name is not None and name not in CATALOGUE:
        raise InputError(f"{name!r} is not a model; the models are {', '.join(CATALOGUE)}.")
    for key in [name] if name else CATALOGUE:
        model = CATALOGUE[key]
        values = Parameters(**model.settings)
        shown = {field: f"{field}={_text(getattr(values, field))}" for field in ("scheduler", *model.tunable)}
        lines = [f"{text}: {Parameters.model_fields[field].description}" for field, text in shown.items()]
        typer.secho(key, bold=True)
        for line in (model.summary, *(lines if name else [" ".join(shown.values())]), model.citation):
            typer.echo(
                textwrap.fill(
                    line, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
                )
            )
        typer.echo()
    typer.echo("Use one with: stsepr run nyc --model NAME --set KEY=VALUE")


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).lower()
