"""Drawing the station of a tap. A `row` is one of `next_ride.RIDER`."""

from typing import Any, NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.draws import Key, branch, exponential, search, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.evidence.trees import quantile
from stsepr_mesa.schedulers.ride_habits import (
    BACK,
    FROM_HOME,
    HALF_HOURS,
    HERE,
    HOME_STATION,
    KNOWN,
    NEW,
    REMEMBERED,
    SECOND,
    TO_KNOWN,
    TO_NEW,
    USUAL,
    RideHabits,
    Situation,
    doublings,
    period_of,
)
from stsepr_mesa.space.rings import OUTER_KM
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

_RING_EDGES = np.append(OUTER_KM, np.inf) ** 2
_MOST_USES = 255
_ATTEMPTS = 200  # to draw a station by rejection, before all are scanned

Named = tuple[int, ...]  # the station of each role before `KNOWN`, or `NONE`


class Network(NamedTuple):
    """A fit on its map, as compiled code reads it."""

    habits: RideHabits
    points: np.ndarray  # of the tiles, in km from the Earth's centre
    appeal: np.ndarray  # cumulative, as is the next
    seconds: np.ndarray
    tilt: np.ndarray  # a known station's appeal at a side and period. Its uses already show that at all.
    familiarity: np.ndarray  # by uses

    @classmethod
    def of(cls, habits: RideHabits, tiles: Tessellation) -> Self:
        """JSON keeps no types, so they are set here, and the code is compiled once."""
        trees = habits[: habits._fields.index("riding_days")]
        habits = RideHabits(*trees, *(np.array(part, float) for part in habits[len(trees) :]))
        shares = habits.appeal / habits.appeal.sum(axis=2, keepdims=True)
        tilt = shares / np.maximum(shares.mean(axis=(0, 1)), 1e-300) ** min(habits.loyalty, 1)
        familiarity = np.arange(_MOST_USES + 1.0) ** habits.loyalty
        points = np.ascontiguousarray(unit_vectors(tiles.lat, tiles.lng) * EARTH_RADIUS_KM)
        return cls(habits, points, habits.appeal.cumsum(axis=2), habits.seconds.cumsum(), tilt, familiarity)


@jitable
def _squared_km(network: Network, a: int, b: int) -> float:
    at = network.points
    return (at[a, 0] - at[b, 0]) ** 2 + (at[a, 1] - at[b, 1]) ** 2 + (at[a, 2] - at[b, 2]) ** 2


@jitable
def km_between(network: Network, a: int, b: int) -> float:
    """In a straight line."""
    return _squared_km(network, a, b) ** 0.5


@jitable
def ring_of(network: Network, a: int, b: int) -> int:
    """The ring around one station in which another lies."""
    return search(_RING_EDGES, 0, len(_RING_EDGES), _squared_km(network, a, b))


@jitable
def _slot(row: Row, tile: int) -> int:
    for slot in range(row.known):
        if row.stations[slot] == tile:
            return slot
    return NONE


@jitable
def _pull(network: Network, row: Row, tile: int, here: int, pull: np.ndarray, ranging: bool) -> float:
    if tile == row.own_station or tile == row.second_station or tile == here:
        return 0.0
    ranged = network.habits.pulls[FROM_HOME, ring_of(network, row.own_station, tile)] if ranging else 1.0
    return pull[ring_of(network, here, tile)] * ranged


@jitable
def new_station(
    network: Network, row: Row, cumulative: np.ndarray, here: int, pull: np.ndarray, ranging: bool, key: Key
) -> int:
    """One that is new to the rider, by its weight and its rings from here and from home; or `NONE`."""
    for attempt in range(_ATTEMPTS):
        tile = search(cumulative, 0, len(cumulative), uniform(key, 2 * attempt) * cumulative[-1])
        accepted = uniform(key, 2 * attempt + 1) < _pull(network, row, tile, here, pull, ranging)
        if accepted and _slot(row, tile) == NONE:
            return tile
    winner, best, race = NONE, np.inf, branch(key, -2)
    for tile in range(len(cumulative)):
        weight = cumulative[tile] - (cumulative[tile - 1] if tile else 0.0)
        time = exponential(race, tile) / (weight * _pull(network, row, tile, here, pull, ranging))
        if time < best and _slot(row, tile) == NONE:
            winner, best = tile, time
    return winner


