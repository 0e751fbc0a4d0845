"""Housing riders so that a run of a few thousand has the fitted flows, and not those of chance.

A few regular riders make a station's whole net flow. So each rider is tried in several homes, and takes the
one that does most to even out what chance has given those before them.
"""

import numpy as np
from scipy import sparse

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import uniforms, weighted_choice
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.schedulers.next_ride import riders, trial
from stsepr_mesa.schedulers.next_station import Network
from stsepr_mesa.schedulers.ride_habits import PERIODS, period_of
from stsepr_mesa.space.tessellation import Tessellation

_CANDIDATES, _MOST_RIDERS, _MOST_RIDES = 8, 10_000, 1_000_000  # among more, chance evens out by itself


def balanced_homes(
    network: Network,
    tiles: Tessellation,
    residents: np.ndarray,
    run: Clock,
    keys: np.ndarray,
    luck: np.ndarray,
) -> np.ndarray:
    """A tile for the first people and `NONE` for the rest, from their keys for schedules and for homes."""
    homes, luck = np.full(len(keys), NONE), luck[:_MOST_RIDERS]
    candidates = weighted_choice(residents, np.column_stack([uniforms(luck, n) for n in range(_CANDIDATES)]))
    rows = riders(network, tiles, candidates.ravel(), np.repeat(keys[:_MOST_RIDERS], _CANDIDATES))
    clock = Clock(run.wall_origin, len(network.habits.steadying))  # so that a longer run has the same people
    tried, row, enters, _, entry, exit = trial(network, rows, clock, _MOST_RIDES)
    day, time = np.divmod(enters + clock.week_offset - DAWN, DAY)
    period = period_of(day % 7, time // (HOUR // 2)) * len(tiles)
    cells = np.tile(row, 2), np.append(period + exit, period + entry)
    inflow = sparse.csr_array((np.repeat([1.0, -1.0], len(row)), cells), (len(rows), PERIODS * len(tiles)))
    excess = np.zeros(inflow.shape[1])
    for person in range(tried // _CANDIDATES):
        edges = inflow.indptr[person * _CANDIDATES :][: _CANDIDATES + 1]
        cell, flow = inflow.indices[edges[0] : edges[-1]], inflow.data[edges[0] : edges[-1]]
        candidate = np.repeat(np.arange(_CANDIDATES), np.diff(edges))
        best = np.bincount(candidate, flow * excess[cell], _CANDIDATES).argmin()
        np.add.at(excess, cell, flow * ((candidate == best) - 1 / _CANDIDATES))
        homes[person] = candidates[person, best]
    return homes
