"""Whose trip each row is, and on which of their days."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import uniforms
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.survey import DAWN, PURPOSES
from stsepr_mesa.data.tables import Table, are_few
from stsepr_mesa.data.values import unpadded
from stsepr_mesa.sources.columns import missing
from stsepr_mesa.sources.diaries.traits import day_numbers

# A person's number may be unique only `within` their household. `which` tells their days apart.
_PERSON = ["within", "uid"]
_DAY = [*_PERSON, "which"]
_CALENDAR = ["date", "day", "weekday", "weekday_code"]
_TRAITS = [
    *("household", "youngest", "oldest", "weight", *_CALENDAR),
    *("home_lat", "home_lng", "home_zone_lat", "home_zone_lng"),
]


def read_ids(table: Table) -> pd.DataFrame:
    """`uid` and `household`, which is missing where the table gives none."""
    ids = pd.DataFrame({"uid": unpadded(table.ids(table.chosen["uid"]))})
    ids["household"] = pd.Series(np.nan, ids.index, "str")
    if "household" in table.chosen:
        households = unpadded(table.ids(table.chosen["household"]))
        ids["household"] = households.where(households != "")
    return ids


def own_draws(ids: pd.DataFrame) -> np.ndarray:
    """A number from 0 to 1 for each row of ids, which is the same whoever else is in the survey."""
    return uniforms(pd.util.hash_pandas_object(ids, index=False).to_numpy(copy=True))


def match_days(
    rows: pd.DataFrame, table: Table, persons: pd.DataFrame | None, listing: Table | None, each_alone: bool
) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """The days in order of household, the rows with their day in `person`, and whether no day is left out.

    A day has its `respondent` and their `dwelling`. Its `household` is that dwelling on that day.
    A row `is_blank` if it tells of no trip.
    """
    rows = table.leave_out(rows, rows["uid"] == "", "with a missing id")
    if rows.empty:
        raise table.nothing_left("trips")
    is_within = ((rows if persons is None else persons).groupby("uid")["household"].nunique() > 1).any()
    if each_alone and all("household" in each.chosen for each in filter(None, (table, listing))):
        is_within = True
    if is_within and rows["household"].isna().all():
        raise missing(table, "household", "households, within which the persons are numbered")
    untimed = rows[["departure", "arrival"]].isna().all(axis=1)
    rows = rows.assign(
        within=rows["household"].fillna("") if is_within else "",
        is_blank=untimed & (rows["mode"] == NONE) & rows["purpose"].isin([NONE, PURPOSES.index("home")]),
    )
    rows["date"] = _diary_dates(rows, each_alone)
    listed_by = None
    if persons is not None and listing is not None:
        persons = persons.assign(within=persons["household"].fillna("") if is_within else "")
        persons, listed_by = _one_row_a_day(persons, rows, listing, each_alone)
    if listed_by and rows[listed_by].isna().all():
        raise missing(table, "day", "days, though the persons have a row for each of several")
    by = listed_by or _day_column(rows)
    if each_alone and by and not listed_by:
        raise InputError(
            f"Some people in {table.name} tell of several days. A release must not guess their days from "
            "other people's diaries, so give a table of persons with a row for each day."
        )
    rows["which"] = _carried_on(rows[by], rows).fillna(NONE) if by else 0.0
    if persons is not None:
        persons = persons.assign(which=persons[by].fillna(NONE) if listed_by else 0.0)
    if each_alone and persons is not None:  # whoever is listed once has one day, as if all were
        once = ~persons.duplicated(_PERSON, keep=False)
        is_single = pd.MultiIndex.from_frame(rows[_PERSON]).isin(
            pd.MultiIndex.from_frame(persons[once][_PERSON])
        )
        persons["which"], rows["which"] = persons["which"].mask(once, 0.0), rows["which"].mask(is_single, 0.0)

    # A trip after midnight may bear the next day's name.
    by_day = rows.sort_values("is_early", kind="stable").groupby(_DAY, sort=False)
    days = by_day[_TRAITS].first().reset_index()
    has_every_day = by is None or listed_by is not None or bool(rows["is_blank"].any())
    if persons is not None:
        own = persons
        if by and not listed_by:
            own, has_every_day = _each_day(persons.drop(columns="which"), days, by, has_every_day, table.name)
        days = own.set_index(_DAY)[_TRAITS].fillna(days.set_index(_DAY)).reset_index()
    days = _numbered(days)
    person = pd.MultiIndex.from_frame(days[_DAY]).get_indexer(pd.MultiIndex.from_frame(rows[_DAY]))
    if listing is not None and (person < 0).mean() > 0.5:
        row = rows.index[person < 0][0]
        raise table.error(
            row,
            f"the person {rows['uid'][row]!r} is not in {listing.name}{' on that day' * bool(listed_by)}, "
            f"nor are most others. The ids were read from {table.chosen['uid']!r} and "
            f"{listing.chosen['uid']!r}; name others in the columns setting, as uid and persons_uid.",
        )
    rows = table.leave_out(rows.assign(person=person), person < 0, "whose person is not among the persons")
    return days, rows, has_every_day


def _one_row_a_day(
    persons: pd.DataFrame, rows: pd.DataFrame, listing: Table, each_alone: bool
) -> tuple[pd.DataFrame, str | None]:
    """Also the column that tells a person's days apart, if they have several rows."""
    persons = listing.leave_out(persons, persons["uid"] == "", "with a missing id")
    persons = listing.leave_out(persons, persons.duplicated(), "repeating an earlier row")
    # Such as a line of units, which would pass for someone who stayed at home.
    is_bare = persons[_TRAITS[1:]].isna().all(axis=1)
    if (each_alone or are_few(is_bare.sum(), len(persons))) and not is_bare.all():
        is_bare &= ~persons["uid"].isin(rows["uid"])
        persons = listing.leave_out(persons, is_bare, "with nothing but an id")
    if persons.empty:
        raise listing.nothing_left("persons")
    if not (again := persons.duplicated(_PERSON)).any():
        return persons, None
    columns = sorted(_CALENDAR, key=lambda by: rows[by].isna().all())
    for by in [by for by in columns if persons[by].notna().any()][: 1 if each_alone else None]:
        if not persons.duplicated([*_PERSON, by]).any():
            return persons, by
    error = listing.error(again.idxmax(), f"the person {persons['uid'][again.idxmax()]!r} already has a row.")
    raise InputError(
        f"{error} If people are numbered within households, or have a row for each day, name that column "
        f"in the columns setting, such as {listing.example('household')} or {listing.example('day')}."
    )


