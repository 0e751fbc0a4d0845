"""The tables from which WHERE, the universal model and BuScope draw destinations."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.fitting.history import History
from stsepr_mesa.fitting.observations import opens_group
from stsepr_mesa.fitting.where import WherePlaces
from stsepr_mesa.parameters import Parameters
from stsepr_mesa.rules.state import NO_HOPS, Hops
from stsepr_mesa.space.tessellation import Tessellation

MAX_UNIVERSAL_TILES = 15_000  # its table has a row and a column for each


def hourly_table(fit: WherePlaces, tiles: int, clock: Clock) -> Hops:
    pulls, pooled = np.zeros((24, tiles), np.float32), np.flatnonzero(fit.pool >= 0)
    pool = fit.pool[pooled]
    pulls[:, pooled] = fit.hourly[pool].T / np.bincount(pool)[pool]
    return NO_HOPS._replace(pulls=pulls, hours=np.array(clock.tick_starts.hour, np.int64))


def opportunity_table(tiles: Tessellation, mass: np.ndarray) -> Hops:
    """Cumulative rows of m_j / W_ji, where W_ji is the mass in the circle around j that passes through i."""
    count = len(tiles)
    if count > MAX_UNIVERSAL_TILES:
        raise InputError(
            f"The universal model takes up to {MAX_UNIVERSAL_TILES:,} tiles, not {count:,}. Use larger tiles."
        )
    pulls, everywhere = np.zeros((count, count), np.float32), np.arange(count)
    for destination in np.flatnonzero(mass):
        km = tiles.distance_km(destination, everywhere)
        order = np.argsort(km)
        # Equal distances all fall inside the circle, whatever rounding does to them.
        inside = np.searchsorted(km[order], km[order] * (1 + 1e-9), "right")
        pulls[order, destination] = mass[destination] / np.cumsum(mass[order])[inside - 1]
    np.fill_diagonal(pulls, 0)
    return NO_HOPS._replace(pulls=np.cumsum(pulls, axis=1, out=pulls))


def _renumbered(table: pd.DataFrame, history: History, ids: pd.Index) -> pd.DataFrame:
    """The rows of people who are in the run, under their numbers there."""
    table = table.assign(person=ids.get_indexer(history.ids)[table["person"]])
    return table[table["person"] >= 0]


def ranked_places(history: History, ids: pd.Index, first_visit: bool) -> np.ndarray:
    """Rows of (person, tile): each person's by visits, or else by first visit."""
    person, tile, visits = _renumbered(history.places, history, ids).to_numpy().T
    order = np.argsort((person << 32) - (0 if first_visit else visits), kind="stable")
    return np.column_stack([person[order], tile[order]])


def habit_table(history: History, ids: pd.Index, people: int, tiles: int, given: Parameters) -> Hops:
    """BuScope's flows, and the habits of those of the people who have `ids`."""
    pair = history.trips["origin"].to_numpy() * tiles + history.trips["destination"].to_numpy()
    number, pairs = pd.factorize(pair, sort=True)
    flows = np.bincount(number, history.trips["trips"])
    trips = _renumbered(history.trips.assign(flow=flows[number].astype(np.int64)), history, ids)
    person, origin, destination, count, flow = trips.to_numpy(np.int64).T
    start = pd.factorize(person * tiles + origin)[0]
    from_here, in_all = np.bincount(start, count)[start], np.bincount(person, count)[person]
    rows = np.flatnonzero(
        (from_here >= given.min_trips)
        & (from_here / in_all >= given.min_support)
        & (count / from_here >= given.min_confidence)
    )
    rows = rows[np.lexsort((destination[rows], -flow[rows], -count[rows], (person * tiles + origin)[rows]))]
    rows = rows[opens_group(start[rows])]
    return NO_HOPS._replace(
        habit_first=np.searchsorted(person[rows], np.arange(people + 1)),
        pulls=np.bincount(pairs % tiles, flows, tiles).astype(np.float32)[None],
        habits=np.column_stack([origin[rows], destination[rows]]).astype(np.int32),
        flow_first=np.searchsorted(pairs // tiles, np.arange(tiles + 1)),
        flow_to=pairs % tiles,
        flow_cumulative=np.append(0.0, np.cumsum(flows)),
    )