@jitable
def _known_station(
    network: Network, row: Row, tilt: np.ndarray, here: int, named: Named, pull: np.ndarray, key: Key
) -> int:
    chosen, total = NONE, 0.0
    for slot in range(row.known):
        tile = row.stations[slot]
        weight = (
            network.familiarity[row.uses[slot]] * tilt[tile] * _pull(network, row, tile, here, pull, False)
        )
        weight *= tile != named[BACK] and tile != named[USUAL]
        total += weight
        chosen = tile if uniform(key, slot) * total < weight else chosen
    return chosen


@jitable
def _remember(row: Row, tile: int) -> None:
    """Where there is no more room, the least used station is forgotten."""
    if tile == row.own_station or tile == row.second_station:
        row.used |= 1 if tile == row.own_station else 2
        return
    slot = _slot(row, tile)
    if slot == NONE:
        slot, row.known = row.known % REMEMBERED, min(row.known + 1, REMEMBERED)
        for other in range(row.known if row.uses[slot] else 0):
            slot = other if row.uses[other] < row.uses[slot] else slot
        row.stations[slot], row.uses[slot], row.went[slot] = tile, 0, NONE
    row.uses[slot] = min(row.uses[slot] + 1, _MOST_USES)


@jitable
def _place(row: Row, tile: int) -> int:
    """In `went`."""
    if tile == row.own_station or tile == row.second_station:
        return REMEMBERED + (tile != row.own_station)
    return _slot(row, tile)


@jitable
def usual_exit(row: Row) -> int:
    """That of the last ride from the latest entry, or `NONE`."""
    return row.went[_place(row, row.entry)]


@jitable
def note_exit(row: Row) -> None:
    """Remember the latest exit, unless its entry has been forgotten to make room for it."""
    if _place(row, row.entry) != NONE:
        row.went[_place(row, row.entry)] = row.exit


@jitable
def named_stations(row: Row, here: int, back: int, usual: int) -> Any:
    """The `Named` of the next tap."""
    own = np.int64(row.own_station), np.int64(row.second_station)
    return np.int64(here), *own, np.int64(back), np.int64(usual)


@jitable
def _first_role(named: Named, tile: int) -> int:
    for role in range(len(named)):
        if named[role] == tile:
            return role
    return KNOWN


@jitable
def _standing(row: Row, tile: int) -> int:
    own = HOME_STATION if tile == row.own_station else SECOND if tile == row.second_station else KNOWN
    return 0 if tile == NONE else own


@jitable
def situation_of(network: Network, row: Row, weekday: int, time: int, wait: int, named: Named) -> Situation:
    """What the trees are asked."""
    at = named[HOME_STATION] if named[HERE] == NONE else named[HERE]
    return Situation(
        np.int64(row.level),
        np.int64(row.pace),
        np.int64(row.routine),
        weekday,
        min(time, HALF_HOURS - 1),
        np.int64(row.rides),
        doublings(wait),
        _standing(row, named[HERE]),
        _standing(row, named[BACK]),
        np.int64(row.last_role),
        np.int64(row.known),
        np.int64(row.used),
        ring_of(network, at, row.own_station),
        ring_of(network, at, row.second_station),
        _standing(row, named[USUAL]),
    )


@jitable
def draw_station(
    network: Network, row: Row, side: int, now: Situation, named: Named, soon: bool, key: Key
) -> int:
    """A role is drawn, and then a station for it. One that has no station is left out of the next draw."""
    habits, barred, tile, role = network.habits, 0, NONE, NONE
    for role in range(len(named)):
        barred |= (named[role] == NONE or _first_role(named, named[role]) < role) << role
    here = named[HOME_STATION] if named[HERE] == NONE else named[HERE]
    period, way = period_of(now.weekday, now.time), 2 if side else 1 - soon
    while tile == NONE:
        role = int(quantile(habits.exits if side else habits.entries, now, uniform(key, barred), barred))
        if role == NONE:
            role = SECOND if named[HERE] == named[HOME_STATION] else HOME_STATION
        if role == KNOWN:
            weights, pull = network.tilt[side, period], habits.pulls[TO_KNOWN + way]
            tile = _known_station(network, row, weights, here, named, pull, branch(key, -2))
        elif role == NEW:
            weights, pull = network.appeal[side, period], habits.pulls[TO_NEW + way]
            tile = new_station(network, row, weights, here, pull, True, branch(key, -3))
        else:
            tile = named[role]
        barred |= 1 << role
    _remember(row, tile)
    row.last_role = role
    return tile
