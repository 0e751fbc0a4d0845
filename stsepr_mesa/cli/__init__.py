"""The `stsepr` command. Each subcommand imports the numeric stack only when it runs."""

import logging
import sys

import typer

from stsepr_mesa.cli.app import app
from stsepr_mesa.cli.batch import batch
from stsepr_mesa.cli.compare import compare
from stsepr_mesa.cli.download import download
from stsepr_mesa.cli.export import export
from stsepr_mesa.cli.fit import fit
from stsepr_mesa.cli.models import models
from stsepr_mesa.cli.prepare import prepare
from stsepr_mesa.cli.reproduce import reproduce
from stsepr_mesa.cli.run import run
from stsepr_mesa.cli.verify import verify
from stsepr_mesa.cli.whatif import whatif
from stsepr_mesa.messages import InputError, logger

commands = typer.Typer(
    help="Generate synthetic human mobility, and see how realistic it is. Start with: stsepr run nyc",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print the user's records
    rich_markup_mode=None,
)
for command in (run, app, fit, compare, export, whatif, verify, batch, reproduce, models, download, prepare):
    commands.command()(command)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar replaces it while it shows.
        print(f"Note: {record.getMessage()}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    notes = _Notes()
    logger.addHandler(notes)
    try:
        commands(arguments, prog_name="stsepr")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(notes)
