"""From a travel survey to a profile."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.data.survey import PARTS, PURPOSES, Survey
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.evidence.trees import FEWEST_IN_LEAF
from stsepr_mesa.fitting.borrowing import Lender, lender_of_days
from stsepr_mesa.fitting.profile import USUAL_PERIOD, Profile
from stsepr_mesa.fitting.tiling import Residents, Tiling, pooled_tiling, tessellate
from stsepr_mesa.metrics.days.reference import DayReference
from stsepr_mesa.movement.destinations import visits
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.schedulers.base import Purpose
from stsepr_mesa.schedulers.days_fit import MOST_WEIGHT, completed, gaps
from stsepr_mesa.schedulers.survey import SurveyDays
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.relevance import counted_relevance
from stsepr_mesa.space.settings import MAP_TABLES

_PURPOSES = np.array([*(Purpose[name.upper()] for name in PURPOSES), Purpose.OTHER])  # the last is for `NONE`


def fit_survey(scenario: Scenario, survey: Survey) -> tuple[Profile, Residents | None]:
    """The profile, and any residents from a layer of population. For `min_people`, a household is one."""
    households, fewest = _households(survey.people).max() + 1, max(FEWEST_IN_LEAF, scenario.min_people)
    if households < fewest:
        raise InputError(
            f"The survey has {households} households. With under {fewest}, their days would be repeated."
        )
    rows, lacks = diary_rows(survey), set(survey.lacks)
    fits: dict[str, Any] = {}
    if "places" not in lacks:
        tiling, pooled, located = pooled_tiling(
            scenario, rows[["uid", "lat", "lng", "row"]].dropna(), None, None
        )
        rows.loc[located["row"], "tile"] = located["tile"].to_numpy()
    else:
        tiling, fits = _map_without_places(scenario)
        pooled = PooledMap.of_public(tiling.tiles, scenario.min_people)
    sums = Sums(as_stays(rows), pooled, "none")
    SurveyDays.fitter.learn(sums, fits)
    lacks, relevance = lacks | gaps(fits["days"]), tiling.relevance
    if lacks >= {"weekdays", "weekends"}:
        raise InputError("Too few of the survey's diaries are whole: each trip needs a purpose and a time.")
    if "places" not in lacks:
        WholeDays.fitter.learn(sums, fits)
        relevance = counted_relevance(np.sum(sums(visits)[:-1], axis=0)) if relevance is None else relevance
    profile = Profile(
        tiling.tiles,
        relevance,
        len(survey.people),
        USUAL_PERIOD[0],
        USUAL_PERIOD[1] + 1,  # Sunday's diary ends on Monday
        scenario.timezone,
        graph=None,
        fits=fits,
        reference=None,
        min_people=scenario.min_people,
        kind="survey",
        day_reference=DayReference.of(survey, scenario.min_people, tiling.tiles),
    )
    return _completed(profile, lender_of_days(scenario), lacks) if lacks else profile, tiling.residents


def _completed(own: Profile, lender: Lender, lacks: set[str]) -> Profile:
    """With the lender's fits for what the survey lacks, and a record of that."""
    theirs = lender.profile.fits
    fits = {"commutes": theirs["commutes"]} | own.fits
    fits["days"] = completed(fits["days"], theirs["days"], lacks)
    parts = [part for part in PARTS if part in lacks or (part == "travel times" and "places" in lacks)]
    parts += ["the map"] * (own.tiles is lender.profile.tiles)
    return replace(own, fits=fits, borrowed=dict.fromkeys(parts, lender.name))


def _map_without_places(scenario: Scenario) -> tuple[Tiling, dict[str, Any]]:
    """The scenario's own map or, if it has none, the lender's with its destinations."""
    if any(getattr(scenario, key) is not None for key in MAP_TABLES):
        return tessellate(scenario, None, None), {}
    lent = lender_of_days(scenario).profile
    fits = {name: fit for name, fit in lent.fits.items() if name == "destinations"}
    return Tiling(lent.tiles, lent.relevance), fits


def _households(people: pd.DataFrame) -> np.ndarray:
    """A number for each person's household, which is the same on all the days that it was asked about."""
    first = people.groupby("respondent")["household"].transform("min")
    return first.groupby(people["household"]).transform("min").factorize()[0]


def diary_rows(survey: Survey) -> pd.DataFrame:
    """For each person's day a row at home, which `opens` it, and then a row for each trip."""
    people, trips = survey.people, survey.trips
    at_home = people[["lat", "lng"]].assign(person=people.index, purpose=PURPOSES.index("home"), mode=NONE)
    rows = pd.concat([at_home.assign(opens=True), trips.assign(opens=False)])
    rows = rows.assign(uid=_households(people)[rows["person"]]).sort_values(["uid", "person"], kind="stable")
    own = people.loc[rows["person"]]
    return rows.reset_index(drop=True).assign(
        row=np.arange(len(rows)),
        tile=NONE,
        household=own["household"].to_numpy(),
        purpose=_PURPOSES[rows["purpose"]],
        age=own["age"].where(own["age"] != NONE).to_numpy(float),
        weekday=np.maximum(own["weekday"].to_numpy(), 0),
        weight=np.minimum(own["weight"].to_numpy(), MOST_WEIGHT),
        whole=own["whole"].to_numpy(),
        placeless="places" in survey.lacks,
        # Joint outings would come on top of the days that are borrowed in the place of these.
        shows_company=survey.lacks.isdisjoint(("households", "ages", "days at home")),
    )


def as_stays(rows: pd.DataFrame) -> Stays:
    """All diaries are laid on one date, and their times are among the further columns."""
    household, time = rows["uid"].to_numpy(np.int32), np.full(len(rows), DAY * MICROS)
    extra = {
        name: rows[name].to_numpy()
        for name in rows.columns.difference(["uid", "lat", "lng", "row", "tile", "person"])
    }
    return Stays(
        household, rows["tile"].to_numpy(), time, time, pd.RangeIndex(household[-1] + 1), extra=extra
    )
