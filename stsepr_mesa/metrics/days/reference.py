"""What a profile stores of a survey's days: weighted aggregates only, and nothing per person."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.checks import HUGE, require
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.survey import PARTS, PURPOSES, Survey
from stsepr_mesa.metrics.days.diaries import KINDS, Diaries
from stsepr_mesa.metrics.days.measures import LONGEST_CHAIN, chain_codes, day_measures
from stsepr_mesa.metrics.days.shares import RealShares
from stsepr_mesa.metrics.days.whereabouts import MOMENTS, whereabouts
from stsepr_mesa.space import pooling
from stsepr_mesa.space.tessellation import Tessellation

FORMAT_VERSION = 1  # raise it when a mark or a definition changes: stored shares then mean something else
FEWEST = 20  # households, or synthetic people, whose days can be told anything from
CHAINS = 30  # the commonest, which are scored one by one


@dataclass(frozen=True, eq=False)
class RealDays:
    """A survey's weekdays, or its weekends."""

    households: int
    days: int
    trips_a_day: float
    chains: tuple[int, ...]  # the commonest first, as `chain_codes` gives them
    tables: dict[str, RealShares]  # by measure

    @classmethod
    def of(cls, diaries: Diaries, lacks: frozenset[str], min_people: int) -> Self:
        """From days of one kind."""
        days = diaries.days.assign(chain=chain_codes(diaries))
        household, households = pd.factorize(days["owner"])
        found = days[days["chain"] > 0].groupby("chain").agg({"owner": "nunique", "weight": "sum"})
        chains = tuple(found["weight"][found["owner"] >= min_people].nlargest(CHAINS).index.tolist())
        tables = {
            measure.key: RealShares.of(
                measure.tally(diaries, household, len(households)), measure.shape, min_people
            )
            for measure in day_measures(chains, lacks)
        }
        trips = round(float(np.average(diaries.trips, weights=days["weight"])), 2)
        return cls(len(households), len(days), trips, chains, tables)

    def to_json(self) -> dict[str, Any]:
        """As plain lists."""
        tables = {key: table.to_json() for key, table in self.tables.items()}
        return vars(self) | {"chains": list(self.chains), "tables": tables}

    @classmethod
    def from_json(cls, stored: dict[str, Any], lacks: frozenset[str]) -> Self:
        """From what `to_json` gives."""
        chains = tuple(map(int, stored["chains"]))
        for code in chains:
            digits = np.base_repr(code, len(PURPOSES) + 1)
            if code < 0 or "0" in digits or len(digits) > LONGEST_CHAIN:
                raise ValueError(f"{code} stands for no chain")
        tables = {
            measure.key: RealShares.from_json(stored["tables"][measure.key], measure.shape)
            for measure in day_measures(chains, lacks)
        }
        real = cls(
            int(stored["households"]), int(stored["days"]), float(stored["trips_a_day"]), chains, tables
        )
        if not (0 < real.households <= real.days and 0 <= real.trips_a_day < HUGE):
            raise ValueError("its counts of households, days and trips do not fit together")
        return real


@dataclass(frozen=True, eq=False)
class DayReference:
    """The real side of a comparison of days.

    Attributes:
        kinds: By each of `KINDS` of which the survey has enough households.
        lacks: As the survey's.
        whereabouts: For the first of `kinds`, as `whereabouts` gives them; None without tiles or places.
    """

    kinds: dict[str, RealDays]
    lacks: frozenset[str]
    min_people: int
    whereabouts: np.ndarray | None = None

    @classmethod
    def of(
        cls, survey: Survey, min_people: int = pooling.MIN_PEOPLE, tiles: Tessellation | None = None
    ) -> Self:
        """Summarise a survey so that no number rests on fewer than `min_people` households.

        With the `tiles` of the runs to come, distances are between their centres, and there is a map.
        """
        diaries, kinds, maps = Diaries.of_survey(survey), {}, None
        tiles = None if "places" in survey.lacks else tiles
        diaries = diaries if tiles is None else diaries.on(tiles)
        for kind in KINDS:
            some = diaries.of_kind(kind, survey.lacks)
            if some.days["owner"].nunique() >= max(FEWEST, min_people):
                kinds[kind] = RealDays.of(some, survey.lacks, min_people)
                if tiles is not None and maps is None:
                    maps = whereabouts(some, tiles, min_people)
        return cls(kinds, survey.lacks, min_people, maps)

    def to_json(self) -> dict[str, Any]:
        """As a profile stores it, with the version of the measures."""
        return {
            "version": FORMAT_VERSION,
            "kinds": {kind: days.to_json() for kind, days in self.kinds.items()},
            "lacks": sorted(self.lacks),
            "min_people": self.min_people,
            "whereabouts": None if self.whereabouts is None else self.whereabouts.tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """From what `to_json` gives. Damage raises a ValueError, a LookupError or a TypeError."""
        if stored["version"] != FORMAT_VERSION:
            raise InputError(
                f"The stored days have version {stored['version']}, and this release reads "
                f"version {FORMAT_VERSION}. Fit the profile again."
            )
        lacks, maps = frozenset(stored["lacks"]), stored["whereabouts"]
        if unknown := (lacks - {*PARTS}) | ({*stored["kinds"]} - {*KINDS}):
            raise ValueError(f"its days name the unknown {min(unknown)!r}")
        kinds = {
            kind: RealDays.from_json(stored["kinds"][kind], lacks)
            for kind in KINDS
            if kind in stored["kinds"]
        }
        real = cls(kinds, lacks, int(stored["min_people"]), None if maps is None else np.array(maps, float))
        if maps is not None and np.isnan(require(real, "whereabouts", (len(MOMENTS), len(maps[0])))).any():
            raise ValueError("its whereabouts hold a value that is not a number")
        return real
