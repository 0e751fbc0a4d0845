"""What the bursty scheduler's fit asks of each person: how active they are, and each of their waits."""

import numpy as np

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.anchors import find_homes
from stsepr_mesa.evidence.groups import opens_group
from stsepr_mesa.evidence.portraits import day_turns, regularity, shares_by_person, size_of
from stsepr_mesa.evidence.sums import Counts, Kinds, Scope, Summed, Tally
from stsepr_mesa.schedulers.bursty_timing import (
    AGES,
    AT_HOME,
    AWAY,
    COMING_BACK,
    FIRST_STAY,
    NO_RECORD_YET,
    STATES,
    WEEK,
)
from stsepr_mesa.schedulers.commuting import (
    HOME_SIDE,
    WAIT_CLASSES,
    WAITS,
    WORK_SIDE,
    commuters,
    regular_workplaces,
    sides,
)
from stsepr_mesa.schedulers.temperament import DAYTIME, HASTE, NEW_OUTING, SMALL_HOURS
from stsepr_mesa.schedulers.usual_times import kind_of_hour, timeliness_of

BROAD_AGES = np.digitize(AGES, [180, 900, HOUR, 4 * HOUR, 12 * HOUR, 30 * HOUR, 4 * DAY, 14 * DAY, 45 * DAY])
DOUBLINGS = 2.0 ** np.arange(1, 24) + 0.5  # edges between numbers of records
FEW = 10  # a minimum number of records up to this is taken for a filter on the data
_STEPS = 64  # half-doublings of a person's records
_LONG_WEEKEND = 4 * DAY
_UNLIKE = 4  # a silence of so many times a person's longest wait is no wait of theirs


