"""What whole days need of the map: where people sleep, work and study, and what each purpose is drawn to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, record
from stsepr_mesa.core.checks import TINY
from stsepr_mesa.core.draws import Stream, person_keys, uniforms, weighted_choice
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.movement.attraction import quiet_appeal
from stsepr_mesa.movement.base import Learnt, Map, Rule, Run
from stsepr_mesa.movement.by_ring import COVER, Balance, Ground, cumulated
from stsepr_mesa.movement.destinations import (
    ANCHORS,
    COLLEGE,
    ELSEWHERE,
    KIND_OF,
    KINDS,
    LEISURE,
    PRIMARY,
    SECONDARY,
    SHOP,
    WORKPLACE,
    Commutes,
    Destinations,
    estimate_destinations,
)
from stsepr_mesa.movement.habits import rings_between
from stsepr_mesa.schedulers.base import EDUCATION, WORK
from stsepr_mesa.schedulers.bursty import Bursty
from stsepr_mesa.schedulers.days import REMOTENESS
from stsepr_mesa.space.rings import RINGS, rings_of
from stsepr_mesa.space.smoothing import remote_groups
from stsepr_mesa.space.sphere import own_km

_NEARBY = 10  # a ring, of about 4 km; nobody is likelier to live at the very gates of their haunt
_REGIONS, _ROUNDS, _DRAWS = 32, 5, 3000
_COUNTED = {  # by kind of place, the counts of a census that show where it is, from the best
    WORKPLACE: ("jobs",),
    **dict.fromkeys((PRIMARY, SECONDARY), ("school_places", "education")),
    COLLEGE: ("college_places",),
    SHOP: ("shop",),
    LEISURE: ("leisure",),
    ELSEWHERE: ("other",),
}


class WholeDays(Rule):
    """People have anchors, go on errands, and travel by a mode that takes time."""

    name = "whole_days"
    needs = 'scheduler = "survey", or whole_days'
    fitter = Fitter("commutes", Commutes, estimate_destinations, (), (("destinations", Destinations),), True)
    traits = {
        "base": "i4",
        "habit": "u4",
        "household_habit": "u4",
        "household_list": "u8",
        "age_band": "i1",
        "remoteness": "i1",
        "commute": "i1",
        "anchored": "?",
        "studies": "?",
    }
    tables = {
        **dict.fromkeys(("travel_times", "modes"), np.zeros(0, np.int64)),
        **dict.fromkeys(("purpose_weights", "purpose_shares"), np.zeros((0, 0))),
    }
    scratch = {"cover": COVER, "drawn_place": np.zeros(1, record(key="u8", tile="i8"))}

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.scheduler == "survey" or (given.scheduler in ("bursty", "rides") and given.whole_days)

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given, self.days, self.pulls = given, learnt.fit("days"), learnt.fit("commutes").pulls
        self.destinations = learnt.fits.get("destinations") if given.relevance == "data" else None
        self._ground: Ground | None = None
        self._remoteness: np.ndarray | None = None
        self._beds: np.ndarray | None = None
        self._anchors: tuple[np.ndarray, np.ndarray] | None = None

    def map(self, land: Map) -> Map:
        if self.destinations is None or not self.given.rsl:
            return land
        return land._replace(residents=self.destinations.homes)

    def _factors(self, run: Run) -> np.ndarray:
        """For each kind of place, what multiplies a tile's relevance. A census's counts come first."""
        factors = np.ones((KINDS, len(run.tiles)))
        if self.destinations is not None:
            factors[:, : len(self.destinations.homes)] = self.destinations.factors
        for kind, names in _COUNTED.items() if run.zoning else ():
            counts = [run.zoning.on_tiles(name, run.relevance) for name in names]
            counts += [run.residents] * (kind in (PRIMARY, SECONDARY) and self.destinations is None)
            places = next((each * (run.relevance > 0) for each in counts if each is not None), np.zeros(0))
            if places.any():
                total = run.relevance @ factors[kind]
                factors[kind] = total * places / places.sum() / np.where(places > 0, run.relevance, 1)
        return factors

    def _ground_of(self, run: Run) -> Ground:
        self._ground = self._ground or Ground.of(run.tiles)
        return self._ground

    def housed(self, run: Run, people: pd.DataFrame, drawn: np.ndarray) -> pd.DataFrame:
        """Someone whose records centre on a haunt sleeps a commute away, on a quiet tile."""
        base, beds = people["home"].to_numpy(), run.residents
        home = base.copy()
        if run.sleepers is not None:
            keys, quiet = run.keys(Stream.BEDS, people), quiet_appeal(run.relevance) * (run.relevance > 0)
            beds = run.sleepers + max(1 - run.sleepers.sum(), 0) * quiet / quiet.sum()
            chance = _chance_of_a_bed(run)
            # It takes many records to show a bed, so it is the most active who have theirs among them.
            idleness = 1 - Bursty.activity_ranks(run.keys(Stream.DIARIES, people))
            if (away := drawn & (idleness > chance[base])).any():
                home[away] = self._beds_near(run, quiet, run.residents * (1 - chance), base[away], keys[away])
        if self._remoteness is None:
            self._remoteness = remote_groups(run.tiles, beds, beds, REMOTENESS).astype(np.int8)
        return people.assign(home=home, base=base, remoteness=self._remoteness[home])

    def _beds_near(
        self, run: Run, beds: np.ndarray, haunts: np.ndarray, base: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        """Haunts crowd in the centre, so without balancing their people's homes would too."""
        ground = self._ground_of(run)
        pull = self.pulls[WORKPLACE, np.maximum(np.arange(RINGS), _NEARBY)][None]
        if self._beds is None:
            balance = Balance(ground, beds, _REGIONS)
            for turn in range(_ROUNDS):
                trial = person_keys(turn, Stream.BEDS, _DRAWS)
                balance.draw(pull, weighted_choice(haunts, uniforms(trial, -2)), np.zeros(_DRAWS), trial)
            self._beds = balance.weights
        return ground.draw(self._beds, pull, base, np.zeros(len(base)), keys)

    def _anchors_of(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        """The tiles' weights for each kind of anchor, and the nearest ring whose pull holds on each tile."""
        if self._anchors is None:
            floor = np.zeros(len(run.tiles), np.int64)
            if self.destinations is None:  # borrowed pulls may be from smaller tiles than these
                floor = rings_of(own_km(run.tiles.lat, run.tiles.lng))
            self._anchors = run.relevance * self._factors(run)[:ANCHORS], floor
        return self._anchors

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        """Each worker's and student's anchor, by relevance for its kind and by distance from home."""
        home, keys = people["home"].to_numpy(), run.keys(Stream.WORKPLACES, people)
        kind = KIND_OF[np.where(people["studies"], EDUCATION, WORK), people["age_band"]]
        work = people["work"].to_numpy(np.int32, copy=True)  # records or a census have given some theirs
        ground, (weights, floor) = self._ground_of(run), self._anchors_of(run)
        for each in range(ANCHORS):
            who = np.flatnonzero(people["anchored"].to_numpy() & (kind == each) & (work == NONE))
            pulls = self.pulls[each][np.maximum(np.arange(RINGS), np.arange(RINGS)[:, None])]
            work[who] = ground.draw(weights[each], pulls, home[who], floor[home[who]], keys[who])
        return {
            "work": work,
            "commute": rings_between(ground.tiles, home, np.where(work == NONE, home, work)).astype(np.int8),
            "habit": run.keys(Stream.ROUTINES, people).astype(np.uint32),
        }

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        factors = self._factors(run)
        return {
            "travel_times": self.days.travel_times,
            "modes": self.days.modes,
            "purpose_weights": cumulated(sampler["tiles"]["weight"] * factors, sampler["order"]),
            "purpose_shares": factors / np.maximum(factors.sum(axis=0), TINY),
        }


def _chance_of_a_bed(run: Run) -> np.ndarray:
    """That someone based on a tile sleeps there: by its sleepers, and in all as often as in reality."""
    share, sleepers = run.residents / run.residents.sum(), run.sleepers
    odds, low, high = (sleepers + 1e-9) / np.maximum(share, 1e-12), -20.0, 30.0
    for _ in range(30):  # bisection for the logarithm of the factor
        middle = (low + high) / 2
        chance = np.minimum(odds * np.exp(middle), 1)
        low, high = (middle, high) if share @ chance < sleepers.sum() else (low, middle)
    return chance
