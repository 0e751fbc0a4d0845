"""From the rows of a survey's table of trips to each day's diary."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.survey import DAWN, MODES, PURPOSES
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.values import as_numbers
from stsepr_mesa.sources.diaries.clock import HOURS, read_clocks, read_durations
from stsepr_mesa.sources.diaries.columns import text_of
from stsepr_mesa.sources.diaries.days import read_ids
from stsepr_mesa.sources.diaries.labels import CHANGE_OF_MODE
from stsepr_mesa.sources.diaries.order import in_order, spread_over_hours
from stsepr_mesa.sources.diaries.places import AXES, read_places
from stsepr_mesa.sources.diaries.traits import read_traits
from stsepr_mesa.sources.settings import SourceSettings

_HOME = PURPOSES.index("home")
_LONGEST = 16 * HOUR  # a trip that seems longer arrived before it left
_FEW_TRIPS = 30  # so few may all leave on the hour, or all lead home, by chance
_MOST = 0.75
# Of a trip's legs, the last of these is its main mode.
_MAIN_MODES = [NONE, *map(MODES.index, ("walk", "other", "bike", "car", "transit"))]


def read_trips(
    table: Table, centres: pd.DataFrame | None, settings: SourceSettings
) -> tuple[pd.DataFrame, str]:
    """All that each row tells but its labels, with departures from `DAWN` on, and the form of its times."""
    ids = read_ids(table)
    places = pd.concat(
        [read_places(table, side, centres, settings, is_main=not side) for side in ("", "origin_", "home_")],
        axis="columns",
    )
    anywhere = places[AXES].fillna({axis: places[f"zone_{axis}"] for axis in AXES})
    times, form = read_clocks(table, anywhere, settings)
    stated = read_durations(table)
    return ids.join([read_traits(table, settings), places, times]).assign(
        departure=(times["departure"] - DAWN) % DAY + DAWN,
        is_early=times["departure"] < DAWN,  # unlike 25:10, it may bear the date of the morning
        duration=((times["arrival"] - times["departure"]) % DAY).fillna(stated),
        stated_duration=stated,
        sequence=as_numbers(text_of(table, "sequence")),
    ), form


def as_diaries(rows: pd.DataFrame, table: Table, form: str, each_alone: bool) -> tuple[pd.DataFrame, str]:
    """The trips of each `person` in order, with their `arrival`. Rows that stand for a day at home go."""
    # Two like trips can leave in one hour, but cannot take the same minutes or have the same number.
    is_unique = rows["sequence"].notna() | (rows["departure"] % HOUR > 0) | _takes_time(rows)
    rows = table.leave_out(rows, rows.duplicated() & is_unique, "repeating an earlier row")
    rows = rows[~rows["is_blank"].groupby(rows["person"]).transform("all")]
    trips = _linked(in_order(rows, each_alone), table)
    _check_days(trips, table)
    has_minutes = (trips[["departure", "arrival"]] % HOUR > 0).any(axis=1)
    if each_alone:
        hourly = ~_in_each_day(has_minutes, trips) & (form == HOURS)
    else:
        hourly = pd.Series(not has_minutes.any() and (form == HOURS or len(trips) >= _FEW_TRIPS), trips.index)
    if hourly.any():
        form = "whole hours, so each trip leaves at a drawn moment of its hour"
        spread = spread_over_hours(trips[hourly].assign(duration=trips["stated_duration"]))
        trips.loc[hourly, ["departure", "duration"]] = spread[["departure", "duration"]]
    if each_alone:
        trips["duration"] = trips["duration"].where(_in_each_day(trips["duration"] > 0, trips))
    elif (timed := (trips["duration"] > 0).mean()) < _MOST:
        if timed:
            note(f"{table.name}: only {timed:.0%} of the trips have a travel time, so none is used.")
        trips["duration"] = np.nan
    duration = trips["duration"].where(trips["duration"] <= _LONGEST)
    return trips.assign(arrival=trips["departure"] + duration), form


def are_whole(days: pd.DataFrame, trips: pd.DataFrame, table: Table, each_alone: bool) -> np.ndarray:
    """Which days have no hole. A note counts the others by cause."""
    before = trips.groupby("person")[["departure", "arrival"]].shift().max(axis=1)
    arrives = _in_each_day(trips["arrival"].notna(), trips) if each_alone else trips["arrival"].any()
    holes = {
        "a missing purpose": trips["purpose"] == NONE,
        "a missing time": trips["departure"].isna() | (trips["duration"].isna() & arrives),
        "times out of order": (trips["departure"] < before)
        | (trips["duration"] > _LONGEST)
        | trips["doubtful"],
    }
    spoiled = {cause: trips.loc[rows, "person"] for cause, rows in holes.items() if rows.any()}
    whole = ~days.index.isin([person for persons in spoiled.values() for person in persons])
    causes = ", ".join(
        f"{persons.nunique():,} with {cause} (first at {table.row_name(persons.index.min())})"
        for cause, persons in spoiled.items()
    )
    if (share := 1 - whole[trips["person"].unique()].mean()) > _MOST:
        raise InputError(
            f"{table.name}: {share:.0%} of the days with trips have a hole: {causes}. "
            f"The departures were read from {table.chosen['departure']!r}, and the people from "
            f"{table.chosen['uid']!r}. If a column was mistaken, name the right one in the columns setting."
        )
    if spoiled:
        note(f"{table.name}: {(~whole).sum():,} of {len(days):,} days have a hole: {causes}.")
    return whole


def _in_each_day(holds: pd.Series, trips: pd.DataFrame) -> pd.Series:
    """For each trip, whether something holds of any on its day."""
    return holds.groupby(trips["person"]).transform("any")


def _takes_time(rows: pd.DataFrame) -> pd.Series:
    return rows["arrival"].notna() & (rows["duration"] > 0)


def _linked(rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Legs become one trip. A leg ends with a change of mode, or repeats its trip's times and purpose."""
    key = ["person", "departure", "duration", "purpose"]
    before = rows[key].shift()
    repeats = (rows[key] == before).all(axis=1) & _takes_time(rows)
    goes_on = repeats | ((before["person"] == rows["person"]) & (before["purpose"] == CHANGE_OF_MODE))
    rows = rows.assign(purpose=rows["purpose"].replace(CHANGE_OF_MODE, PURPOSES.index("other")))
    if not goes_on.any():
        return rows
    trip = (~goes_on).cumsum()
    firsts, trips = rows[~goes_on], rows[~trip.duplicated(keep="last")].copy()
    rank = rows["mode"].map(_MAIN_MODES.index).groupby(trip).max()
    trips["mode"] = np.take(_MAIN_MODES, rank)
    trips["duration"] += (trips["departure"] - firsts["departure"].to_numpy()) % DAY
    trips["stated_duration"] = rows["stated_duration"].mask(repeats).groupby(trip).sum(min_count=1).to_numpy()
    for column in ("departure", *rows.filter(like="origin_")):
        trips[column] = firsts[column].to_numpy()
    note(f"{table.name}: {goes_on.sum():,} of the rows are further legs of a trip, and are joined to it.")
    return trips


def _check_days(trips: pd.DataFrame, table: Table) -> None:
    """Refuse days that are several people's or several days' trips, or that are each one trip."""
    if len(trips) < _FEW_TRIPS:
        return
    is_next = trips["person"].diff() == 0
    if not is_next.any():
        raise InputError(
            f"{table.name}: nobody makes two trips in a day, so {table.chosen['uid']!r} may number the "
            f"trips. Name the column of people in the columns setting, such as {table.example('uid')}."
        )
    returns = trips["purpose"] == _HOME
    # Walks around the block also lead from home to home, but are far fewer.
    if (share := (returns & returns.shift(fill_value=False) & is_next).sum() / max(returns.sum(), 1)) > 0.3:
        raise InputError(
            f"{table.name}: {share:.0%} of the trips home follow another trip home, so one "
            f"{table.chosen['uid']!r} may cover several people or days. Name the column that tells them "
            f"apart in the columns setting, such as {table.example('household')} or {table.example('day')}."
        )
