"""Rows with named fields, which compiled code reads as attributes."""

from typing import Any

import numpy as np

Row = Any  # one element of such an array
NONE = -1  # no tile, slot, person or action
NEVER = 2**31 - 1  # a time after any run


def record(**fields: Any) -> np.dtype:
    """The type of a row. The widest fields come first, so that no space is lost between them."""
    return np.dtype(sorted(fields.items(), key=lambda field: -np.dtype(field[1]).alignment), align=True)


def rows_of(**columns: Any) -> np.ndarray:
    """Rows from columns of one length, among which a number stands for the same value in every row.

    A column with further axes gives each row an array.
    """
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    count = np.broadcast_shapes(*(array.shape[:1] for array in arrays.values()))
    rows = np.zeros(count, record(**{name: (array.dtype, array.shape[1:]) for name, array in arrays.items()}))
    for name, array in arrays.items():
        rows[name] = array
    return rows


def aligned_zeros(count: int, kind: np.dtype) -> np.ndarray:
    """Rows that begin on a cache line, and so span as few as they can."""
    raw = np.zeros(count * kind.itemsize + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][: count * kind.itemsize].view(kind)


def firsts(lengths: np.ndarray) -> np.ndarray:
    """Where each of some runs of rows begins, when they lie one after another."""
    return np.cumsum(lengths, dtype=np.int64) - lengths
