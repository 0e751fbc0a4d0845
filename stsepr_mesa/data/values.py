"""Cells as text or numbers, whichever type the source gave them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# Only for numbers and times: a person may well be called NA.
_NO_VALUE = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "--", "?", "\\n", "<na>"]


def as_strings(cells: pd.Series) -> pd.Series:
    """Text, missing where the cell is. `astype` alone would write "nan" there under pandas 2."""
    return cells.astype("str").where(cells.notna())


def as_text(cells: pd.Series) -> pd.Series:
    """Stripped text, empty where the cell is."""
    if cells.dtype.kind == "f":
        known = cells.dropna().to_numpy(float)
        if (np.abs(known) < 2**53).all() and (known % 1 == 0).all():
            cells = cells.astype("Int64")  # one missing id makes pandas turn 7 into 7.0
    if cells.dtype.kind in "iu":
        cells = pc.cast(pa.array(cells), pa.large_string()).to_pandas().set_axis(cells.index)
    return as_strings(cells).fillna("").str.strip()


def as_ids(text: pd.Series) -> pd.Series:
    """Ids without what a keyboard, a spreadsheet or pandas added, so that they match between files."""
    in_ascii = pc.string_is_ascii(pa.array(text, pa.large_string())).to_numpy(zero_copy_only=False)
    if not in_ascii.all():
        codes, others = text[~in_ascii].factorize()
        # macOS writes é as two characters, Windows as one.
        others = others.str.normalize("NFC").str.replace("[\u00a0\u202f]", " ", regex=True)
        others = others.where(~others.str.fullmatch("[0-9０-９]+"), others.str.normalize("NFKC"))
        text = text.copy()
        text[~in_ascii] = others.take(codes)

    def all_match(pattern: str) -> bool:
        return all(some.str.fullmatch(pattern).all() for some in (text.head(10), text))

    if all_match(r"(-?\d+\.0)?"):  # one missing id makes pandas write every 7 as 7.0
        return text.str.removesuffix(".0")
    if all_match(r"(0|[1-9]\d{0,2}([, ]\d{3})*)?"):
        return text.str.replace(",", "").str.replace(" ", "")
    return text


def unpadded(ids: pd.Series) -> pd.Series:
    """Ids without their leading zeros, which a spreadsheet drops from one file and not from another."""
    bare = ids.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    return bare if bare.nunique() == ids.nunique() else ids


def as_numbers(cells: pd.Series) -> pd.Series:
    """Floats, with NaN where a cell holds no number. A comma is a decimal mark."""
    if cells.dtype.kind in "fiu":
        return pd.Series(cells.to_numpy(float, na_value=np.nan), cells.index)
    text = as_text(cells)
    try:
        numbers = pc.cast(pa.array(text), pa.float64())
    except pa.ArrowInvalid:
        text = pc.utf8_normalize(pa.array(text), "NFKC").to_pandas()
        text = text.str.replace(",", ".").str.replace("−", "-").str.removesuffix("°")
        numbers = pc.cast(pa.array(text.where(text.str.fullmatch(_NUMBER))), pa.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), cells.index)


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a point or a comma for its decimal mark."""
    return re.fullmatch(_NUMBER, cell.replace(",", ".")) is not None


def decimal_marks(text: pd.Series) -> set[str]:
    """The marks that the numbers prove decimal. `1,250` proves nothing; `1,25` and `1.250.000` do."""
    numbers = text[text.str.fullmatch(r"[+-]?[\d.,]+")].str.lstrip("+-")
    marks = set()
    for mark, other in (".,", ",."):
        decimal = numbers.str.fullmatch(rf"[\d{other}]*[{mark}]\d+")
        decimal &= ~numbers.str.fullmatch(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")
        if decimal.any() or numbers.str.fullmatch(rf"\d+(?:[{other}]\d{{3}}){{2,}}").any():
            marks.add(mark)
    return marks


def is_missing(cells: pd.Series) -> pd.Series:
    """Which cells are empty, or hold a word for no value such as NA or null."""
    return as_text(cells).str.lower().isin(_NO_VALUE)
