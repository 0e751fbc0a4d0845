"""The `stsepr` command. Each subcommand imports the numeric stack only when it runs."""

import codecs
import io
import logging
import sys
import unicodedata
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from stsepr_mesa.cli.app import app
from stsepr_mesa.cli.batch import batch
from stsepr_mesa.cli.compare import compare
from stsepr_mesa.cli.download import download
from stsepr_mesa.cli.export import export
from stsepr_mesa.cli.fit import fit
from stsepr_mesa.cli.models import models
from stsepr_mesa.cli.prepare import prepare
from stsepr_mesa.cli.publish import publish
from stsepr_mesa.cli.reproduce import reproduce
from stsepr_mesa.cli.run import run
from stsepr_mesa.cli.verify import verify
from stsepr_mesa.cli.whatif import whatif
from stsepr_mesa.core.messages import InputError, logger


class _Command(TyperCommand):
    """Refuses an option of one value that is given twice, of which Typer would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args([*args])
        for option in given:
            if (
                isinstance(option, TyperOption)
                and not (option.multiple or option.is_flag)
                and given.count(option) > 1
            ):
                raise InputError(f"{option.opts[0]} is given more than once, and takes one value.")
        return super().parse_args(ctx, args)


commands = typer.Typer(
    help="Generate synthetic human mobility, and see how realistic it is. Start with: stsepr run nyc",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print the user's records
    rich_markup_mode=None,
)
for command in (
    run,
    app,
    fit,
    publish,
    compare,
    export,
    whatif,
    verify,
    batch,
    reproduce,
    models,
    download,
    prepare,
):
    commands.command(cls=_Command)(command)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar replaces it while it shows.
        print(f"Note: {record.getMessage()}", file=sys.stderr)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """The nearest plain characters, for a console whose code page lacks some: ő as o, a minus as a hyphen."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans("−–×", "--x"))
    letters = (each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return "".join(letters).encode("ascii", "replace").decode(), error.end


def main(arguments: list[str] | None = None) -> None:
    """Run a command line. A user's mistake prints one message, and exits with status 2."""
    codecs.register_error("stsepr", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="stsepr")
    # With no home to write in, matplotlib uses a temporary folder, and would say so at length.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    notes = _Notes()
    logger.addHandler(notes)
    try:
        commands(arguments, prog_name="stsepr")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"Error: {error.filename} cannot be opened: {error.strerror}.", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(notes)
