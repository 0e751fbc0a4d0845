"""A made-up travel survey with known answers, in the columns that need no setting."""

import numpy as np
import pandas as pd

from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.sources.survey import read_survey

CENTRE = (48.86, 2.35)
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
AGES = (42, 39, 10, 74)  # a household of n has the first n
# Each day's trips: purpose, mode, the earliest hour of leaving, and minutes of travel.
WORKING = [("work", "car", 7, 30), ("home", "car", 17, 30)]
WORKING_AND_SHOPPING = [("work", "transit", 8, 40), ("shop", "transit", 16, 35), ("home", "walk", 18, 10)]
AT_SCHOOL = [("education", "walk", 8, 10), ("home", "walk", 14, 10)]
GOING_OUT = [("leisure", "bike", 11, 20), ("home", "bike", 15, 20)]
# In the order of AGES. The oldest stays at home.
ON_WEEKDAYS, AT_WEEKENDS = [WORKING, WORKING_AND_SHOPPING, AT_SCHOOL, []], [GOING_OUT, [], GOING_OUT, []]
REACH = {"work": 0.03, "education": 0.005, "shop": 0.005, "leisure": 0.015, "home": 0}  # degrees from home


def survey_tables(households=140, seed=0, centre=CENTRE):
    """The persons and the trips. Household `n` has 1 + n % 4 members, and tells of weekday n % 7.

    Its weight is 100 or, if `n` is odd, 300. A trip leaves within the hour that its day's list gives.
    """
    rng = np.random.default_rng(seed)
    persons, trips = [], []
    for household in range(households):
        home = rng.normal(centre, 0.02).round(4)
        for member in range(1 + household % 4):
            uid, weekday, weight = len(persons), WEEKDAYS[household % 7], 100 + 200 * (household % 2)
            persons.append((uid, household, AGES[member], weekday, *home, weight))
            for purpose, mode, hour, minutes in (ON_WEEKDAYS if household % 7 < 5 else AT_WEEKENDS)[member]:
                start = hour * 60 + rng.integers(60)
                place = rng.normal(home, REACH[purpose]).round(4)
                trips.append((uid, _clock(start), _clock(start + minutes), purpose, mode, *place))
    return (
        pd.DataFrame(persons, columns=["uid", "household", "age", "weekday", "lat", "lng", "weight"]),
        pd.DataFrame(trips, columns=["uid", "departure", "arrival", "purpose", "mode", "lat", "lng"]),
    )


def family_tables(households=140):
    """`survey_tables` in which, on Saturdays, the child goes out with the parent."""
    persons, trips = survey_tables(households)
    children = persons.loc[(persons["age"] == AGES[2]) & (persons["weekday"] == "sat"), "uid"]
    shared = trips[trips["uid"].isin(children - 2)].assign(uid=lambda trips: trips["uid"] + 2)
    trips = pd.concat([trips[~trips["uid"].isin(children)], shared])
    return persons, trips.sort_values("uid", kind="stable", ignore_index=True)


def survey_files(folder, **keywords):
    """The settings of a scenario that reads `survey_tables` from files in the folder."""
    persons, trips = survey_tables(**keywords)
    persons.to_csv(folder / "persons.csv", index=False)
    trips.to_csv(folder / "trips.csv", index=False)
    return {"kind": "survey", "records": folder / "trips.csv", "persons": folder / "persons.csv"}


def made_up_survey(**keywords):
    """`survey_tables` as a `Survey`."""
    persons, trips = survey_tables(**keywords)
    return read_survey(trips, SourceSettings(persons=persons))


def _clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"
