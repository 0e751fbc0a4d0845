"""Learning `Days` from a survey, and borrowing what it lacks.

The survey comes as `Stays` whose persons are households: for each member's day a row at home, and then a
row for each trip. `fitting/survey.py` lists its further columns.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.data.survey import DAWN, MODES
from stsepr_mesa.evidence.anchors import remembered
from stsepr_mesa.evidence.groups import opens_group
from stsepr_mesa.evidence.sums import OnTiles, Scope, Sums
from stsepr_mesa.evidence.trees import Cases, branches, grow, histograms, leaf, split, tilted
from stsepr_mesa.schedulers.base import EDUCATION, HOME, WORK
from stsepr_mesa.schedulers.days import (
    AGE_BANDS,
    AROUND_HOME,
    AT_HOME,
    AT_SCHOOL,
    AT_WORK,
    BEEN,
    BY_WEEKEND,
    END,
    FRIDAY,
    IN_COMPANY,
    JOIN,
    LARGEST_HOUSEHOLD,
    OUT,
    QUESTIONS,
    REMOTENESS,
    TIMES,
    TO_ANCHOR,
    YEARS,
    Days,
    Journey,
    Moment,
    Resident,
    awaited_in,
    ends_by_the_clock,
    half_hours,
    may_end,
)
from stsepr_mesa.schedulers.together_fit import company_cases, members_of, on_joint_outing, party_moments
from stsepr_mesa.space.rings import RING_KM, RINGS, rings_of
from stsepr_mesa.space.smoothing import remote_groups
from stsepr_mesa.space.sphere import haversine_km, nearest

MOST_WEIGHT = 20  # of one person, where the mean is 1
_SAME_PLACE = 3  # a place within this ring of the workplace is the workplace, written down a little otherwise
_ALONE = Moment._fields.index("party"), 0  # the split between people's answers and their joint outings'
_OPTIONAL = ("parties", "joins", "free_days", "ends")  # where too few were asked, the answer is the first
_USUAL_TRIP = 20 * 60  # seconds, where a survey has no arrivals
_LONG_TRIP, _SLOWEST_KMH = 4 * HOUR, 15  # a trip that is longer, and slower too, has a mistake in its times


class Steps(NamedTuple):
    """For each row of a survey, the stay that it begins. An unknown ring is `RINGS`."""

    moment: Moment  # on arriving
    opens: np.ndarray  # whether it is a day's first row
    home: np.ndarray
    at_anchor: np.ndarray  # whether it is the day's first at work or, with no work, at school
    aim: np.ndarray  # of the trip there, or `NONE`
    stay: np.ndarray  # seconds
    travel: np.ndarray  # seconds of the trip there, or NaN
    joint: np.ndarray  # whether it is the household's outing


@remembered
def steps_of(records: Stays) -> Steps:
    """Everything that the questions ask of a row, but for how remote its home is."""
    opens, purpose, tile = records.extra["opens"], records.extra["purpose"], records.tile
    day, first, row = np.cumsum(opens) - 1, np.flatnonzero(opens), np.arange(len(records))
    last, home = np.roll(opens, -1), tile[first][day]
    tile = np.where(purpose == HOME, home, tile)

    def ever(rows: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(rows, first)[day]

    def rings(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        lat, lng = records.tiles.to_numpy().T
        return np.where(
            (a == NONE) | (b == NONE), RINGS, rings_of(haversine_km(lat[a], lng[a], lat[b], lng[b]))
        )

    kind = np.select(
        [ever(purpose == WORK), ever(purpose == EDUCATION), ever(~opens)], [AT_WORK, AT_SCHOOL, OUT], AT_HOME
    )
    anchored = purpose == np.where(kind == AT_WORK, WORK, EDUCATION)
    reached = np.minimum.reduceat(np.where(anchored, row, len(row)), first)[day]
    has_anchor, anchor = kind >= AT_WORK, np.append(tile, NONE)[reached]
    leg, out = (
        np.where(opens, 0, rings(np.roll(tile, 1), tile)),
        np.where(purpose == HOME, 0, rings(home, tile)),
    )
    aim = np.where(out < leg, AROUND_HOME + out, leg)
    aim = np.where(anchored & (rings(anchor, tile) <= _SAME_PLACE) & ~np.roll(anchored, 1), TO_ANCHOR, aim)
    departure, arrival = records.extra["departure"], records.extra["arrival"]
    leaving = np.where(last, np.inf, np.roll(departure, -1))
    guessed = departure + np.minimum(_USUAL_TRIP, (leaving - departure) / 2)
    arrived = np.nan_to_num(np.where(np.isnan(arrival), guessed, arrival), nan=DAWN)
    travelled = pd.Series(np.nan_to_num(arrived - departure)).groupby(day).cumsum().to_numpy()
    set_out = np.where(opens, np.nan, np.roll(departure, -1)[first][day])
    age, mode = records.extra["age"], records.extra["mode"]
    joint = on_joint_outing(records)
    joined = np.minimum.reduceat(np.where(joint, row, len(row)), first)[day]
    to_go = np.append(departure, 0)[joined] - arrived
    moment = Moment(
        weekday=records.extra["weekday"],
        age=np.nan_to_num(np.minimum(age // YEARS, AGE_BANDS - 1), nan=AGE_BANDS).astype(np.int64),
        remoteness=0,
        kind=kind,
        commute=np.where(has_anchor, rings(home, anchor), 0),
        owed=has_anchor & (row < reached),
        time=half_hours(arrived.astype(np.int64)),
        trips=row - first[day],
        travelled=(travelled // (HOUR // 4)).astype(np.int64),
        stayed=(np.nan_to_num(arrived - set_out - travelled) // (HOUR // 2)).astype(np.int64),
        doing=purpose,
        before=np.where(opens, HOME, np.roll(purpose, 1)),
        leg=leg,
        last_time=_bins(arrival - departure),
        last_mode=np.where(opens, 0, np.where(mode == NONE, len(MODES), mode) + 1),
        out=out,
        going=np.where(last, END, np.roll(purpose, -1)),
        awaited=np.where(row < joined, awaited_in(to_go), BEEN).astype(np.int64) * ever(joint),
        party=0,
    )
    aimed = ~opens & (purpose != HOME) & (row != reached) & (np.maximum(leg, out) < RINGS)
    return Steps(
        moment,
        opens,
        home,
        row == reached,
        np.where(aimed, aim, NONE),
        leaving - arrived,
        arrival - departure,
        joint,
    )


def _bins(seconds: np.ndarray) -> np.ndarray:
    return np.digitize(np.nan_to_num(seconds), TIMES[1:-1])


def _household_cases(records: Stays, moment: Moment, name: str) -> Cases:
    rows = members_of(records, moment)
    household, age = records.extra["household"][rows], moment.age[rows]
    members = pd.Series(age).groupby(household)
    size, rank = (
        np.minimum(members.transform("size").to_numpy(), LARGEST_HOUSEHOLD),
        members.cumcount().to_numpy(),
    )
    oldest, previous = members.transform("first").to_numpy() * (rank > 0), np.roll(age, 1) * (rank > 0)
    who, weight = (
        Resident(moment.remoteness[rows], size, rank, oldest, previous),
        records.extra["weight"][rows],
    )
    if name == "sizes":
        return Cases(records.person[rows], who[:1], size, weight, opens_group(household))
    return Cases(records.person[rows], who, age, weight, members.transform("max").to_numpy() < AGE_BANDS)


def _party_cases(records: Stays, moment: Moment, name: str) -> Cases:
    """Why, when, how far and for how long households went out together."""
    steps = steps_of(records)
    rows, party = party_moments(records, moment, steps.joint)
    own, departure = (
        Moment(*(np.broadcast_to(each, len(records))[rows] for each in moment)),
        records.extra["departure"][rows],
    )
    person, weight = records.person[rows], records.extra["weight"][rows]
    if name == "purposes":
        return Cases(person, party._replace(going=END), own.doing, weight, rows >= 0)
    party = party._replace(going=own.doing)
    if name == "aims":
        party = party._replace(time=half_hours(departure.astype(np.int64)))
        return Cases(person, party, steps.aim[rows], weight, steps.aim[rows] != NONE)
    trip = {name: getattr(own, name) for name in ("time", "doing", "leg", "last_time", "last_mode", "out")}
    quarters = (np.nan_to_num(steps.travel[rows]) // (HOUR // 4)).astype(np.int64)
    there = party._replace(**trip, trips=1, travelled=quarters, going=HOME)
    both = tuple(
        np.concatenate(np.broadcast_arrays(*pair, rows)[:2]) for pair in zip(party, there, strict=True)
    )
    answers = _bins(np.append(departure - DAWN, steps.stay[rows]))
    return Cases(np.tile(person, 2), both, answers, np.tile(weight, 2), answers >= 0)


def cases_of(
    records: Stays, name: str, remoteness: Callable[[Stays], np.ndarray], weekend: bool | None, joint: bool
) -> Cases:
    """The answers to one of `QUESTIONS`, on weekends, on weekdays or on all days. `remoteness` is by tile."""
    steps = steps_of(records)
    moment = steps.moment._replace(remoteness=np.append(remoteness(records), REMOTENESS)[steps.home])
    if name in ("sizes", "ages"):
        return _household_cases(records, moment, name)
    if name in ("parties", "joins", "free_days"):
        found = company_cases(records, moment, name)
    else:
        found = (_party_cases if joint else _own_cases)(records, moment, name)
    if weekend is None:
        return found
    return found._replace(counted=found.counted & ((found.situation[FRIDAY[0]] > FRIDAY[1]) == weekend))


def _own_cases(records: Stays, moment: Moment, name: str) -> Cases:
    steps, whole, mode = steps_of(records), records.extra["whole"], records.extra["mode"]
    joins = np.roll(steps.joint, -1)

    def cases(situation: tuple[np.ndarray, ...], answer: np.ndarray, counted: np.ndarray) -> Cases:
        return Cases(records.person, situation, answer, records.extra["weight"], counted)

    if name == "kinds":
        return cases(moment[:3], moment.kind, steps.opens)
    if name == "purposes":
        believed = (moment.going != END) | may_end(moment)
        counted = whole & believed & (moment.kind != AT_HOME) & ~steps.joint
        return cases(moment._replace(going=END), np.where(joins, JOIN, moment.going), counted)
    left = whole & (moment.going != END) & ~joins & ~steps.joint
    if name == "stays":
        return cases(moment, _bins(steps.stay), left & ~ends_by_the_clock(moment))
    if name == "ends":
        return cases(
            moment, _bins(np.roll(records.extra["departure"], -1) - DAWN), left & ends_by_the_clock(moment)
        )
    leaves = half_hours(np.nan_to_num(records.extra["departure"]).astype(np.int64))
    if name == "aims":
        aim = np.roll(steps.aim, -1)
        return cases(moment._replace(time=np.roll(leaves, -1)), aim, whole & (aim != NONE) & ~joins)
    time, onward = moment.last_time, moment.before != HOME
    ring, took, came = (np.roll(each, 1) * onward for each in (moment.leg, time, moment.last_mode))
    trip = Journey(
        moment.leg,
        moment.doing,
        np.where(steps.joint | np.roll(steps.joint, 1), IN_COMPANY, moment.age),
        moment.remoteness,
        moment.weekday,
        leaves,
        ring,
        took,
        came,
        time,
    )
    made = whole & ~steps.opens & ((moment.leg < RINGS) | records.extra["placeless"])
    if name == "modes":
        return cases(trip, mode, made & (mode != NONE))
    km = np.append(RING_KM, 0)[moment.leg]
    believed = steps.travel <= np.maximum(_LONG_TRIP, km / _SLOWEST_KMH * HOUR)
    return cases(trip._replace(takes=0), time, made & believed)


def homes(records: Stays, scope: Scope) -> OnTiles:
    """Households by the tile of their home."""
    rows = opens_group(records.person)
    return OnTiles(
        records.person[rows], records.tile[rows], MOST_WEIGHT, amount=records.extra["weight"][rows]
    )


def estimate_days(sums: Sums) -> Days:
    """A tree, or half of one, on which the survey is silent is `NO_TREE`, for `completed` to fill."""
    tiles, residents = sums.scope.tiles, sums(homes)
    groups = remote_groups(tiles, residents + 1e-9, residents + 1e-9, REMOTENESS)
    remoteness = remembered(
        lambda records: groups[nearest(tiles.lat, tiles.lng, *records.tiles.to_numpy().T)]
    )

    def tree(name: str, weekend: bool | None = None) -> np.ndarray:
        if name in BY_WEEKEND and weekend is None:
            return split(*FRIDAY, tree(name, False), tree(name, True))
        own = grow(sums, QUESTIONS[name], cases_of, name, remoteness, weekend, False)
        if name in ("purposes", "stays", "aims") and len(own):
            joint = grow(sums, QUESTIONS[name], cases_of, name, remoteness, weekend, True)
            return split(*_ALONE, own, joint) if len(joint) else own
        return own if len(own) or name not in _OPTIONAL else leaf(np.ones(1))

    return Days(**{name: tree(name) for name in QUESTIONS})


def gaps(days: Days) -> set[str]:
    """Those of `data.survey.PARTS` on which too few people answered."""
    parts = {
        "sizes": "households",
        "ages": "ages",
        "aims": "places",
        "travel_times": "travel times",
        "modes": "modes",
    }
    halves = [branches(getattr(days, name)) for name in BY_WEEKEND]
    return {part for name, part in parts.items() if not len(getattr(days, name))} | {
        part
        for side, part in enumerate(("weekdays", "weekends"))
        if not all(len(pair[side]) for pair in halves)
    }


def completed(own: Days, lender: Days, lacks: Collection[str]) -> Days:
    """The lender's trees where the survey `lacks` something, tilted to whatever shares it does give."""

    def totals(tree: np.ndarray, name: str) -> np.ndarray:
        counts = sum(histograms(tree, QUESTIONS[name].answers), np.zeros(QUESTIONS[name].answers))
        return counts / counts.sum()

    def lent(name: str, part: str, zero: int | None = None) -> np.ndarray:
        theirs = getattr(lender, name)
        return theirs if part in lacks else tilted(theirs, totals(getattr(own, name), name), zero)

    def half(name: str, side: int) -> np.ndarray:
        ours, theirs = (branches(getattr(days, name))[side] for days in (own, lender))
        if ("weekdays", "weekends")[side] in lacks:
            return theirs
        if name not in ("kinds", "free_days") or {"ages", "days at home"}.isdisjoint(lacks):
            return ours
        if name == "free_days":  # such a survey has no joint outings
            return half("kinds", side)
        shares = totals(ours, name)
        if "days at home" in lacks:
            at_home = totals(theirs, name)[AT_HOME]
            shares = np.append(at_home, shares[OUT:] * (1 - at_home) / shares[OUT:].sum())
        return tilted(theirs, shares)

    changes = {name: split(*FRIDAY, half(name, 0), half(name, 1)) for name in BY_WEEKEND}
    if "weekdays" in lacks:
        changes["ends"] = lender.ends
    if "households" in lacks:
        changes["sizes"] = lender.sizes
    if "households" in lacks or "ages" in lacks:
        changes["ages"] = lent("ages", "ages")
    if "places" in lacks:
        changes["aims"] = lender.aims
    if "places" in lacks or "travel times" in lacks:
        changes["travel_times"] = lender.travel_times
    if "places" in lacks or "modes" in lacks:
        changes["modes"] = lent("modes", "modes", Journey._fields.index("last_mode"))
    return own._replace(**changes)
