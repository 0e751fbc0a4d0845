"""A survey and a run in one form, days with their trips, so that the same code measures both."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.data.survey import DAWN, MODES, PURPOSES, Survey
from stsepr_mesa.space.sphere import haversine_km
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation

HOME, OTHER = PURPOSES.index("home"), PURPOSES.index("other")
KINDS = ("weekdays", "weekends")
_SATURDAY = 5
_FIRST_WEEKDAY = 3  # 1 January 1970 was a Thursday


@dataclass(frozen=True)
class Diaries:
    """Days from `DAWN` to `DAWN`, each a series of visits. The first is where the day began.

    Attributes:
        days: `owner` is a number for the household or person, `weekend` is true or false, and `weight`
            is how much the day counts.
        visits: In order of `day`, a row of `days`, and of time. `departure`, `arrival` and `mode` are those
            of the trip there, and times are seconds since the day's first midnight. The rest is as in
            `Survey.trips`.
    """

    days: pd.DataFrame
    visits: pd.DataFrame

    def __getitem__(self, column: str) -> np.ndarray:
        return self.visits[column].to_numpy()

    @cached_property
    def is_trip(self) -> np.ndarray:
        """Whether each visit began with a trip, as all but a day's first do."""
        return np.diff(self["day"], prepend=NONE) == 0

    @cached_property
    def is_left(self) -> np.ndarray:
        """Whether each visit ended within its day, as all but the last do."""
        return np.roll(self.is_trip, -1)

    @cached_property
    def trips(self) -> np.ndarray:
        """The number of trips of each day."""
        return np.bincount(self["day"][self.is_trip], minlength=len(self.days))

    @cached_property
    def leaving(self) -> np.ndarray:
        """When each visit ended, or else its day."""
        return np.where(self.is_left, np.roll(self["departure"], -1), DAWN + DAY)

    @cached_property
    def arrival(self) -> np.ndarray:
        """When each visit began. A trip of unknown length takes no time."""
        return np.minimum(np.fmax(self["arrival"], self["departure"]), self.leaving)

    @cached_property
    def km(self) -> np.ndarray:
        """The straight line to each visit from the one before."""
        lat, lng = self["lat"], self["lng"]
        return np.where(self.is_trip, haversine_km(np.roll(lat, 1), np.roll(lng, 1), lat, lng), np.nan)

    def only(self, kept: np.ndarray) -> Self:
        """The days for which `kept` is true."""
        visits = self.visits[kept[self["day"]]]
        return type(self)(self.days[kept], visits.assign(day=(np.cumsum(kept) - 1)[visits["day"]]))

    def of_kind(self, kind: str, lacks: frozenset[str]) -> Self:
        """The days of one of `KINDS`, as a survey that `lacks` some things would have seen them."""
        kept = self.days["weekend"].to_numpy() == (kind == "weekends")
        seen = self.only(kept & (self.trips > 0) if "days at home" in lacks else kept)
        if "travel times" in lacks:
            return type(self)(seen.days, seen.visits.assign(arrival=np.nan))
        return seen

    def on(self, tiles: Tessellation) -> Self:
        """With each place that lies on a tile at that tile's centre, where a run would have it."""
        lat, lng = self["lat"].copy(), self["lng"].copy()
        known = np.flatnonzero(np.isfinite(lat + lng))
        tile = tiles.locate(lat[known], lng[known])
        inside, tile = known[tile != OUTSIDE], tile[tile != OUTSIDE]
        lat[inside], lng[inside] = tiles.lat[tile], tiles.lng[tile]
        return type(self)(self.days, self.visits.assign(lat=lat, lng=lng))

    @classmethod
    def _joined(cls, days: pd.DataFrame, openings: pd.DataFrame, trips: pd.DataFrame) -> Self:
        openings = openings.assign(day=np.arange(len(days)), departure=DAWN, arrival=np.nan, mode=NONE)
        visits = pd.concat([openings, trips[openings.columns]]).sort_values("day", kind="stable")
        return cls(days, visits.astype(float).astype(dict.fromkeys(["day", "purpose", "mode"], int)))

    @classmethod
    def of_survey(cls, survey: Survey) -> Self:
        """Its whole days. Each begins at home, unless its first trip leads there."""
        people, trips = survey.people, survey.trips.rename(columns={"person": "day"})
        purposes = trips.groupby("day")["purpose"].agg(["first", "last"]).reindex(range(len(people)))
        first, last = purposes.to_numpy(float).T
        away, travels = first == HOME, ~np.isnan(first)
        openings = people[["lat", "lng"]].astype(float).assign(purpose=HOME)
        openings.loc[away, ["lat", "lng"]] = np.nan
        # Someone on night shifts began the day as they end it.
        openings.loc[away, "purpose"] = np.where(last == HOME, OTHER, last)[away].astype(int)

        # Only a day with trips can have a hole, so leaving those out would keep too many people at home.
        whole, weight = people["whole"].to_numpy(bool), people["weight"].to_numpy(float)
        weekend = people["weekday"].to_numpy() >= _SATURDAY
        like = 2 * weekend + travels
        kept = np.bincount(like, weight * whole)[like]
        weight = np.divide(weight * np.bincount(like, weight)[like], kept, out=0 * weight, where=kept > 0)

        days = pd.DataFrame({"owner": people["household"].to_numpy(), "weekend": weekend, "weight": weight})
        trips = trips.assign(arrival=trips["arrival"].where(trips["arrival"] >= trips["departure"]))
        return cls._joined(days, openings, trips).only(whole & (weight > 0))

    @classmethod
    def of_stays(cls, stays: pd.DataFrame) -> Self:
        """Each day on the wall clock that someone's stays cover. They are in order of person and time."""
        person = stays["uid"].factorize()[0]
        arrival, leaving = (_wall_seconds(stays[name]) - DAWN for name in ("datetime", "leaving_datetime"))
        is_first = np.diff(person, prepend=NONE) != 0
        first_day = -(-arrival[is_first] // DAY)
        counts = np.maximum(leaving[np.roll(is_first, -1)] // DAY - first_day, 0)
        owner = np.repeat(np.arange(len(counts)), counts)
        date = first_day[owner] + np.arange(len(owner)) - firsts(counts)[owner]
        days = pd.DataFrame(
            {"owner": owner, "weekend": (date + _FIRST_WEEKDAY) % 7 >= _SATURDAY, "weight": 1.0}
        )

        visits = stays[["lat", "lng"]].assign(
            purpose=pd.Index(PURPOSES).get_indexer(stays["purpose"]),
            mode=pd.Index(MODES).get_indexer(stays["mode"]),
        )
        before = np.roll(leaving, 1)
        # The clocks may go back during a trip, or between two.
        travel = (stays["datetime"] - stays["leaving_datetime"].shift()).dt.total_seconds().to_numpy()
        departure = pd.Series(np.where(is_first, arrival - 1, before)).groupby(person).cummax().to_numpy()
        moved = visits[["lat", "lng", "purpose"]].diff().any(axis=1).to_numpy() | (travel > 0)
        nth = departure // DAY - first_day[person]
        trips = visits.assign(
            day=firsts(counts)[person] + nth,
            departure=departure % DAY + DAWN,
            arrival=departure % DAY + DAWN + travel,
        )[moved & ~is_first & (nth >= 0) & (nth < counts[person])]

        # A day begins at the stay that someone last set out for. People lie one after another on this line.
        apart = np.int64(1) << 36
        opening = np.searchsorted(person * apart + departure, owner * apart + date * DAY) - 1
        return cls._joined(days, visits.iloc[opening], trips)


def _wall_seconds(times: pd.Series) -> np.ndarray:
    return times.dt.tz_localize(None).to_numpy().astype("datetime64[s]").astype(np.int64)
