"""What a release asks of check-ins, phones and other records of visits."""

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.anchors import find_homes, sleeps_at_home
from stsepr_mesa.evidence.groups import is_first, opens_group
from stsepr_mesa.movement.habits_statistics import gyration_km, is_new, place_numbers
from stsepr_mesa.publish.fit.maps import prior_map, refined
from stsepr_mesa.publish.fit.measured import Measured, counted
from stsepr_mesa.publish.fit.shrinkage import shares
from stsepr_mesa.publish.public import Public
from stsepr_mesa.publish.queries import Axis, Budget, Query, Rows
from stsepr_mesa.schedulers.bursty_statistics import DOUBLINGS
from stsepr_mesa.space.rings import OUTER_KM, RING_KM

RECORD_EDGES = np.append(1.5, DOUBLINGS[:16])
WAIT_EDGES = np.array([180, 900, HOUR, 4 * HOUR, 12 * HOUR, 30 * HOUR, 4 * DAY, 14 * DAY])
KM_EDGES = OUTER_KM[3:19:2]
TO_HOME, TO_KNOWN, TO_NEW, STAYS_PUT = range(4)
WEEKDAYS = Axis.ordered(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])
KILOMETRES = Axis.between(KM_EDGES, "km")
# Most people exceed it, so they weigh about the same. Trials bound synthetic people alike, which undoes that.
BOUND = 2
_SPREAD_OF_HOMES = 0.7  # the power of visits, since people live less centrally than they go out
_TURNS = 2 * np.pi * np.arange(24) / 24


def tilt_by_ring(factors: np.ndarray) -> np.ndarray:
    """The logarithms of some factors by bin of `KM_EDGES`, smoothly for each ring."""
    middles = np.append(KM_EDGES, 2 * KM_EDGES[-1]) / np.sqrt(2)
    return np.interp(np.log(RING_KM), np.log(middles), np.log(factors))


def _one_each(bins: np.ndarray) -> Rows:
    return Rows(np.arange(len(bins)), bins)


def _places(records: Stays) -> Rows:
    """Each tile on which a person was seen, once."""
    first = is_first(place_numbers(records))
    return Rows(records.person[first], records.tile[first])


def _waits(records: Stays) -> Rows:
    later = records.continues
    return Rows(records.person[later], np.digitize(np.diff(records.seconds, prepend=0)[later], WAIT_EDGES))


def _moves(records: Stays) -> Rows:
    home, later = find_homes(records), records.continues
    cases = ~opens_group(records.tile), records.tile == home[records.person], is_new(records, home)
    return Rows(records.person[later], np.select(cases, [STAYS_PUT, TO_HOME, TO_NEW], TO_KNOWN)[later])


def _jumps(records: Stays) -> Rows:
    return Rows(records.person[records.arrives], np.digitize(records.trip_km[records.arrives], KM_EDGES))


QUERIES = {
    "records": Query(
        "Records of a person",
        0.19,
        1,
        lambda records: _one_each(np.digitize(records.counts, RECORD_EDGES)),
        Axis.between(np.ceil(RECORD_EDGES), "records", 5),
    ),
    "waits": Query("Time between records", 0.08, BOUND, _waits, Axis.between(WAIT_EDGES / HOUR, "hours", 2)),
    "hours": Query(
        "Hour of the day",
        0.08,
        BOUND,
        lambda records: Rows(records.person, records.hour),
        Axis(np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) * 0.6, tuple(map(str, range(24))), "hour"),
    ),
    "weekdays": Query(
        "Day of the week", 0.02, BOUND, lambda records: Rows(records.person, records.weekday), WEEKDAYS
    ),
    "moves": Query(
        "Where the next record is",
        0.08,
        BOUND,
        _moves,
        Axis.nominal(["home", "a known place", "a new place", "the same place"]),
    ),
    "beds": Query(
        "Seen at home night after night",
        0.015,
        1,
        lambda records: _one_each(1 * sleeps_at_home(records)),
        Axis.nominal(["no", "yes"]),
    ),
    "jumps": Query("Length of a move", 0.09, BOUND, _jumps, KILOMETRES),
    "gyration": Query(
        "Radius of gyration",
        0.08,
        1,
        lambda records: _one_each(np.digitize(gyration_km(records), KM_EDGES)),
        KILOMETRES,
    ),
}
PLACES = Query("Map of visits", 0.285, BOUND, _places)
_HOMES = Query("Map of homes", 0.04, 1, lambda records: _one_each(find_homes(records)))


def measure(public: Public, budget: Budget) -> Measured:
    """Spend the whole budget."""
    people = counted(budget, "Number of people", 0.04)
    visits = refined(prior_map(public), public.tiles, budget, people, PLACES, rounds=3)
    homes = refined(shares(visits**_SPREAD_OF_HOMES), public.tiles, budget, people, _HOMES)
    answers = {key: budget.ask(query) for key, query in QUERIES.items()}
    return Measured(people, people, {"visits": visits, "homes": homes}, answers)
