"""Delimited text as a grid of text cells, indexed by the row numbers that a spreadsheet would show."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.headers import HEAD_ROWS

# Commas also come as decimal marks and spaces inside times, so a tie goes to the earlier one.
DELIMITERS = "\t;|, "
_HEAD_BYTES = 1 << 18
_MADE_INERT = r"^'('*[=+\-@\t\r])"  # by `write_csv`, so that a spreadsheet does not run the cell


class Dialect(NamedTuple):
    """What separates a text file's cells and its rows."""

    delimiter: str = ","
    newline: Literal["\n", "\r\n"] = "\n"


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


class Grid:
    """Cuts consecutive blocks of one UTF-8 file into cells, the way that its first rows are cut."""

    def __init__(self, first_block: bytes, name: str) -> None:
        self.name = name
        self.rows_read = 0
        head = first_block[:_HEAD_BYTES].decode(errors="ignore")
        csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))  # a polygon's WKT is one cell
        widths = {
            delimiter: Counter(len(row) for row in islice(_split(head, delimiter), HEAD_ROWS) if len(row) > 1)
            for delimiter in DELIMITERS
        }
        agreeing = {delimiter: max(counts.values(), default=0) for delimiter, counts in widths.items()}
        if max(agreeing[delimiter] for delimiter in DELIMITERS[:-1]) * 2 > agreeing[" "]:
            del agreeing[" "]
        self.delimiter = max(agreeing, key=agreeing.__getitem__)
        self.dialect = Dialect(self.delimiter, "\r\n" if "\r\n" in head else "\n")
        self.width = max(widths[self.delimiter], key=widths[self.delimiter].__getitem__, default=1)
        self.widest = max(widths[self.delimiter], default=1)
        # Arrow takes a quote after a space for a letter.
        self.padded_quotes = f'{self.delimiter} "' in head

    def cells(self, block: bytes) -> pd.DataFrame:
        """NaN where a row has ended. Cells past the widest of the first rows share one more column.

        `attrs["dialect"]` is the file's.
        """
        odd_rows: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            odd_rows[row.number] = row.text
            return "skip"

        if self.padded_quotes:
            block = block.replace(f'{self.delimiter} "'.encode(), f'{self.delimiter}"'.encode())
        names = [str(column) for column in range(self.width)]
        frame = pyarrow.csv.read_csv(
            pa.py_buffer(block or b"\n"),
            # Only a serial read numbers the rows that it sets aside.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
        frame.columns = range(self.width)
        frame.index += 1
        if odd_rows:
            frame.index = np.delete(np.arange(1, len(frame) + len(odd_rows) + 1), np.array([*odd_rows]) - 1)
            rows = (next(_split(text, self.delimiter), []) for text in odd_rows.values())
            cut = [self._fit(row) for row in rows]
            odd = pd.DataFrame(cut, index=[*odd_rows], dtype="str")
            frame = pd.concat([frame, odd]).sort_index()
        frame.index += self.rows_read
        self.rows_read += len(frame)
        if b'"' in block and max(block.count(end, 0, -2) for end in (b"\n", b"\r")) >= len(frame):
            self._check_quotes(frame)
        if b"'" in block:
            for column, cells in frame.items():
                if cells.str.startswith("'").any():
                    frame[column] = cells.str.replace(_MADE_INERT, r"\1", regex=True)
        frame.attrs["dialect"] = self.dialect
        return frame

    def _fit(self, row: list[str]) -> list[str | None]:
        if len(row) > self.widest:
            return [*row[: self.widest], "".join(row[self.widest :])]
        return [*row, *[None] * (self.widest + 1 - len(row))]

    def _check_quotes(self, frame: pd.DataFrame) -> None:
        """A quote that is left open turns the rows after it into one cell."""
        whole_row = rf"[\r\n](?:[^\r\n]*[{self.delimiter}]){{{min(max(self.width - 1, 1), 100)}}}"
        for _, cells in frame.items():
            swallowed = cells.str.contains(whole_row)
            if swallowed.any():
                raise InputError(f"{self.name}, row {swallowed.idxmax()}: a quotation mark is never closed.")