def _memberships(records: Stays, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """When each person joins and leaves, and their share of the time in which collection worked.

    People take part throughout, unless their silence at the period's ends is unlike their waits.
    """
    firsts, lasts = records.bounds[:-1], records.bounds[1:] - 1
    lengths = np.diff(spans).ravel()
    total, reached = lengths.sum(), np.cumsum(lengths)

    def observed_until(time: np.ndarray) -> np.ndarray:
        return np.interp(time, spans.ravel(), np.column_stack([reached - lengths, reached]).ravel())

    time = observed_until(records.seconds)
    longest = np.maximum.reduceat(np.diff(time, prepend=0) * records.continues, firsts)
    between = time[lasts] - time[firsts]
    passing = total - between > np.maximum(_UNLIKE * longest, _LONG_WEEKEND)
    # Half a mean wait at each end makes n records take n waits. Memberships are whole days.
    margin = (between / np.maximum(lasts - firsts, 1) / 2).astype(np.int64)
    opening, closing = spans[0, 0], spans[-1, 1]
    joins = np.where(passing, np.maximum((records.seconds[firsts] - margin) // DAY * DAY, opening), opening)
    leaves = np.where(
        passing, np.minimum(((records.seconds[lasts] + margin) // DAY + 1) * DAY, closing), closing
    )
    share = np.maximum(observed_until(leaves) - observed_until(joins), min(DAY, total)) / total
    return joins, leaves, share


def _group(records: Stays, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each person joins or leaves, and the half-doubling of their records."""
    return 1 * (share < 1), np.floor(2 * np.log2(records.counts)).astype(np.int64)


def activity(records: Stays, scope: Scope) -> list[Tally]:
    """People, records and shares of the period, by group; and what else is needed before waits are asked."""
    joins, leaves, share = _memberships(records, scope.spans)
    person, group, shape = np.arange(len(share)), _group(records, share), (2, _STEPS)
    repeats = records.continues & ~opens_group(records.tile)
    # The records' times are multiples of this many seconds.
    grain = np.gcd(np.gcd.reduceat(records.seconds % HOUR, records.bounds[:-1]), HOUR)
    return [
        Counts(person, group, shape, 1),
        Counts(person, group, shape, scope.most_records, records.counts),
        Counts(person, group, shape, 1, share),
        Counts(person, (np.digitize(records.counts, DOUBLINGS),), (len(DOUBLINGS) + 1,), 1),
        Counts(person, (), (), scope.days * DAY, leaves - joins),
        Counts(records.person[repeats], (), (), scope.most_records),
        Kinds(person, (grain,)),
    ]


def waits(records: Stays, scope: Scope, levels: np.ndarray, placed: bool, step: int) -> list[Tally]:
    """Records and seconds of waiting for them; trips; people with few records; the first waits; commuters'
    trips away by whether they go to work; and `commuters`.

    `levels` is by group. With `placed`, a record at home as the period opens is no event, but like a run's
    placement. First waits are counted as if a run opened every `step` seconds of a membership.
    """
    person, time, first, spans = records.person, records.seconds, ~records.continues, scope.spans
    joins, leaves, share = _memberships(records, spans)
    level = levels[_group(records, share)]
    place = np.where(records.tile == find_homes(records)[person], AT_HOME, AWAY)
    repeat = np.where(first, place == AT_HOME, ~opens_group(records.tile))
    placement = first & repeat & (time == spans[0, 0]) & placed
    after = np.where(placement, NO_RECORD_YET, place + 2 * repeat)
    state = np.where(first, NO_RECORD_YET, np.roll(after, 1))
    since = np.where(first, np.minimum(joins[person], time), np.roll(time, 1))
    wait, hour = np.digitize(time - since, AGES) - 1, time % WEEK // HOUR
    seen = (np.digitize(time, spans.ravel()) % 2 == 1) & ~placement

    # The silence after a person's last record, until they leave, is exposure too.
    final, rows, shape = np.roll(first, -1), level[person], (levels.max() + 1, STATES, len(AGES), 168)
    silences = zip((rows, state, since, time + 1), (level, after[final], time[final], leaves), strict=True)
    arrival = np.roll(np.maximum.accumulate(np.where(first | ~repeat, np.arange(len(first)), 0)), 1)
    stay = np.where(first | first[arrival], FIRST_STAY, np.digitize(time - time[arrival], AGES) - 1)
    timely, (side, at_work) = _timeliness(records, place == AT_HOME), sides(records)
    out = seen & ~repeat & (place == AWAY) & np.isin(side, (HOME_SIDE, WORK_SIDE))
    trips = np.stack([np.where(repeat, 2, place), rows, state, BROAD_AGES[wait], hour, stay, side, *timely])[
        :, seen
    ]
    few = np.minimum(records.counts - placement[first], FEW + 1)

    low, stop = (-((spans[0, 0] - end) // step) for end in (joins, leaves))
    owner = np.repeat(np.arange(len(level)), stop - low)
    opening = spans[0, 0] + step * (np.arange(len(owner)) + (stop - np.cumsum(stop - low))[owner])
    following = np.searchsorted(person[seen].astype(np.int64) << 36 | time[seen], owner << 36 | opening)
    ended = np.append(person[seen], -1)[following] == owner
    until = np.where(ended, np.append(time[seen], 0)[following] + 1, leaves[owner])
    firsts = level[owner][ended], np.digitize(until - 1 - opening, AGES)[ended] - 1

    most, seconds, openings = scope.most_records, scope.days * DAY, scope.days * DAY // step + 1
    return [
        Counts(person[seen], (rows[seen], state[seen], wait[seen], hour[seen]), shape, most),
        Summed(_exposure(shape, spans, *map(np.concatenate, silences)), seconds + most),
        Kinds(person[seen], tuple(trips), most),
        Counts(np.arange(len(level)), (few,), (FEW + 2,), 1),
        Counts(owner[ended], firsts, (shape[0], len(AGES)), openings),
        Summed(_exposure(shape, spans, level[owner], 0 * owner, opening, until)[:, 0], openings * seconds),
        Counts(
            person[out],
            (side[out] - HOME_SIDE, np.digitize(AGES[wait[out]], WAITS), hour[out], 1 * at_work[out]),
            (2, WAIT_CLASSES, 168, 2),
            most,
        ),
        *commuters(records, scope, level, shape[0]),
    ]


def _timeliness(records: Stays, at_home: np.ndarray) -> list[np.ndarray]:
    """How timely each record would be as a trip home, and as a repeat."""
    person, time, later = records.person, records.seconds, records.continues
    place = np.where(at_home, person, len(records.people) + np.cumsum(opens_group(person, records.tile)))
    away, coming_back = later & ~np.roll(at_home, 1), later & (np.diff(time, prepend=0) >= COMING_BACK)
    asked = np.where(away, person, NONE), np.where(coming_back, np.roll(place, 1), NONE)
    return [timeliness_of(time, place, each) for each in asked]


def hours(records: Stays, scope: Scope, until: int, most: float) -> list[Counts]:
    """The records before a time, by hour of a weekday or of a weekend's day; and by the wait before them."""
    rows = records.seconds < until
    hour, later = kind_of_hour(records.seconds), rows & records.continues
    wait = np.digitize(np.diff(records.seconds, prepend=0)[later], AGES) - 1
    return [
        Counts(records.person[rows], (hour[rows],), (48,), most),
        Counts(records.person[later], (wait,), AGES.shape, most),
    ]


def timing_portrait(records: Stays) -> np.ndarray:
    """Whether each person shows a workplace; when they leave records; and how many are there, at home or
    repeat the last place."""
    wait, later, turns = np.diff(records.seconds, prepend=0), records.continues, day_turns(records)
    at_home, opens = records.tile == find_homes(records)[records.person], ~later | (wait >= NEW_OUTING)
    off = np.abs((wait + DAY // 2) % DAY - DAY // 2)
    work = regular_workplaces(records)
    shares = [
        shares_by_person(records, records.tile == work[records.person]),
        *(shares_by_person(records, wait < edge, later, 0.1) for edge in (HASTE, 2 * HOUR, 10 * HOUR)),
        shares_by_person(records, off < HOUR, later & (wait > DAY // 2), 0.1),
        shares_by_person(records, records.weekday >= 5, usual=2 / 7),
        shares_by_person(records, records.hour < SMALL_HOURS),
        shares_by_person(records, at_home),
        shares_by_person(records, at_home, (records.hour >= DAYTIME[0]) & (records.hour < DAYTIME[1])),
        shares_by_person(records, ~opens_group(records.tile), later, 0.1),
    ]
    harmonics = [regularity(records, turns**order, opens) for order in (2, 3, 4, 6, 8)]
    return np.column_stack(
        [
            size_of(records.counts),
            work != NONE,
            *np.sqrt(shares),
            *((1 + shares_by_person(records, part)) / 2 for part in (turns.real, turns.imag)),
            regularity(records, turns),
            regularity(records, turns, at_home),
            np.mean(harmonics[:2], axis=0),
            np.mean(harmonics[2:], axis=0),
        ]
    )


def _exposure(shape: tuple[int, ...], spans: np.ndarray, *silences: np.ndarray) -> np.ndarray:
    """The seconds of some silences by level, state, wait so far and hour of the week."""
    steps, (level, state, since, until) = np.zeros((*shape[:3], 169)), silences
    _expose(steps, level, state, since, until, spans)
    return np.maximum(np.cumsum(steps, axis=-1)[..., :168], 0)


@kernel
def _expose(
    steps: np.ndarray,
    level: np.ndarray,
    state: np.ndarray,
    since: np.ndarray,
    until: np.ndarray,
    spans: np.ndarray,
) -> None:
    """Add each wait's seconds to its cells, as steps that a sum along the week turns into totals."""
    for row in range(len(level)):
        span = np.searchsorted(spans[:, 1], since[row], side="right")
        for age in range(len(AGES)):
            low = since[row] + AGES[age]
            high = min(until[row], since[row] + AGES[age + 1]) if age + 1 < len(AGES) else until[row]
            if low >= high:
                break
            week = steps[level[row], state[row], age]
            while span < len(spans) and spans[span, 0] < high:
                for time, sign in ((min(high, spans[span, 1]), 1), (max(low, spans[span, 0]), -1)):
                    hour, within = divmod(time % WEEK, HOUR)
                    week[0] += sign * (time // WEEK + 1) * HOUR
                    week[hour] += sign * (within - HOUR)
                    week[hour + 1] -= sign * within
                if spans[span, 1] > high:
                    break
                span += 1
