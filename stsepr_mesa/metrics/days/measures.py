"""What is counted in a day. Each measure is a table, and each of its rows is a distribution.

People report 08:00 for 07:52, and half an hour for 26 minutes. A bin with an edge would put a whole heap
of such answers on one side of it. So a time, a duration or a distance is shared between the two marks
around it, the nearer getting more, and errors to either side cancel.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.survey import DAWN, MODES, PURPOSES
from stsepr_mesa.metrics.days.diaries import HOME, OTHER, Diaries

ACTIVITIES = (*PURPOSES, "travel")
HOURS = tuple(f"{(DAWN // HOUR + hour) % 24:02}:00" for hour in range(24))
MOST_TRIPS = 8
LONGEST_CHAIN = 16  # visits; its code must fit in 63 bits
OTHER_CHAINS = "any other chain"
_STAY_HOURS = (0, 1, 2, 4, 6, 8, 10, 12)
_TRAVEL_MINUTES = (0, 15, 30, 60, 90, 120)
_KM = (1, 2, 4, 8, 16, 32)  # all that is shorter counts as the first, so a tile's centre does for its places
_BASE = len(PURPOSES) + 1


class Cells(NamedTuple):
    """What some days add to which cells of a table. The arrays broadcast."""

    day: np.ndarray
    row: np.ndarray | int
    column: np.ndarray
    amount: np.ndarray | float = 1.0


@dataclass(frozen=True)
class DayMeasure:
    """A table that is counted in the same way in real and in synthetic days."""

    key: str
    title: str
    meaning: str
    rows: Sequence[str]
    columns: Sequence[str]
    cell: str  # how the verdict names a cell, around {row} and {column}
    cells: Callable[[Diaries], Cells]
    needs: str | None = None  # the one of `survey.PARTS` without which it cannot be counted
    unit: str = ""  # of the columns, if they are marks on a scale

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.rows), len(self.columns)

    def tally(self, diaries: Diaries, group: np.ndarray, groups: int) -> sparse.csr_array:
        """The weighted table of each group of days, as a row. `group` has a number for each day."""
        day, row, column, amount = (part.ravel() for part in np.broadcast_arrays(*self.cells(diaries)))
        amount = amount * diaries.days["weight"].to_numpy()[day]
        cell = row * len(self.columns) + column
        return sparse.csr_array((amount, (group[day], cell)), shape=(groups, np.prod(self.shape)))


def _activities(diaries: Diaries) -> Cells:
    """The time spent on each, within half an hour of each full hour."""
    times = np.stack([diaries["departure"], diaries.arrival, diaries.leaving]).clip(DAWN, DAWN + DAY)
    hours = (times - DAWN) / HOUR + 0.5
    begin, end = hours[:2].ravel(), hours[1:].ravel()
    activity = np.append(np.full(len(diaries.visits), ACTIVITIES.index("travel")), diaries["purpose"])
    counts = np.where(end > begin, np.ceil(end) - np.floor(begin), 0).astype(int)
    of = np.repeat(np.arange(len(counts)), counts)
    hour = begin.astype(int)[of] + np.arange(len(of)) - firsts(counts)[of]
    spent = np.minimum(end[of], hour + 1) - np.maximum(begin[of], hour)
    return Cells(np.tile(diaries["day"], 2)[of], hour % 24, activity[of], spent)


def _trips(diaries: Diaries) -> Cells:
    return Cells(np.arange(len(diaries.days)), 0, np.minimum(diaries.trips, MOST_TRIPS))


def _purposes(diaries: Diaries) -> Cells:
    return Cells(diaries["day"][diaries.is_trip], 0, diaries["purpose"][diaries.is_trip])


def _on_marks(diaries: Diaries, values: np.ndarray, marks: Sequence[float]) -> Cells:
    """By purpose, each trip's known value shared between the marks on either side."""
    known = diaries.is_trip & ~np.isnan(values)
    position = np.interp(values[known], marks, np.arange(len(marks)))
    below = np.minimum(position.astype(int), len(marks) - 2)
    shares = np.stack([below + 1 - position, position - below])
    return Cells(diaries["day"][known], diaries["purpose"][known], np.stack([below, below + 1]), shares)


def _departures(diaries: Diaries) -> Cells:
    cells = _on_marks(diaries, (diaries["departure"] - DAWN) / HOUR, range(25))
    return cells._replace(column=cells.column % 24)


def _durations(diaries: Diaries) -> Cells:
    hours = np.where(diaries.is_left, (diaries.leaving - diaries.arrival) / HOUR, np.nan)
    return _on_marks(diaries, hours, _STAY_HOURS)


