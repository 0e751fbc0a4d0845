"""Which row of a text file or sheet names its columns, if any does."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import mode
from typing import NamedTuple, TypeAlias

import pandas as pd

from stsepr_mesa.data.columns import USUAL_NAMES, plain, spellings
from stsepr_mesa.data.values import is_number

HEAD_ROWS = 200
# Given a file's first rows, the names of its columns if it is a known format without a header.
Headerless: TypeAlias = Callable[[list[list[str]]], Sequence[str] | None]
# A time of day, a date, a coordinate or a Unix time. Nobody calls a column that.
_VALUE = re.compile(r".*\d:\d\d.*|\d+[-/.]\d+[-/.]\d+|[+-]?\d+[.,]\d{3,}|\d{9,}")


class Header(NamedTuple):
    """The names of the columns. Where none are written or known, they are the positions, from 1."""

    names: list[str]
    is_written: bool = True
    is_known: bool = False  # whether they are those of a known format that has no header


def read_header(
    grid: pd.DataFrame, names: Sequence[str], chosen: Mapping[str, str], headerless: Headerless | None
) -> tuple[Header, int]:
    """The header, and how many rows come before the data."""
    named = [name for name in chosen.values() if not name.isdecimal()]
    known = {usual for name in names for usual in USUAL_NAMES[name]} | set(map(plain, named))
    cells = grid.head(HEAD_ROWS).to_numpy().tolist()
    head = [[cell.strip() for cell in row if isinstance(cell, str)] for row in cells]
    row = _find_header(head, known)
    if row is None:
        row = _first_full_row(head)
        rows = [cells for cells in head[row:] if any(cells)]
        if not rows:
            return Header([]), len(head)
        width = mode(map(len, rows))
        if headerless and len(named) == len(chosen) and (usual := headerless(rows)):
            return Header([*usual, *[""] * (width - len(usual))], is_known=True), row
        if any(map(_VALUE.fullmatch, rows[0])) and set(named).isdisjoint(rows[0]):
            return Header([str(place + 1) for place in range(width)], is_written=False), row
    # R numbers its rows, and writes no cell above the numbers.
    body = [cells for cells in head[row + 1 :] if any(cells)]
    if body and all(cells[0] == str(n) and any(cells[len(head[row]) :]) for n, cells in enumerate(body, 1)):
        return Header(["", *head[row]]), row + 1
    return Header(head[row]), row + 1


def fits_layout(rows: list[list[str]], fits: Callable[[list[str]], bool]) -> bool:
    """Whether a file starts with a row of a known layout. If only that row is damaged, it has a number."""
    first, *others = rows
    return fits(first) or (any(map(is_number, first)) and sum(map(fits, others)) * 2 > len(others))


def _find_header(head: Sequence[Sequence[str]], known: Collection[str]) -> int | None:
    """The first row with two known names, unless they look like the cells around them (`user1`, `user2`)."""
    rows = [tuple(re.sub(r"\d+", "0", cell) for cell in row if cell) for row in head]
    for number, row in enumerate(head):
        if sum(not spellings(cell).isdisjoint(known) for cell in row) < 2:
            continue
        elsewhere = {cell for other, cells in zip(head, rows, strict=True) if other != row for cell in cells}
        if sum(cell in elsewhere for cell in rows[number]) * 2 < len(rows[number]):
            return number
    return None


def _first_full_row(head: Sequence[Sequence[str]]) -> int:
    """Where a table without known names starts. Titles have fewer cells than its rows, comments a `#`."""
    filled = [0 if not row or re.match(r"[#%]+(\s|$)", row[0]) else sum(map(bool, row)) for row in head]
    counts = Counter(count for count in filled if count)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    return next((number for number, count in enumerate(filled) if count > usual / 2), len(head))
