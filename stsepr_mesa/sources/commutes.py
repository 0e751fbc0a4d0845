"""Reading a table of how many workers go from each zone to each other."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.columns import plain
from stsepr_mesa.data.layers import read_counts
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.values import unpadded
from stsepr_mesa.space.census import Census

_ENDS = {
    "home": "home origin residence from source o orig h",
    "work": "work destination workplace to target d dest w",
}
_OF_A_ZONE = ("", "zone", "zoneid", "id", "tract", "taz", "geocode", "geoid", "code")
_COUNTS = "commuters workers jobs flow flows count trips people persons total s000 n weight value"
_WORTH_A_NOTE = 0.001


def read_commutes(
    source: Source, census: Census, chosen: Mapping[str, Sequence[str]], encoding: str | None = None
) -> csr_array:
    """Workers by zone of home and of work, from a row for each pair or for each worker, or from a matrix."""
    named = {role: chosen[role][0] for role in (*_ENDS, "commuters") if chosen.get(role)}
    table, ids = (
        read_table(source, ["home", "source", "target"], chosen=named, encoding=encoding),
        census.zones.ids,
    )
    ends = [
        _column(table, end, [word + of for word in words.split() for of in _OF_A_ZONE])
        for end, words in _ENDS.items()
    ]
    if None in ends:
        home, work, count = _from_matrix(table, ids)
    else:
        home, work = (table.ids(str(column)) for column in ends)
        count = _workers(table, ends)
    table.report()
    origin, end = _numbers(home, ids), _numbers(work, ids)
    known, workers = (origin >= 0) & (end >= 0), count.to_numpy()
    if not workers.any():
        raise table.nothing_left("commuters")
    if (lost := workers[~known].sum() / workers.sum()) > _WORTH_A_NOTE:
        first = (~known & (workers > 0)).argmax()
        example = f"such as {(home if origin[first] < 0 else work).iloc[first]!r}"
        if not workers[known].any():
            raise InputError(
                f"No commute in {table.name} joins two of the zones. It has ids {example}, and they have ids "
                f"such as {ids[0]!r}."
            )
        note(
            f"{table.name}: left out {lost:.1%} of the commuters, who live or work outside the zones, "
            f"{example}."
        )
    commutes = csr_array((workers[known], (origin[known], end[known])), (len(ids), len(ids)))
    commutes.eliminate_zeros()
    if (population := census.counts.get("population")) is not None:
        unlisted = population * (np.diff(commutes.indptr) == 0)
        if (share := unlisted.sum() / population.sum()) > _WORTH_A_NOTE:
            note(
                f"{table.name} has no commutes from {np.count_nonzero(unlisted):,} zones with {share:.1%} of "
                "the residents. Their workers follow commute_law."
            )
    return commutes


def _column(table: Table, role: str, usual: list[str]) -> str | None:
    return table.find(role) if role in table.chosen else next(table.find_all(usual), None)


def _workers(table: Table, ends: list[str | None]) -> pd.Series:
    if column := _column(table, "commuters", _COUNTS.split()):
        return read_counts(table, column, table.frame.index)
    if len(table.frame.columns) > len(ends) and not table.frame.duplicated(ends).any():
        raise InputError(
            f"{table.name} has no column that counts commuters. {table.describe_columns()} Name it, as in "
            'zone_columns = {commuters = "its name"}.'
        )
    return pd.Series(1.0, table.frame.index)


def _from_matrix(table: Table, ids: pd.Index) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The first column has the zones of home, and each other is named after a zone of work."""
    first, *others = [*table.frame.columns] or [""]
    others = [name for name in others if name and plain(name) != "total"]
    if not table.has_header or 2 * (_numbers(pd.Series(others, dtype=str), ids) >= 0).sum() <= len(others):
        raise InputError(
            f"{table.name} needs the columns 'home' and 'work', with ids of zones. "
            f"{table.describe_columns()} "
            'Name them, as in zone_columns = {home = "its name", work = "its name"}.'
        )
    home = table.ids(first)
    home = home[home.map(plain) != "total"]
    cells = np.column_stack([read_counts(table, name, home.index, is_sparse=True) for name in others])
    row, column = np.nonzero(cells)
    return home.iloc[row], pd.Series(others, dtype=str).iloc[column], pd.Series(cells[row, column])


def _numbers(names: pd.Series, ids: pd.Index) -> np.ndarray:
    """Each one's position among the zones, or -1."""
    codes, distinct = names.factorize()
    exact = ids.get_indexer(distinct)
    bare = pd.Index(unpadded(ids.to_series())).get_indexer(unpadded(distinct.to_series()))
    return np.where(exact >= 0, exact, bare)[codes]