def _travel_times(diaries: Diaries) -> Cells:
    return _on_marks(diaries, (diaries["arrival"] - diaries["departure"]) / 60, _TRAVEL_MINUTES)


def _distances(diaries: Diaries) -> Cells:
    return _on_marks(diaries, diaries.km, _KM)


def _modes(diaries: Diaries) -> Cells:
    known = diaries["mode"] != NONE
    return Cells(diaries["day"][known], diaries["purpose"][known], diaries["mode"][known])


def chain_codes(diaries: Diaries) -> np.ndarray:
    """A number for each day's series of purposes; 0 if that is longer than `LONGEST_CHAIN`.

    A survey shows only whether a day began at home, so any other beginning counts as "other".
    """
    day, purpose = diaries["day"], diaries["purpose"]
    digit = np.where(diaries.is_trip | (purpose == HOME), purpose, OTHER) + 1
    position = np.minimum(np.arange(len(day)) - firsts(diaries.trips + 1)[day], LONGEST_CHAIN)
    codes = np.zeros(len(diaries.days), np.int64)
    np.add.at(codes, day, digit * _BASE**position)
    return np.where(diaries.trips < LONGEST_CHAIN, codes, 0)


def chain_in_words(code: int) -> str:
    """Such as "home → work → home"."""
    first, *rest = (PURPOSES[int(digit) - 1] for digit in np.base_repr(code, _BASE)[::-1])
    first = first if first == "home" else "away"
    return " → ".join([first, *rest]) if rest else f"{first} all day"


def _chains(codes: Sequence[int]) -> DayMeasure:
    def cells(diaries: Diaries) -> Cells:
        distinct, of_day = np.unique(chain_codes(diaries), return_inverse=True)
        listed = {code: column for column, code in enumerate(codes)}
        columns = np.array([listed.get(code, len(codes)) for code in distinct.tolist()], int)
        return Cells(np.arange(len(of_day)), 0, columns[of_day])

    meaning = "The purposes of a day's trips, in their order."
    columns = [*map(chain_in_words, codes), OTHER_CHAINS]
    return DayMeasure("chains", "Chains", meaning, ["days"], columns, "{column}", cells)


def _marks(marks: Sequence[int]) -> list[str]:
    return [f"≤{marks[0]}" if marks[0] else "0", *map(str, marks[1:-1]), f"{marks[-1]}+"]


def day_measures(chains: Sequence[int], lacks: frozenset[str]) -> list[DayMeasure]:
    """Those that a survey can show, with a column for each of the `chains`."""
    measures = [
        DayMeasure(
            "activities",
            "Activities by the hour",
            "What people are doing within half an hour of each full hour.",
            HOURS,
            ACTIVITIES,
            "{column} at {row}",
            _activities,
        ),
        DayMeasure(
            "trips",
            "Trips a day",
            "How many trips one person makes in one day.",
            ["days"],
            _marks(range(MOST_TRIPS + 1)),
            "{column}-trip days",
            _trips,
        ),
        _chains(chains),
        DayMeasure(
            "purposes",
            "Purposes",
            "What people go to do at the end of a trip.",
            ["trips"],
            PURPOSES,
            "{column} trips",
            _purposes,
        ),
        DayMeasure(
            "departures",
            "Departure times",
            "When people set out, by the purpose of the trip.",
            PURPOSES,
            HOURS,
            "{row} trips at about {column}",
            _departures,
            unit="time of day",
        ),
        DayMeasure(
            "durations",
            "Lengths of stays",
            "How long people remain, at stays that begin and end within the day.",
            PURPOSES,
            _marks(_STAY_HOURS),
            "{row} stays near {column} h",
            _durations,
            unit="hours",
        ),
        DayMeasure(
            "travel_times",
            "Travel times",
            "How long a trip takes, by its purpose.",
            PURPOSES,
            _marks(_TRAVEL_MINUTES),
            "{row} trips near {column} min",
            _travel_times,
            "travel times",
            "minutes",
        ),
        DayMeasure(
            "distances",
            "Distances",
            "The straight line from a trip's start to its end, by its purpose.",
            PURPOSES,
            _marks(_KM),
            "{row} trips near {column} km",
            _distances,
            "places",
            "km",
        ),
        DayMeasure(
            "modes",
            "Modes",
            "How people travel, by the purpose of the trip.",
            PURPOSES,
            MODES,
            "{row} trips by {column}",
            _modes,
            "modes",
        ),
    ]
    return [measure for measure in measures if measure.needs not in lacks]
