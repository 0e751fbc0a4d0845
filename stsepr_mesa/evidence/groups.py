"""Grouping rows and rounding values, as statistics often must."""

import numpy as np
import pandas as pd


def opens_group(*columns: np.ndarray) -> np.ndarray:
    """Where a row differs from the one before in any column."""
    opens = np.ones(len(columns[0]), bool)
    opens[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return opens


def pair_numbers(group: np.ndarray, value: np.ndarray) -> np.ndarray:
    """A number for each distinct (group, value), in order of first appearance."""
    return pd.factorize(group.astype(np.int64) << 32 | value)[0]


def is_first(numbers: np.ndarray) -> np.ndarray:
    """Where each of some `pair_numbers` first appears."""
    return opens_group(np.maximum.accumulate(numbers))


def rounded(values: np.ndarray, per_doubling: int) -> np.ndarray:
    """To steps of equal ratio, so that a histogram's row stands for a kind of person."""
    with np.errstate(divide="ignore"):
        return np.round(2 ** (np.round(np.log2(values) * per_doubling) / per_doubling), 4)


def significant(values: np.ndarray, digits: int = 4) -> np.ndarray:
    """Fitted values cut to the digits that matter, which keeps a profile small."""
    return np.array([float(f"{value:.{digits}g}") for value in np.ravel(values)]).reshape(np.shape(values))
