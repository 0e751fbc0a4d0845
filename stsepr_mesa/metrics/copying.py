"""Whether some people retrace others. Strangers in one city do so too, so a share needs its floor."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

_STOPS, _FAVOURITES = 4, 3


def paths(table: pd.DataFrame) -> np.ndarray:
    """Rows of four tiles that a person visited in turn. Going to and fro between two tiles is no path."""
    person, tile = pd.factorize(table["uid"])[0], table["tile"].to_numpy(np.int64)
    moved = (np.diff(person, prepend=-1) != 0) | (np.diff(tile, prepend=-1) != 0)
    if moved.sum() < _STOPS:
        return np.empty((0, _STOPS), np.int64)
    owners, stops = (sliding_window_view(column[moved], _STOPS) for column in (person, tile))
    return stops[(owners[:, 0] == owners[:, -1]) & (stops[:, :2] != stops[:, 2:]).any(axis=1)]


def favourites(table: pd.DataFrame) -> np.ndarray:
    """Each person's three most visited tiles, as a sorted row. The earlier first visit breaks a tie."""
    visits = table.groupby(["uid", "tile"], sort=False, observed=True).size().reset_index(name="records")
    ranked = visits.sort_values(["uid", "records"], ascending=[True, False], kind="stable")
    top = ranked.groupby("uid", observed=True).head(_FAVOURITES)
    whole = top.groupby("uid", observed=True)["tile"].transform("size") == _FAVOURITES
    return np.sort(top["tile"][whole].to_numpy(np.int64).reshape(-1, _FAVOURITES))


def copied_share(found: np.ndarray, source: np.ndarray) -> float:
    """The share of rows that `source` has too; NaN if there are none.

    Rows come from `paths` or `favourites`, whose tables are in order of person and time, on one tiling.
    """
    if not len(found):
        return np.nan
    rows = np.unique(np.concatenate([found, source]), axis=0, return_inverse=True)[1].ravel()
    return float(np.isin(rows[: len(found)], rows[len(found) :]).mean())
