"""A travel survey as two tidy tables: one day of each of some people, and the trips of those days."""

from dataclasses import dataclass

import pandas as pd

from stsepr_mesa.core.clock import HOUR

DAWN = 4 * HOUR  # a diary's day runs from this time of one date to the same of the next
PURPOSES = ["home", "work", "education", "shop", "leisure", "other"]
MODES = ["walk", "bike", "car", "transit", "other"]
# What a survey may lack, in the words of the note that says what is borrowed.
PARTS = ("households", "ages", "weekdays", "weekends", "days at home", "places", "modes", "travel times")


@dataclass(frozen=True)
class Survey:
    """An unknown whole number is `NONE`, and any other unknown value is NaN.

    Attributes:
        people: A row for each person's day, numbered from 0 in order of `household`, which is numbered
            from 0 too. `age` is in years, `weekday` is 0 for Monday, `weight` has a mean of 1, and `lat` and
            `lng` are the home's. A day is `whole` if each of its trips has a purpose and times in order.
            With several days, a `household` is one on one day, and `respondent` is the same on all.
        trips: In order of `person`, a row of `people`, and then as they were made. `departure` and `arrival`
            are seconds since the day's first midnight, so a departure lies from `DAWN` to a day later.
            `purpose` and `mode` are positions in `PURPOSES` and `MODES`, and `lat` and `lng` are where it
            ended.
        lacks: Those of `PARTS` of which it tells nothing. Without households, each person is one. A day
            whose `weekday` is unknown is one from Monday to Friday.
        names_households: Whether the files have a column of households, whatever it holds.
    """

    people: pd.DataFrame
    trips: pd.DataFrame
    lacks: frozenset[str] = frozenset()
    names_households: bool = True
