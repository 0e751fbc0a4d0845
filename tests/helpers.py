"""Small maps, scripted people and the statistics that the simulation's tests share."""

from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from scipy import stats

from stsepr_mesa import Action, MobilityModel, Person, Scenario, Trip
from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.draws import Stream, person_keys

MONDAY = datetime(2024, 1, 1)
RADIUS_KM = 6371.01
KM = 180 / np.pi / RADIUS_KM  # degrees along a great circle
SIGNIFICANCE = 1e-4
EXACT = {"keep_ids": True, "min_people": 1}  # known answers are about the very people and places


def points(lat, lng, relevance=1.0):
    tiles = pd.DataFrame({"lat": lat, "lng": lng, "relevance": relevance})
    return tiles.assign(tile=tiles.index.astype(str))


def line(km, relevance=1.0):
    """Tiles on the equator, so that distances are differences of `km`."""
    return points(0.0, 10 + np.asarray(km, float) * KM, relevance)


def scattered(count, seed=0):
    """Tiles of unequal relevance in a town 10 km wide."""
    rng = np.random.default_rng(seed)
    return points(
        45 + rng.random(count) * 10 * KM, 9 + rng.random(count) * 14 * KM, rng.lognormal(0, 1, count)
    )


def distances(tiles):
    """Haversine km between all tiles, 1 m at least."""
    lat, lng = (np.radians(tiles[name].to_numpy()) for name in ("lat", "lng"))
    across = np.outer(np.cos(lat), np.cos(lat)) * np.sin((lng[:, None] - lng) / 2) ** 2
    return np.maximum(
        2 * RADIUS_KM * np.arcsin(np.sqrt(np.sin((lat[:, None] - lat) / 2) ** 2 + across)), 1e-3
    )


def on_map(tiles, model, **settings):
    settings = {"start": MONDAY, **EXACT, **settings}
    return Scenario(tiles=tiles, relevance_column="relevance", model=model, **settings)


def moves(model):
    """A model's trajectories to the end, with tile numbers and hours since the start."""
    table = model.run()
    hour = (table["datetime"] - table["datetime"].min()) / pd.Timedelta(hours=1)
    return table.assign(tile=table["tile"].astype(int), action=table["action"].astype(str), hour=hour)


def simulate(scenario, **options):
    return moves(MobilityModel(scenario, engine="compiled", **options))


class Timetable:
    """The same diary for everyone: hours after the start, each an away trip unless paired with a trip."""

    def __init__(self, *entries):
        self.entries = [entry if isinstance(entry, tuple) else (entry, Trip.AWAY) for entry in entries]

    def diary(self, start, end, rng):
        return [(start + timedelta(hours=float(hour)), trip) for hour, trip in self.entries]


def scripted(tiles, scripts, model="sts-epr", copies=1500, friends=None, hours=None, **settings):
    """A model in which `copies` people play `scripts["me"]`, and one person plays each other script.

    A script is a home, and then an entry an hour: a tile to go to, an action to try, or None to follow the
    rules. `friends` are pairs of scripts; without them, each copy is a friend of everyone else.
    """
    cast = {role: [role] for role in scripts} | {"me": [f"me {copy}" for copy in range(copies)]}
    pairs = [("me", role) for role in scripts if role != "me"] if friends is None else friends
    edges = [(a, b) for one, other in pairs for a in cast[one] for b in cast[other]]
    homes = [(uid, str(scripts[role][0])) for role, uids in cast.items() for uid in uids]
    hours = hours or range(1, len(scripts["me"]))

    class Actor(Person):
        played = 0

        def step(self):
            self.played += 1
            script = scripts[self.uid.split()[0]]
            self.cue = script[self.played] if self.played < len(script) else Action.STAY
            if self.cue is None or isinstance(self.cue, Action):
                super().step()
            else:
                self.plan(Action.HOME if self.cue == self.home else Action.HOP, self.cue)

        def select_action(self):
            return super().select_action() if self.cue is None else self.cue

    scenario = on_map(
        tiles,
        model,
        homes=pd.DataFrame(homes, columns=["uid", "tile"]),
        friends=pd.DataFrame(edges, columns=["source", "target"]),
        days=(max(hours) + 0.5) / 24,
        **settings,
    )
    return MobilityModel(scenario, person=Actor, scheduler=Timetable(*hours))


def last_moves(tiles, scripts, model="sts-epr", **settings):
    """The last move of each copy of "me"; see `scripted`."""
    table = moves(scripted(tiles, scripts, model, **settings))
    return table[table["uid"].str.startswith("me ")].groupby("uid").tail(1)


