"""Whose trip each row is, and on which of their days."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.values import unpadded
from stsepr_mesa.sources.columns import missing
from stsepr_mesa.sources.diaries.traits import day_numbers

_KEY = ["home", "uid"]
_DAY_COLUMNS = ("date", "day", "weekday", "weekday_code")
_TRAITS = [
    *("household", "youngest", "oldest", "weight", *_DAY_COLUMNS),
    *("home_lat", "home_lng", "home_zone_lat", "home_zone_lng"),
]


def read_ids(table: Table) -> pd.DataFrame:
    """`uid` and `household`, which is missing where the table gives none."""
    if "uid" not in table.chosen:
        raise missing(table, "uid", "people")
    ids = pd.DataFrame({"uid": unpadded(table.ids(table.chosen["uid"]))})
    ids["household"] = pd.Series(np.nan, ids.index, "str")
    if "household" in table.chosen:
        households = unpadded(table.ids(table.chosen["household"]))
        ids["household"] = households.where(households != "")
    return ids


def match_days(
    trips: pd.DataFrame, table: Table, persons: pd.DataFrame | None, listing: Table | None
) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """The days in order of household, the trips with their day in `person`, and whether any day is unlisted.

    A day has its `respondent` and their `dwelling`. Its `household` is that dwelling on that day.
    """
    trips = table.leave_out(trips, trips["uid"] == "", "with a missing id")
    if trips.empty:
        raise table.nothing_left("trips")
    # A person's number may be unique only within their household.
    listed = trips if persons is None else persons
    within = bool((listed.groupby("uid")["household"].nunique() > 1).any())
    if within and trips["household"].isna().all():
        raise missing(table, "household", "households, within which the persons are numbered")
    trips = trips.assign(home=trips["household"].fillna("") if within else "")
    by = None
    if persons is not None and listing is not None:
        persons = persons.assign(home=persons["household"].fillna("") if within else "")
        persons, by = _one_row_a_day(persons, listing)
    trips = trips.assign(date=trips["date"].fillna(_diary_dates(trips)))
    if by is not None and trips[by].isna().all():
        raise missing(table, "day", "days, though the persons have a row for each of several")
    is_listed = by is not None
    by = by or _day_column(trips)
    trips["which"] = trips[by].fillna(-1) if by else 0.0

    key = [*_KEY, "which"]
    days = trips.groupby(key, sort=False)[_TRAITS].first().reset_index()
    if persons is not None and listing is not None:
        if is_listed:
            persons = persons.assign(which=persons[by].fillna(-1))
        elif by:
            own = persons.drop(columns=[*_DAY_COLUMNS]).merge(days[key], on=_KEY, how="left")
            persons = own.fillna({"which": -1})
        else:
            persons = persons.assign(which=0.0)
        days = persons.set_index(key).reindex(columns=_TRAITS).fillna(days.set_index(key)).reset_index()
    days = _numbered(days)
    person = pd.MultiIndex.from_frame(days[key]).get_indexer(pd.MultiIndex.from_frame(trips[key]))
    if listing is not None and (person < 0).mean() > 0.5:
        row = trips.index[person < 0][0]
        raise table.error(
            row,
            f"the person {trips['uid'][row]!r} is not in {listing.name}, nor are most others. The ids were "
            f"read from {table.chosen['uid']!r} and {listing.chosen['uid']!r}; name others in the columns "
            "setting, as uid and persons_uid.",
        )
    trips = table.leave_out(trips.assign(person=person), person < 0, "whose person is not among the persons")
    if by and not is_listed:  # a weight is then a person's, however many days they gave
        days["weight"] /= days.groupby("respondent")["weight"].transform("size")
    return days, trips, bool(by) and not is_listed


def _one_row_a_day(persons: pd.DataFrame, listing: Table) -> tuple[pd.DataFrame, str | None]:
    """Also the column that tells a person's days apart, if they have several rows."""
    persons = listing.leave_out(persons, persons["uid"] == "", "with a missing id")
    persons = listing.leave_out(persons, persons.duplicated(), "repeating an earlier row")
    if persons.empty:
        raise listing.nothing_left("persons")
    for by in (None, *_DAY_COLUMNS):
        if not persons.duplicated([*_KEY, by] if by else _KEY).any():
            return persons, by
    row = persons.duplicated(_KEY).idxmax()
    raise InputError(
        f"{listing.error(row, f'the person {persons.uid[row]!r} already has another row.')} If people are "
        "numbered within households, or have a row for each day, name that column in the columns setting, "
        f"such as {listing.example('household')} or {listing.example('day')}."
    )


def _diary_dates(trips: pd.DataFrame) -> pd.Series:
    """From full times. Trips within 24 hours are one diary, at whatever hour the survey starts its day."""
    dates = day_numbers(trips["moment"] - pd.Timedelta(seconds=DAWN))
    people = [trips[column] for column in _KEY]
    moments = trips["moment"].groupby(people)
    is_one = (moments.transform("max") - moments.transform("min")).dt.total_seconds() < DAY
    if is_one[dates.notna()].mean() > 0.9:
        return dates.groupby(people).transform("median").round()
    return dates.groupby(people).ffill().groupby(people).bfill()


def _day_column(trips: pd.DataFrame) -> str | None:
    """What tells a person's days apart, or None in a survey of one day each.

    A trip after midnight may bear the next date, which makes no second day.
    """
    daytime = trips[~(trips["departure"] >= DAY)]
    counts = daytime.groupby(_KEY)[["day", "date", "weekday", "weekday_code"]].nunique()
    return next((str(by) for by in counts if (counts[by] > 1).any()), None)


def _numbered(days: pd.DataFrame) -> pd.DataFrame:
    """In the order of the ids, so that the order of the rows makes no difference."""
    days["respondent"] = _ranks(days, _KEY)
    alone = days["household"].isna()
    days = days.assign(home_id=days["household"].fillna(""), lone=days["respondent"].where(alone, -1))
    days["dwelling"] = _ranks(days, ["home_id", "lone"])
    days["household"] = days.groupby(["dwelling", "which"]).ngroup()
    return days.sort_values(["household", "respondent"], ignore_index=True)


def _ranks(days: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Shorter ids come first, so that 9 is before 10."""
    keys = [
        key
        for name in columns
        for key in ([days[name].str.len(), days[name]] if days[name].dtype == "str" else [days[name]])
    ]
    return days.groupby(keys).ngroup()
