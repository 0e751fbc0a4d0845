"""Person-days, each a start and its hops: the form in which real people and their twins are measured.

They are `Stays` on the wall clock in which each day of each person counts as a person. Their `extra` columns
are the `owner` of the day and each hop's `origin`, which is the row before unless the way there went unseen.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.data.stays import MICROS, Stays, wall_micros

_DAY = DAY * MICROS


def with_hops(visits: Stays, records: pd.DataFrame) -> Stays:
    """The records' visits, with the column `hop`: whether a trip led there from the row before.

    Rows whose tile is negative are left out, and so is any trip from one.
    """
    known = visits.tile >= 0
    if "hop" not in records:
        visits = visits if known.all() else visits.where(known)
        return replace(
            visits, extra={"hop": visits.continues & (np.diff(visits.start // _DAY, prepend=0) == 0)}
        )
    hop, end = records["hop"].to_numpy() & visits.continues & np.roll(known, 1), visits.start
    if "leaving_datetime" in records:
        end = np.maximum(wall_micros(records["leaving_datetime"]), end)
    visits = replace(visits, end=end, extra={"hop": hop})
    return visits if known.all() else visits.where(known)


def _departures(visits: Stays) -> np.ndarray:
    """When the trip to each visit set out; without one, the visit's own time."""
    departure = np.roll(visits.end, 1)
    np.minimum(departure, visits.start, out=departure)
    np.copyto(departure, visits.start, where=~visits.extra["hop"])
    return departure


def day_of(visits: Stays) -> np.ndarray:
    """Days since 1970. A trip belongs to the day on which it sets out, and so does the visit that ends it."""
    return (_departures(visits) // _DAY).astype(np.int32)


def _days(
    tiles: pd.DataFrame, owner: np.ndarray, time: np.ndarray, tile: np.ndarray, origin: np.ndarray
) -> Stays:
    starts = origin == NONE
    person, people = np.cumsum(starts, dtype=np.int32) - 1, pd.RangeIndex(np.count_nonzero(starts))
    return Stays(person, tile, time, time, people, tiles, extra={"owner": owner, "origin": origin})


def person_days(visits: Stays, dates: np.ndarray, only_trips: bool) -> Stays:
    """Those on the given days since 1970. With `only_trips`, a day starts where its first trip does."""
    hop, departure = visits.extra["hop"], _departures(visits)
    rows = np.flatnonzero(np.isin(departure // _DAY, dates) & (hop | (not only_trips)))
    departure, owner = departure[rows], visits.person[rows]
    day, origin, tile = departure // _DAY, visits.tile[rows - hop[rows]], visits.tile[rows]
    first = (np.diff(owner, prepend=-1) != 0) | (np.diff(day, prepend=0) != 0)
    arrival = np.minimum(visits.start[rows], (day + 1) * _DAY - 1)
    del rows, day
    # Each leg offers a start and then a hop.
    kept = np.stack([first, origin != tile], axis=1)
    pairs = ((owner, owner), (departure, arrival), (origin, tile), (np.full_like(origin, NONE), origin))
    return _days(visits.tiles, *(np.stack(pair, axis=1)[kept] for pair in pairs))


def owners(days: Stays) -> np.ndarray:
    """The person of each person-day."""
    return days.extra["owner"][days.bounds[:-1]]


def followed(days: Stays, tile: np.ndarray) -> Stays:
    """These days on other tiles. Staying put is no hop."""
    origin = np.where(days.continues, np.roll(tile, 1), NONE)
    return replace(days, tile=tile, extra={**days.extra, "origin": origin}).where(origin != tile)


def draw_like(days: Stays, person: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each person, one of their own days `among` some of these, or else one of anyone's."""
    owner = owners(days)[among]
    low, high = np.searchsorted(owner, person), np.searchsorted(owner, person, side="right")
    known = high > low
    return among[rng.integers(np.where(known, low, 0), np.where(known, high, len(among)))]


def copied(past: Stays, days: Stays, rng: np.random.Generator) -> Stays:
    """One of the `past` days, drawn at random, in place of each of `days`."""
    owner, date = owners(days), days.start[days.bounds[:-1]] // _DAY
    drawn = draw_like(past, owner, np.arange(len(past.people)), rng)
    lengths = past.counts[drawn]
    rows = np.repeat(past.bounds[drawn] - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
    time = np.repeat(date * _DAY, lengths) + past.start[rows] % _DAY
    return _days(past.tiles, np.repeat(owner, lengths), time, past.tile[rows], past.origin[rows])
