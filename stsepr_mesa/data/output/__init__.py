"""Writing results so that a failure, or a slip in `--out`, loses nothing.

`guard` drafts a result and moves it into place, `workspace` holds the lock and the draft, and `ownership`
says what may be replaced: never an input, and nothing but our own files as we wrote them.
"""

from stsepr_mesa.data.output.csv import write_csv
from stsepr_mesa.data.output.digests import digest
from stsepr_mesa.data.output.guard import output_file, output_folder
from stsepr_mesa.data.output.workspace import writing

__all__ = ["digest", "output_file", "output_folder", "write_csv", "writing"]