def p_value(draws, weights):
    """Chi-square of draws against weights, by outcome or in a list. Rare outcomes are pooled."""
    weights = weights if isinstance(weights, dict) else dict(enumerate(weights))
    weights = {outcome: weight for outcome, weight in weights.items() if weight > 0}
    counts = Counter(draws)
    if not counts or not counts.keys() <= weights.keys():
        return 0.0
    expected = np.array(list(weights.values())) * counts.total() / sum(weights.values())
    observed = np.array([counts[outcome] for outcome in weights])
    order = np.argsort(expected)
    # Each bin takes outcomes, the rarest first, until it expects ten draws.
    edges, filled = [0], 0.0
    for place, share in enumerate(expected[order][:-1], 1):
        filled += share
        if filled >= 10:
            edges, filled = [*edges, place], 0.0
    if len(edges) == 1:
        return 1.0
    return stats.chisquare(*(np.add.reduceat(side[order], edges) for side in (observed, expected))).pvalue


def assert_follows(draws, weights, *, unlike):
    """The draws fit `weights`, and are enough to reject the near miss `unlike`."""
    draws = list(draws)
    assert p_value(draws, weights) > SIGNIFICANCE, Counter(draws).most_common(12)
    assert p_value(draws, unlike) < SIGNIFICANCE, "too few draws to tell the two laws apart"


def draw_waits(count, rng, shortest=1.0, beta=0.8, tau=17.0):
    """Hours from the waiting-time law, by inverting its integral on a fine grid."""
    hours = np.geomspace(shortest, shortest + 30 * tau, 20_000)
    mass = np.cumsum(hours**-beta * np.exp(-hours / tau))
    return np.interp(rng.uniform(mass[0], mass[-1], count), mass, hours)


def diaries(scheduler, people, days, start=MONDAY, timezone=None, seed=0):
    """A built-in scheduler's entries: `person`, `trip`, and `hour` since the full hour of the start."""
    keys = person_keys(seed, Stream.DIARIES, people)
    schedule = scheduler.whole(Clock(start, days, timezone), keys)
    return pd.DataFrame({"person": schedule.person, "hour": schedule.start / 3600, "trip": schedule.purpose})


def records_on(tiles, rows):
    """Records from rows of (uid, hours after `MONDAY`, tile number)."""
    uid, hour, tile = zip(*rows, strict=True)
    table = pd.DataFrame({"uid": uid, "datetime": MONDAY + pd.to_timedelta(hour, unit="h")})
    return table.assign(lat=tiles["lat"].to_numpy()[list(tile)], lng=tiles["lng"].to_numpy()[list(tile)])


def numbered_records(rows):
    """As the fitters take them, from rows of (uid, hours after `MONDAY`, tile number)."""
    uid, hour, tile = zip(*rows, strict=True)
    table = pd.DataFrame({"uid": uid, "datetime": MONDAY + pd.to_timedelta(hour, unit="h"), "tile": tile})
    return table.astype({"uid": str}).sort_values(["uid", "datetime"], kind="stable", ignore_index=True)


def commuters(days=7, start=MONDAY, timezone=None, people=50):
    """Hourly records on a 5 × 5 grid in London, at home except from 09:00 to 17:00."""
    times = pd.date_range(start, start + timedelta(days=days), freq="h", tz=timezone, inclusive="left")
    person, time = np.repeat(np.arange(people), len(times)), times[np.tile(np.arange(len(times)), people)]
    place = (person + (7 + person // 25) * ((time.hour >= 9) & (time.hour < 17))) % 25
    return pd.DataFrame(
        {
            "uid": [f"p{number}" for number in person],
            "datetime": time,
            "lat": 51.48 + 0.01 * (place // 5),
            "lng": -0.15 + 0.015 * (place % 5),
        }
    )


def wanderers(people=30, days=14, seed=0):
    """Irregular records on 40 places, with nights at home: enough to fit any model."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        home, *usual = rng.choice(40, 5, replace=False)
        for day in range(days):
            outings = np.sort(rng.uniform(8, 20, rng.integers(4)))
            rows += [(f"p{person}", 24 * day + hour, home) for hour in (1, 22)]
            rows += [
                (f"p{person}", 24 * day + hour, rng.choice([*usual, rng.integers(40)])) for hour in outings
            ]
    return records_on(scattered(40), rows)


def ring_of_friends(people=30):
    pairs = [(f"p{one}", f"p{(one + step) % people}") for one in range(people) for step in (1, 1 + one % 4)]
    return pd.DataFrame(pairs, columns=["source", "target"])
