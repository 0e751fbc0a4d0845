"""What a release asks of a travel survey. The unit is a household, and its answers count by its weight."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.data.survey import DAWN, MODES
from stsepr_mesa.evidence.groups import opens_group
from stsepr_mesa.evidence.trees import Cases
from stsepr_mesa.movement.destinations import ANCHORS, KIND_OF, KINDS, WORKPLACE
from stsepr_mesa.publish.fit import day_priors as priors
from stsepr_mesa.publish.fit.maps import prior_map, refined
from stsepr_mesa.publish.fit.measured import Measured, counted
from stsepr_mesa.publish.fit.tables import ANY, Cut, Table, only
from stsepr_mesa.publish.public import Public
from stsepr_mesa.publish.queries import Axis, Budget, Query, Rows
from stsepr_mesa.schedulers.base import EDUCATION, HOME, OTHER, WORK, Purpose
from stsepr_mesa.schedulers.days import (
    AGE_BANDS,
    AT_WORK,
    JOIN,
    LARGEST_HOUSEHOLD,
    OUT,
    YEARS,
    Journey,
    Moment,
    Resident,
)
from stsepr_mesa.schedulers.days_fit import cases_of, steps_of
from stsepr_mesa.space.rings import OUTER_KM, RINGS

_HEAVIEST = 4  # times the usual weight
_MOST_MEMBERS = 6  # who count towards the number of people
_DOUBLINGS = 2.0 ** np.arange(-8, 24)  # the edges of bins of weights
_MOMENT, _WEEKEND = Moment._fields, Cut("weekday", [5])
_AT_HOME, _AWAY, _FREE = {"doing": only(HOME)}, {"doing": ANY[1:]}, {"owed": only(0)}
_ON_DUTY, _OUTINGS = {"kind": ANY[AT_WORK:]}, (only(OTHER), ANY[Purpose.SHOP :])
_AGE_EDGES = [6, 12, 18, 24, 32, 44, 54, 64, 74]
_RING_EDGES = np.array([1, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16])  # the first bin is a tile's own
RING_BINS = np.digitize(np.arange(RINGS), _RING_EDGES)


def _by_ring(edges: np.ndarray) -> Axis:
    return Axis.between(OUTER_KM[edges - 1], "km")


def _ages(*years: int) -> list[int]:
    return [each // YEARS for each in years]


def _half_hours(*hours: float) -> list[int]:
    return [round(2 * (hour - DAWN / HOUR)) for hour in hours]


def _by_clock(hours: Sequence[float]) -> tuple[np.ndarray, Axis]:
    """People round their times, so a bin begins a little before its hour."""
    labels = [f"<{hours[0]:g}", *(f"{hour % 24:g}" for hour in hours)]
    return np.digitize(priors.CLOCK, np.array(hours) - 0.1), Axis.ordered(labels, "hour")


def _by_minutes(edges: Sequence[float]) -> tuple[np.ndarray, Axis]:
    return np.digitize(priors.MINUTES, np.array(edges) - 1), Axis.between(edges, "minutes")


def _aim_bins() -> tuple[np.ndarray, Axis]:
    edges = np.array([1, 4, 6, 8, 10, 12, 14])
    rings, bins, count = _by_ring(edges), np.digitize(np.arange(RINGS), edges), len(edges) + 1
    along, from_home = np.append(np.tile(rings.points[:, 0], 2), 20), np.arange(2 * count + 1) >= count
    axis = Axis(
        np.column_stack([along, from_home]), (*rings.labels * 2, "work"), "km from here, then from home"
    )
    return np.concatenate([bins, count + bins, [2 * count]]), axis


# A bound is about the length of an ordinary household's table. Larger and heavier ones are scaled down.
TABLES = {
    "sizes": Table(
        "Size of a household",
        0.01,
        1.2,
        Resident._fields[:1],
        np.clip(np.arange(LARGEST_HOUSEHOLD + 1) - 1, 0, 6),
        Axis.ordered([*"123456", "7+"], "members"),
        priors.sizes,
    ),
    "ages": Table(
        "Ages in a household",
        0.05,
        1.3,
        Resident._fields,
        np.digitize(np.arange(AGE_BANDS), _ages(*_AGE_EDGES)),
        Axis.between(_AGE_EDGES, "years"),
        priors.ages,
        [Cut("rank", [1, 2]), Cut("previous", _ages(12, 24, 32, 44, 54, 64, 74), {"rank": ANY[1:]})],
        [Cut("size", [2, 3], {"rank": only(0)}), Cut("size", [3], {"rank": only(1)})],
    ),
    "kinds": Table(
        "Kind of day, by age",
        0.06,
        1.5,
        _MOMENT[:3],
        np.arange(4),
        Axis.nominal(["at home", "otherwise out", "at work", "at school"]),
        priors.kinds,
        [_WEEKEND, Cut("age", [*_ages(6, 12, 18, 24, 64), AGE_BANDS])],
        [
            Cut("age", _ages(4, 44), {"weekday": range(5)}),
            Cut("age", _ages(2, 32, 54, 74), {"weekday": range(5)}),
        ],
    ),
    "purposes": Table(
        "Purpose of the next trip",
        0.18,
        2.3,
        _MOMENT,
        np.arange(JOIN + 1),
        Axis.nominal(["home", "other", "work", "none", "education", "shop", "leisure", ""]),
        priors.purposes,
        [
            Cut("kind", [AT_WORK, AT_WORK + 1]),
            Cut("owed", [1], {"kind": ANY[AT_WORK:]}),
            Cut("doing", [OTHER]),
            Cut("trips", [1], _AT_HOME | {"kind": only(OUT)}),
            Cut("trips", [1], _AT_HOME | {"owed": ANY[1:]}),
        ],
        [
            Cut("time", _half_hours(13, 17, 20), _AT_HOME | {"kind": only(OUT), "trips": ANY[1:]}),
            Cut("time", _half_hours(15, 19), _AT_HOME | _FREE),
            Cut("doing", [WORK, EDUCATION, Purpose.SHOP], _FREE | _ON_DUTY),
            *(
                Cut("before", [WORK, EDUCATION], _FREE | {"kind": only(AT_WORK), "doing": span})
                for span in _OUTINGS
            ),
            Cut("doing", [Purpose.SHOP, Purpose.LEISURE], {"kind": only(OUT)}),
            Cut("time", _half_hours(16), _FREE | {"kind": only(AT_WORK), "doing": range(WORK, EDUCATION)}),
            Cut("trips", [2], _AWAY | {"kind": only(OUT)}),
            Cut("time", _half_hours(17), _AWAY | {"kind": only(OUT)}),
            Cut("time", _half_hours(17), _AWAY | _FREE | {"doing": only(OTHER)}),
            Cut("weekday", [5], {"kind": only(OUT)}),
            Cut(
                "trips",
                [4],
                _AT_HOME | {"kind": only(OUT), "trips": ANY[1:], "time": range(*_half_hours(17))},
            ),
            Cut("trips", [4], _AWAY | _FREE | {"doing": only(OTHER)}),
            Cut("time", _half_hours(10.5), _AT_HOME | {"kind": only(OUT), "trips": ANY[1:]}),
            Cut("trips", [2], {"doing": range(WORK, EDUCATION), "kind": only(AT_WORK)} | _FREE),
        ],
        {"kind": ANY[OUT:]},
    ),
    "departures": Table(
        "Time of the day's first trip",
        0.1,
        1.2,
        _MOMENT,
        *_by_clock([6, 7, 7.5, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20]),
        priors.departures,
        [Cut("going", [WORK, EDUCATION, Purpose.SHOP])],
        [
            Cut("going", [Purpose.LEISURE]),
            _WEEKEND,
            Cut("kind", [AT_WORK], {"going": range(WORK), "weekday": range(5)}),
            Cut("commute", [9, 13], {"going": range(WORK, Purpose.SHOP), "weekday": range(5)}),
        ],
        {"trips": only(0)},
    ),
    "stays": Table(
        "Length of a stay",
        0.11,
        1.3,
        _MOMENT,
        *_by_minutes([8, 18, 33, 63, 98, 135, 195, 255, 375, 495]),
        priors.stays,
        [Cut("doing", [OTHER, WORK, Purpose.LEISURE]), Cut("time", _half_hours(11, 15, 18.5))],
        [
            Cut("owed", [1], {"doing": range(WORK)}),
            Cut("time", _half_hours(21)),
            Cut("leg", [7], _AWAY),
            Cut("going", [OTHER], {"doing": only(OTHER)}),
        ],
        {"trips": ANY[1:]},
    ),
    "ends": Table(
        "When work or school ends",
        0.08,
        1.1,
        _MOMENT,
        *_by_clock([10, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]),
        priors.ends,
        [
            Cut("doing", [EDUCATION]),
            Cut("time", _half_hours(11, 16)),
            Cut("going", [OTHER], {"time": range(*_half_hours(16))}),
        ],
        [
            Cut("time", _half_hours(8.5), {"going": only(HOME), "doing": range(EDUCATION)}),
            Cut("age", _ages(18), {"doing": ANY[EDUCATION:], "going": only(HOME)}),
        ],
    ),
    "aims": Table(
        "How far an outing goes",
        0.07,
        1.2,
        _MOMENT,
        *_aim_bins(),
        priors.aims,
        [Cut("doing", [OTHER])],
        [
            Cut("going", [WORK, Purpose.SHOP, Purpose.LEISURE]),
            Cut("out", [9], _AWAY),
            Cut("weekday", [5], _AT_HOME),
        ],
    ),
    "travel_times": Table(
        "Travel time, by distance",
        0.06,
        2.2,
        Journey._fields,
        *_by_minutes([8, 13, 18, 23, 33, 48, 63, 93]),
        priors.travel_times,
        [Cut("ring", [2, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, RINGS])],
    ),
    "modes": Table(
        "Mode, by distance and time",
        0.075,
        2,
        Journey._fields,
        np.arange(len(MODES)),
        Axis.nominal(MODES),
        priors.modes,
        [
            Cut("last_mode", range(1, len(MODES) + 2)),
            Cut("ring", [4, 6, 7, 8, 10, 12, RINGS], {"last_mode": only(0)}),
            Cut("ring", [6, 8, 10, RINGS], {"last_mode": ANY[1:]}),
        ],
        [
            Cut("takes", [6], {"last_mode": only(0), "ring": range(4, RINGS)}),
            Cut("age", _ages(18), {"last_mode": only(0)}),
            Cut("purpose", [WORK, Purpose.SHOP], {"last_mode": only(0)}),
        ],
    ),
}
DISTANCES = "distances"
_LAYERS = {  # the kinds of place on each map, and its name
    "work": ([WORKPLACE], "workplaces"),
    "education": (range(WORKPLACE + 1, ANCHORS), "schools"),
    "outings": (range(ANCHORS, KINDS), "outings"),
}
MAP_OF_KIND = [key for key, (kinds, _) in _LAYERS.items() for _ in kinds]


def _members(records: Stays) -> Rows:
    person = records.person[records.extra["opens"]]
    return Rows(person, np.zeros(len(person), int))


def _weights(records: Stays) -> Rows:
    first = opens_group(records.person) & (records.extra["weight"] > 0)
    return Rows(records.person[first], np.digitize(records.extra["weight"][first], _DOUBLINGS))


def _usual_weight(budget: Budget) -> float | None:
    """About the mean, from the bins around the fullest. None if no weights stand clear of the noise."""
    answer = budget.ask(Query("Size of the weights", 0.01, 1, _weights, Axis.between(_DOUBLINGS, "weight")))
    counts, window = answer.values[0], np.ones(5)
    fullest = np.convolve(counts, window, "valid").argmax()
    counts, weights = counts[fullest:][:5].clip(0), _DOUBLINGS[0] * 2 ** (fullest + np.arange(5) - 0.5)
    return np.average(weights, weights=counts) if counts.sum() > 10 * answer.deviation else None


def _scaled(weights: np.ndarray, usual: float | None) -> np.ndarray:
    return np.minimum(np.nan_to_num(weights / (usual or np.nan), nan=1), _HEAVIEST)


def _cases(question: str, usual: float | None, records: Stays) -> Cases:
    found = cases_of(records, question, lambda records: np.zeros(len(records.tiles), int), None, False)
    return found._replace(weight=_scaled(found.weight, usual))


def _places(kinds: Sequence[int], usual: float | None, records: Stays) -> Rows:
    """Stays at some kinds of place. A home's kind is `NONE`, and it counts once."""
    moment = steps_of(records).moment
    kind = np.where(moment.doing == HOME, NONE, KIND_OF[moment.doing, moment.age])
    rows = np.isin(kind, kinds) & ((kind != NONE) | opens_group(records.person))
    return Rows(
        records.person[rows], records.tile[rows], amount=_scaled(records.extra["weight"][rows], usual)
    )


