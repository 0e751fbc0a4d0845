"""Fitting riders' habits to noisy sums, by trials until synthetic riders give the same sums."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.messages import Progress
from stsepr_mesa.data.stays import MICROS, MONDAY, Stays, centres
from stsepr_mesa.data.survey import MODES
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.evidence.trees import leaf, split
from stsepr_mesa.publish.fit.day_priors import awake
from stsepr_mesa.publish.fit.maps import flat_km, map_shortfall, thinned
from stsepr_mesa.publish.fit.measured import REASONED, Fitted, Measured
from stsepr_mesa.publish.fit.ride_queries import DAY_EDGES, HOURS, SECONDS, SPEED_EDGES, STATIONS, way_km
from stsepr_mesa.publish.fit.shrinkage import bell, shares, shortfall
from stsepr_mesa.publish.fit.visit_queries import tilt_by_ring
from stsepr_mesa.publish.public import Public
from stsepr_mesa.schedulers.ride_fit import BIKE_KMH, tried
from stsepr_mesa.schedulers.ride_habits import (
    FROM_HOME,
    QUESTIONS,
    ROUTINES,
    STREAKS,
    TO_SECOND,
    WEEKEND_KINDS,
    RideHabits,
)
from stsepr_mesa.schedulers.ride_statistics import Taps
from stsepr_mesa.space.partition import equal_regions
from stsepr_mesa.space.rings import RING_KM
from stsepr_mesa.space.tessellation import Tessellation

_ROUNDS, _RIDES_A_ROUND, _REGIONS = 10, 40_000, 64
_LOG_SPEEDS = np.log(np.append(SPEED_EDGES / 2**0.25, SPEED_EDGES[-1] * 2**0.25))
_PUNCTUALITY = np.linspace(0.2, 0.7, ROUTINES)  # assumed, from the least routine of riders to the most
_HOMEWARD = np.array([1, 1, 0.3, 0, -0.5, -0.7, -0.7, 0.3, -0.3])  # by period; 1 is from home, and −1 to it
_WEEKDAYS = np.array([1, 1, 1, 1, 1, 0.6, 0.6])
_FAINTEST = 1e-6


def _durations(speeds: np.ndarray) -> np.ndarray:
    """The tree that gives rides of every length these shares of speeds."""
    km = way_km((2 ** ((np.arange(QUESTIONS["durations"].widths[0]) - 0.5) / 4) - 1) / 10)
    logs = np.log(km[:, None] * HOUR / SECONDS)
    counts = shares(np.exp(np.interp(logs, _LOG_SPEEDS, np.log(speeds), -50, -50))) * 10_000

    def tree(low: int, high: int) -> np.ndarray:
        middle = (low + high) // 2
        return (
            split(0, middle - 1, tree(low, middle), tree(middle, high)) if middle > low else leaf(counts[low])
        )

    return tree(0, len(km))


def _riding_days(measured: Measured, days: int) -> np.ndarray:
    """People by their number of days with a ride. In the prior, most ride on few."""
    count = np.arange(days + 1)
    prior, bins = (count > 0) / (count + 2.0) * (1.1 - count / days), np.digitize(count, DAY_EDGES)
    binned = np.bincount(bins, prior, len(DAY_EDGES) + 1)
    return prior * (measured.estimate("riding_days", binned)[0] / np.maximum(binned, 1e-300))[bins]


def _as_records(taps: Taps, tiles: Tessellation) -> Stays:
    time, ride = (taps.times.T.ravel() + MONDAY.astype(np.int64)) * MICROS, np.arange(len(taps.person))
    columns = np.repeat(taps.person, 2), taps.stations.T.ravel(), time, time
    everyone = pd.RangeIndex(len(taps.home))
    return Stays(*columns, everyone, centres(tiles), extra={"ride": np.repeat(ride, 2)}).present()


def fit(public: Public, measured: Measured, seed: int, progress: Progress) -> Fitted:
    """The trials also undo the bounds, which give a rare rider nearly the weight of a daily one."""
    tiles, (taps, homes, seconds) = thinned(public.tiles, measured.maps.values(), np.random.default_rng(seed))
    days = public.clock.week_offset // DAY + np.arange(int(np.ceil(public.days)))
    tables, region = measured.tables, equal_regions(flat_km(tiles), taps + 1e-12, _REGIONS)
    wanted = {key: measured.estimate(key, table.binned_priors) for key, table in tables.items()}
    weights = {key: shares(table) for key, table in wanted.items()}
    speeds = shares(measured.estimate("speeds", bell(_LOG_SPEEDS, np.log(12), 0.7))[0])
    kmh = np.exp(speeds @ _LOG_SPEEDS)
    seen = np.bincount(days % 7, minlength=7)
    ridden = measured.estimate("weekdays", _WEEKDAYS * seen)[0]
    # A weekday that the period lacks is as in the prior.
    weekdays = np.where(seen, ridden / np.maximum(seen, 1), _WEEKDAYS * ridden.sum() / (_WEEKDAYS @ seen))
    habits = RideHabits(
        **{key: table.tree(weights[key]) for key, table in tables.items()},
        durations=_durations(speeds),
        riding_days=_riding_days(measured, len(days)),
        weekdays=np.tile(weekdays / weekdays.max(), (WEEKEND_KINDS, 1)),
        streaks=np.ones(STREAKS),
        steadying=np.ones(len(days)),
        service=awake(HOURS),
        punctuality=np.tile(_PUNCTUALITY, (2, 1)),
        homes=homes,
        seconds=seconds,
        appeal=taps * ((homes + 1e-12) / (seconds + 1e-12)) ** (np.outer([0.5, -0.5], _HOMEWARD)[..., None]),
        pulls=np.tile(1 / (1 + RING_KM / (kmh / 6)) ** 2, (TO_SECOND + 1, 1)),
        loyalty=np.array(1.0),
        usual_durations=way_km(RING_KM) * HOUR / kmh,
        mode=np.array(MODES.index("bike" if kmh < BIKE_KMH else "transit")),
    )
    for turn in range(_ROUNDS):
        records, step = (
            _as_records(tried(habits, tiles, days, turn, _RIDES_A_ROUND), tiles),
            1 - 0.7 * turn / _ROUNDS,
        )
        if not len(records):
            break
        made = {key: measured.answers[key].query.total(records) for key in (*tables, "lengths")}
        if not turn:
            wanted["lengths"] = measured.estimate("lengths", made["lengths"] + 0.5)
        short = {key: shortfall(wanted[key], made[key]) ** (0.7 * step) for key in made}
        # A rider's kind is read off their rides, so a trial cannot say how often each was drawn.
        weights |= {key: shares(weights[key] * short[key]) for key in tables if key != "kinds"}
        pulls = habits.pulls * np.exp(tilt_by_ring(short["lengths"][0]))
        pulls[FROM_HOME] = habits.pulls[FROM_HOME]
        by_tile = map_shortfall(records, STATIONS, taps, region) ** (0.7 * step)
        habits = habits._replace(
            **{key: table.tree(weights[key]) for key, table in tables.items()},
            pulls=np.maximum(pulls / pulls.max(axis=1, keepdims=True), _FAINTEST),
            **{name: getattr(habits, name) * by_tile for name in ("seconds", "appeal")},
        )
        progress(turn + 1, _ROUNDS)
    rounded = {name: significant(getattr(habits, name)) for name in ("homes", "seconds", "appeal", "pulls")}
    return Fitted(tiles, significant(taps / taps.mean()), {"rides": habits._replace(**rounded)}, REASONED)
