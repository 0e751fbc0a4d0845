"""Where the people of a census work and study, so that each zone's jobs and school places fill evenly."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from stsepr_mesa.core.allocation import choice_in_rows, even_draws, ranks_within, row_shares, weighed
from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.draws import Stream, generator, uniforms
from stsepr_mesa.core.messages import note
from stsepr_mesa.movement.base import Run
from stsepr_mesa.movement.destinations import COLLEGE, KIND_OF, PRIMARY, SECONDARY, WORKPLACE
from stsepr_mesa.movement.tree import build_tree, tile_rows
from stsepr_mesa.schedulers.base import EDUCATION, WORK
from stsepr_mesa.space.flows import balanced, distances, gravity, pull_at, radiation
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.sphere import lat_lng, unit_vectors
from stsepr_mesa.space.zoning import Zoning

MOST_ZONES, _DISTRICTS = 3000, 2048  # a law has a table of all pairs, so more zones are joined into districts
_STUDY_PLACES = {PRIMARY: "school_places", SECONDARY: "school_places", COLLEGE: "college_places"}
_EXPECTED = 5  # people from an average zone, who stand in for those that a small run lacks
_MOST_BENT = 2  # times, by which the jobs may raise or lower a supplied table's flows to a zone
_DISAGREEING = 0.05  # the share of workers
_IMBALANCE, _SURE_FROM = 1.5, 100  # times more jobs than workers, or fewer; and the workers who can show it
_REDRAWS, _CANDIDATES = 8, 16


class Flows(NamedTuple):
    """Where the people of some zones go. A district is one zone, unless there are too many."""

    district: np.ndarray  # of each zone
    shares: csr_array  # from district to district
    places: np.ndarray  # by zone

    @property
    def serves(self) -> np.ndarray:
        """Whether it says where each zone's people go."""
        return (np.diff(self.shares.indptr) > 0)[self.district]

    @property
    def _zones(self) -> csr_array:
        zone = np.arange(len(self.district))
        return row_shares(csr_array((self.places + 1e-12, (self.district, zone))))

    def drawn(self, home: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """A zone for each person, whatever the others do."""
        district = choice_in_rows(self.shares, self.district[home], uniforms(keys, 1))
        return choice_in_rows(self._zones, district, uniforms(keys, 2))

    def allotted(self, home: np.ndarray, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The same, but the surplus of a district with more than its due draws again among those with less.

        What is due is that of a run with these `people` by zone.
        """
        origin = self.district[home]
        due = np.bincount(self.district, people) @ self.shares
        due *= len(home) / due.sum()
        chosen = choice_in_rows(self.shares, origin, even_draws(origin, rng))
        for _ in range(_REDRAWS):
            room = np.maximum(due - np.bincount(chosen, minlength=len(due)), 0)
            surplus = np.flatnonzero(ranks_within(chosen, rng.permutation(len(home))) >= np.ceil(due)[chosen])
            origins, row = np.unique(origin[surplus], return_inverse=True)
            shares = row_shares(weighed(self.shares[origins], room / np.maximum(due, 1e-12)))
            able = (np.diff(shares.indptr) > 0)[row]
            chosen[surplus[able]] = choice_in_rows(shares, row[able], even_draws(row[able], rng))
            if able.sum() <= len(home) // 500:
                break
        return choice_in_rows(self._zones, chosen, even_draws(chosen, rng))


class Commuting:
    """Gives workers, and pupils if school places are counted, a zone and a tile in it.

    Args:
        zoning: The census on the run's tiles.
        pulls: For each kind of anchor, a survey's pull by ring.
        law: "gravity" or "radiation", for workers whom the census's table of commutes does not cover.
        jobs: By zone; None if workplaces are left to the model.
    """

    def __init__(self, zoning: Zoning, pulls: np.ndarray, law: str, jobs: np.ndarray | None) -> None:
        self.zoning, self.census, self.pulls, self.law = zoning, zoning.census, pulls, law
        counts = self.census.counts
        self.places = {kind: counts[name] for kind, name in _STUDY_PLACES.items() if name in counts}
        self.places |= {} if jobs is None else {WORKPLACE: jobs}
        self._for_newcomers: dict[int, list[tuple[Flows, np.ndarray]]] = {}

    def anchors(self, run: Run, people: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The `work` of people who have a `home_zone`, and its zone, or `NONE` where that is not chosen.

        The run's first people are allotted together. Those who join later draw one by one.
        """
        work, zone = people["work"].to_numpy(copy=True), np.full(len(people), NONE)
        home = people["home_zone"].cat.codes.to_numpy(np.int64)
        kinds = np.where(work == NONE, NONE, WORKPLACE)
        if run.whole_days:
            kinds = KIND_OF[np.where(people["studies"], EDUCATION, WORK), people["age_band"]]
            kinds, work[:] = np.where(people["anchored"], kinds, NONE), NONE
        keys, rng = run.keys(Stream.WORKPLACES, people), generator(run.seed, Stream.WORKPLACES)
        residents, are_first = self.zoning.by_zone(run.residents), run.people.empty
        expected = residents * _EXPECTED / (residents.mean() or 1) + 1e-9
        tiles = self.zoning.shares(run.relevance)
        for kind in sorted(self.places):
            if not len(who := np.flatnonzero((kinds == kind) & (home != NONE))):
                continue
            if are_first:
                self._note_imbalance(kind, len(who), run.residents_per_person)
                parts = self.flows(kind, expected + np.bincount(home[who], minlength=len(expected)))
            else:
                parts = self._for_newcomers[kind] = self._for_newcomers.get(kind) or self.flows(
                    kind, expected
                )
            for flows, origins in parts:
                if len(some := who[origins[home[who]] > 0]):
                    zone[some] = (
                        flows.allotted(home[some], origins, rng)
                        if are_first
                        else flows.drawn(home[some], keys[some])
                    )
            work[who] = self._tiles_in(run, tiles, kind, zone[who], people["home"].to_numpy()[who], keys[who])
        return work, zone

    def _tiles_in(
        self, run: Run, tiles: csr_array, kind: int, zone: np.ndarray, home: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        """Of several tiles of each person's zone, one by the pull of its distance from their home."""
        chosen = tiles.indices[tiles.indptr[zone]]
        wide = np.flatnonzero(np.diff(tiles.indptr)[zone] > 1)
        zone, home, keys, total = zone[wide], home[wide], keys[wide], np.zeros(len(wide))
        for turn in range(3, 3 + 2 * _CANDIDATES, 2):  # the earlier draws are for the zone
            tile = choice_in_rows(tiles, zone, uniforms(keys, turn))
            total += (pull := pull_at(run.tiles.distance_km(home, tile), self.pulls[kind]))
            chosen[wide] = np.where(uniforms(keys, turn + 1) * total < pull, tile, chosen[wide])
        return chosen

    def _note_imbalance(self, kind: int, people: int, scale: float | None) -> None:
        jobs = self.census.counts.get("jobs")
        if kind != WORKPLACE or jobs is None or scale is None or people < _SURE_FROM:
            return
        if not 1 / _IMBALANCE < people * scale / jobs.sum() < _IMBALANCE:
            note(
                f"The zones have {jobs.sum():,.0f} jobs for about {people * scale:,.0f} workers. Nobody "
                "commutes into or out of the map, so the jobs give only each zone's share of the workers."
            )

    def flows(self, kind: int, people: np.ndarray) -> list[tuple[Flows, np.ndarray]]:
        """The supplied table and the law, as far as each is needed, each with its people by zone."""
        places = self.places[kind] * people.sum() / self.places[kind].sum()
        if kind != WORKPLACE or (table := self.census.commutes) is None:
            return [(self._by_law(kind, people, places), people)]
        supplied = Flows(np.arange(len(places)), row_shares(table), places)
        listed, others = people * supplied.serves, people * ~supplied.serves
        if others.sum() <= _DISAGREEING * people.sum():  # or else it is they who make the totals agree
            supplied = supplied._replace(shares=balanced(table, people, places, _MOST_BENT))
        left = places - listed @ supplied.shares
        if (misplaced := np.maximum(-left, 0).sum() / places.sum()) > _DISAGREEING:
            note(
                f"The commutes and the zones' jobs disagree on where {misplaced:.0%} of the workers work. "
                "The commutes are followed."
            )
        if not others.any():
            return [(supplied, listed)]
        return [(supplied, listed), (self._by_law(kind, others, np.maximum(left, 0.01 * places)), others)]

    def _by_law(self, kind: int, people: np.ndarray, places: np.ndarray) -> Flows:
        zones = self.census.zones
        district = _districts(zones)
        centres = np.column_stack(
            [np.bincount(district, axis) for axis in unit_vectors(zones.lat, zones.lng).T]
        )
        km, origins, ends = (
            distances(*lat_lng(centres)),
            *(np.bincount(district, n) for n in (people, places)),
        )
        radiates = self.law == "radiation" and kind == WORKPLACE
        table = radiation(km, origins, ends) if radiates else gravity(km, ends, self.pulls[kind])
        return Flows(district, balanced(table, origins, ends), places)


def _districts(zones: Places) -> np.ndarray:
    """Compact groups of about as many zones each."""
    if len(zones) <= MOST_ZONES:
        return np.arange(len(zones))
    nodes, order = build_tree(tile_rows(zones))
    district, leaves = np.empty(len(zones), np.int64), nodes[_DISTRICTS : 2 * _DISTRICTS]
    district[order] = np.repeat(np.arange(_DISTRICTS), leaves["stop"] - leaves["first"])
    return district