def _distances(usual: float | None, records: Stays) -> Rows:
    steps = steps_of(records)
    kind, ring = KIND_OF[steps.moment.doing, steps.moment.age], steps.moment.out
    rows = (steps.moment.doing != HOME) & (ring < RINGS) & (steps.at_anchor | (kind >= ANCHORS))
    return Rows(
        records.person[rows], RING_BINS[ring[rows]], kind[rows], _scaled(records.extra["weight"][rows], usual)
    )


def measure(public: Public, budget: Budget, of_households: bool = True) -> Measured:
    """Spend the budget. A survey of single persons is not asked who lives together."""
    households = counted(budget, "Number of households" if of_households else "Number of respondents", 0.005)
    people = budget.ask(Query("Number of people", 0.005, _MOST_MEMBERS, _members)).values.item()
    usual = _usual_weight(budget)

    def mapped(
        start: np.ndarray, name: str, kinds: Sequence[int], share: float, rounds: int = 1
    ) -> np.ndarray:
        query = Query(f"Map of {name}", share, 1.5, partial(_places, kinds, usual))
        return refined(start, public.tiles, budget, households // 2, query, rounds)

    anywhere = mapped(prior_map(public), "all places", range(NONE, KINDS), 0.06, rounds=3)
    maps = {"homes": mapped(anywhere, "homes", [NONE], 0.02)}
    maps |= {key: mapped(anywhere, name, kinds, 0.02) for key, (kinds, name) in _LAYERS.items()}
    tables = {key: table.afforded(budget, households) for key, table in TABLES.items()}
    queries = {
        key: table.query(partial(_cases, "stays" if key == "departures" else key, usual))
        for key, table in tables.items()
    }
    if not of_households:
        del queries["sizes"], queries["ages"]
    by_kind = Axis.ordered([""] * KINDS, reach=1)
    queries[DISTANCES] = Query(
        "Distance from home", 0.045, 2, partial(_distances, usual), _by_ring(_RING_EDGES), by_kind
    )
    answers = {key: budget.ask(query) for key, query in queries.items()}
    return Measured(households, max(round(people), households), maps, answers, tables)