def _diary_dates(rows: pd.DataFrame, each_alone: bool) -> pd.Series:
    """The date on which each trip's day began."""
    people = [rows[column] for column in _PERSON]
    if rows["date"].isna().all():
        dates = day_numbers(rows["moment"] - pd.Timedelta(seconds=DAWN))
        moments = rows["moment"].groupby(people)
        spans = (moments.transform("max") - moments.transform("min")).dt.total_seconds()
        # Trips within 24 hours are one diary, at whatever hour the survey starts its day.
        is_one = spans < DAY if each_alone else np.full(len(rows), (spans.dropna() < DAY).mean() > 0.9)
        return dates.groupby(people).transform("median").round().where(is_one, _carried_on(dates, rows))
    # An early trip that opens its date ends the day before, if the diary has that.
    dates = rows["date"]
    opens = rows["is_early"].groupby([*people, dates], dropna=False).cummin()
    eve = pd.MultiIndex.from_arrays([*people, dates - 1]).isin(pd.MultiIndex.from_arrays([*people, dates]))
    return dates - (opens & eve)


def _carried_on(days: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """A row without a day has that of its person's row before, or else after."""
    people = [rows[column] for column in _PERSON]
    return days.groupby(people).ffill().groupby(people).bfill()


def _day_column(rows: pd.DataFrame) -> str | None:
    """What tells a person's days apart, or None in a survey of one day each."""
    counts = rows[~rows["is_early"]].groupby(_PERSON)[_CALENDAR].nunique()
    known = rows[_CALENDAR].notna().mean()
    several = [by for by in _CALENDAR if (counts[by] > 1).any()]
    return max(several, key=lambda by: known[by], default=None)


def _each_day(
    persons: pd.DataFrame, days: pd.DataFrame, by: str, has_every_day: bool, name: str
) -> tuple[pd.DataFrame, bool]:
    """A row for each day of persons who are listed once, and whether their days at home are among them.

    Where most diaries span the same number of days, all are taken to, from their household's first on.
    """
    dwelling = persons["household"].fillna("\n" + persons["uid"])
    persons = persons.assign(dwelling=dwelling).set_index(_PERSON)
    seen = days[[*_DAY, *_CALENDAR]].join(persons["dwelling"], on=_PERSON, how="inner")
    ends = seen[seen["which"] != NONE].groupby("dwelling")["which"].agg(["min", "max"])
    spans = ends["max"] - ends["min"] + 1
    length = int(spans.mode().max()) if len(spans) else 1
    is_shared = ends["max"].max() - ends["min"].min() + 1 == length
    start = np.fmin(persons["dwelling"].map(ends["min"]), persons[by])
    if is_shared:
        start[:] = ends["min"].min()
    keys = seen[_DAY]
    if not has_every_day and (spans == length).mean() >= 0.5 and length * len(persons) <= 2 * len(seen):
        has_every_day = True
        every = (start.repeat(length) + np.tile(np.arange(length), len(start))).dropna()
        if by == "date":  # a survey of working days skips the weekend
            every = every[(every % 7).isin(seen["which"] % 7)]
        keys = pd.concat([keys, every.rename("which").reset_index()]).drop_duplicates()
        if length > 1:
            note(
                f"{name}: each diary is taken to last {length} days, and a day without a trip as one at home."
            )
    unseen = start[~start.index.isin(pd.MultiIndex.from_frame(keys[_PERSON]))].fillna(NONE)
    own = pd.concat([keys, unseen.rename("which").reset_index()]).join(persons, on=_PERSON)
    own = own.reset_index(drop=True)
    first = own.groupby("dwelling")["which"].transform("min")
    told = own[_DAY].merge(seen, how="left", on=_DAY)
    for column in _CALENDAR:
        # The calendar runs on with the days, from a trip's or from the one that the person's row names.
        anchors = (seen[column] - seen["which"]).groupby(seen["dwelling"]).first()
        counted = own["dwelling"].map(anchors).fillna(own[column] - first) + own["which"]
        own[column] = told[column].fillna(counted % 7 if column.startswith("weekday") else counted)
    return own, has_every_day


def _numbered(days: pd.DataFrame) -> pd.DataFrame:
    """In the order of the ids, so that the order of the rows makes no difference."""
    days["respondent"] = days.groupby(_id_order(days["within"]) + _id_order(days["uid"])).ngroup()
    alone = days["respondent"].where(days["household"].isna(), NONE)
    days["dwelling"] = days.groupby([*_id_order(days["household"].fillna("")), alone]).ngroup()
    days["household"] = days.groupby(["dwelling", "which"]).ngroup()
    return days.sort_values(["household", "respondent"], ignore_index=True)


def _id_order(ids: pd.Series) -> list[pd.Series]:
    """Shorter ids come first, so that 9 is before 10."""
    return [ids.str.len(), ids]
