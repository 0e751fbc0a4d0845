"""Trips between stations, from rows of `person`, `time` and `station` that are in order."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import note
from stsepr_mesa.data.cleaning import microseconds
from stsepr_mesa.data.tables import Table
from stsepr_mesa.sources.settings import SourceSettings

MINUTE = 60 * 10**6  # microseconds
_BEYOND_LONG = 10  # times the ninth decile of the trips' durations


def join_ends(rows: pd.DataFrame, entries: np.ndarray, exits: np.ndarray) -> pd.DataFrame:
    """One row a trip, from the positions of each one's first and last row."""
    ends = rows.iloc[exits]
    starts = rows.iloc[entries][["person", "time", "station"]]
    return starts.assign(end_station=ends["station"].array, end_time=ends["time"].array)


def pair(table: Table, rows: pd.DataFrame, max_trip: float) -> pd.DataFrame:
    """A trip is an entry whose very next record is an exit."""
    entry = rows["entry"].to_numpy() == 1
    soon = np.diff(microseconds(rows["time"])) <= max_trip * MINUTE
    opens = np.append(entry[:-1] & ~entry[1:] & (np.diff(rows["person"]) == 0) & soon, False)
    table.leave_out(rows, entry & ~opens, "with an entry but no exit")
    table.leave_out(rows, ~entry & ~np.roll(opens, 1), "with an exit but no entry")
    if not opens.any():
        raise table.nothing_left("trips")
    return join_ends(rows, np.flatnonzero(opens), np.flatnonzero(opens) + 1)


def without_unclosed(table: Table, trips: pd.DataFrame, settings: SourceSettings) -> pd.DataFrame:
    """A bike that came back after weeks made no trip of weeks. Where long trips are usual, they stay."""
    minutes = (microseconds(trips["end_time"]) - microseconds(trips["time"])) / MINUTE
    usual = 0 if settings.each_alone else np.quantile(minutes, 0.9, method="lower")
    limit = max(settings.max_trip, _BEYOND_LONG * usual)
    reason = f"with a trip of over {limit:,.0f} minutes, which was probably not closed in time; see max_trip"
    return table.leave_out(trips, minutes > limit, reason)


def two_rows_each(trips: pd.DataFrame, name: str) -> pd.DataFrame:
    """An entry, then an exit that is marked as a `hop`. The way to the next entry was not seen."""
    person, start, end = (
        trips["person"].to_numpy(),
        microseconds(trips["time"]),
        microseconds(trips["end_time"]),
    )
    times = np.stack([start, end], axis=1)
    late = np.flatnonzero((end[:-1] > start[1:]) & (np.diff(person) == 0))
    if len(late):
        note(f"{name}: {len(late):,} trips end after the same person's next starts, and are cut short there.")
        times[late, 1] = start[late + 1]
    return pd.DataFrame(
        {
            "person": np.repeat(person, 2),
            "time": pd.Series(times.ravel(), copy=False).astype(trips["time"].dtype),
            "station": np.stack([trips["station"], trips["end_station"]], axis=1).ravel(),
            "hop": np.tile([False, True], len(trips)),
        },
        copy=False,
    ).set_axis(trips.index.repeat(2))


def numbered_rides(records: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Any entries and exits with the number of their `ride`, which pairs them even if some are left out."""
    if kind not in ("payment", "camera") or "hop" not in records:
        return records
    return records.assign(ride=np.cumsum(~records["hop"].to_numpy(bool), dtype=np.int32))


def as_records(rows: pd.DataFrame, people: pd.Index, stations: pd.DataFrame) -> pd.DataFrame:
    """The trajectory table, with ids and positions in place of the numbers of people and stations."""
    station = rows["station"].to_numpy()
    columns = {
        "uid": people.array.take(rows["person"].to_numpy()),
        "datetime": rows["time"].array,
        "lat": stations["lat"].to_numpy()[station],
        "lng": stations["lng"].to_numpy()[station],
        "tile": stations.index.array.take(station),
    }
    hops = {"hop": rows["hop"].to_numpy()} if "hop" in rows else {}
    return pd.DataFrame(columns | hops, rows.index, copy=False)
