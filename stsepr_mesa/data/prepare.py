"""From a raw check-in dump to one city's records and friendships (Cornacchia et al., section 4.3)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.cleaning import in_order, is_repeat, microseconds
from stsepr_mesa.data.coordinates import leave_out_unplaced, read_positions
from stsepr_mesa.data.friends import ENDS, read_friends
from stsepr_mesa.data.headers import fits_layout
from stsepr_mesa.data.layers import read_area
from stsepr_mesa.data.tables import Source, Table, read_blocks, source_name
from stsepr_mesa.data.times import read_times
from stsepr_mesa.data.values import is_number
from stsepr_mesa.data.zones import named_zone, on_local_clock, zone_at
from stsepr_mesa.space.sphere import lat_lng, unit_vectors

if TYPE_CHECKING:
    import networkx as nx

FAST_CHECKIN_SECONDS = 7.0
_MIDSUMMER = pd.Timestamp("2012-07-01", tz="UTC")  # when to compare the clocks of an area's zones
Progress = Callable[[str, int], None]  # what is being read, and how many rows so far


class Step(NamedTuple):
    """What remains after a step. The people of the whole dump are not counted: that would take memory."""

    name: str
    checkins: int
    people: int | None


@dataclass(frozen=True)
class Prepared:
    """An area's records and friendships, and how much each step of the cleaning left."""

    records: pd.DataFrame
    friends: pd.DataFrame
    steps: list[Step]


def prepare(
    checkins: Source,
    venues: Source,
    friends: "Source | nx.Graph",
    *,
    boundary: Source | None = None,
    bbox: tuple[float, float, float, float] | None = None,
    start: str | datetime | None = None,
    end: str | datetime | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    merge_seconds: float = FAST_CHECKIN_SECONDS,
    progress: Progress = lambda what, rows: None,
) -> Prepared:
    """The connected people who moved in an area, from `start` up to but not including `end`, local time.

    The area is `boundary` or `bbox` (west, south, east, north). The check-ins and venues are streamed.
    """
    if not 0 <= merge_seconds < np.inf:
        raise InputError(f"The seconds within which check-ins merge must be 0 or more, not {merge_seconds}.")
    zone = named_zone(timezone) if timezone else None
    period = _period(start, end)
    area = _area(boundary, bbox, encoding)
    edges = read_friends(friends, encoding)
    places = _venues_in(area, venues, encoding, progress)
    if zone is None:
        zone = zone_at(places.assign(datetime=_MIDSUMMER), source_name(checkins))
    records, steps = _scan(checkins, places, edges, zone, period, day_first, encoding, progress)

    def keep(name: str, kept: pd.DataFrame) -> pd.DataFrame:
        steps.append(Step(name, len(kept), kept["uid"].nunique()))
        _check_some_left(steps)
        return kept

    records = keep(f"merged within {merge_seconds:g} s", merge_fast_checkins(records, merge_seconds))
    records = keep("with two check-ins or more", records[records["uid"].duplicated(keep=False)])
    edges = _among(edges, records["uid"])
    records = keep("with a friend among these", records[records["uid"].isin(_people(edges))])
    records = keep("in the main component", records[records["uid"].isin(_main_component(edges))])
    return Prepared(records.reset_index(drop=True), _among(edges, records["uid"]), steps)


def _period(start: str | datetime | None, end: str | datetime | None) -> tuple[pd.Timestamp, pd.Timestamp]:
    def local(name: str, time: str | datetime) -> pd.Timestamp:
        try:
            parsed = datetime.fromisoformat(str(time))
        except ValueError:
            parsed = None
        if parsed is None or parsed.tzinfo is not None:
            raise InputError(
                f"The {name} {str(time)!r} is not a local time such as 2012-04-10 or 2012-04-10T06:00."
            )
        return pd.Timestamp(parsed)

    first, last = local("start", start or "1900-01-01"), local("end", end or "2200-01-01")
    if first >= last:
        raise InputError(f"The end, {last}, must come after the start, {first}.")
    return first, last


def _area(
    boundary: Source | None, bbox: tuple[float, float, float, float] | None, encoding: str | None
) -> shapely.Geometry:
    if boundary is not None and bbox is None:
        return read_area(boundary, encoding)
    if bbox is None or boundary is not None:
        raise InputError("Give the area as either --boundary FILE or --bbox WEST SOUTH EAST NORTH.")
    west, south, east, north = bbox
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and west != east):
        raise InputError(f"The box {bbox} is not west, south, east and north in degrees.")
    if west < east:
        return shapely.box(*bbox)
    if west - east < 180:
        raise InputError(f"The box {bbox} has its west, {west}, east of its east, {east}.")
    return shapely.box(west, south, 180, north) | shapely.box(-180, south, east, north)


def _venues_in(
    area: shapely.Geometry, venues: Source, encoding: str | None, progress: Progress
) -> pd.DataFrame:
    def is_venue(row: list[str]) -> bool:
        return sum(map(is_number, row[1:3])) == 2

    def headerless(rows: list[list[str]]) -> list[str] | None:
        return ["venue", "lat", "lng"] if fits_layout(rows, is_venue) else None

    shapely.prepare(area)
    parts, rows = [], 0
    for table in read_blocks(venues, ["venue", "lat", "lng"], headerless=headerless, encoding=encoding):
        block = read_positions(table).assign(venue=table.ids(table.require("venue")))
        block = leave_out_unplaced(table, table.leave_out(block, block["venue"] == "", "with a missing id"))
        parts.append(block[shapely.intersects_xy(area, block["lng"].to_numpy(), block["lat"].to_numpy())])
        rows += len(table.frame)
        progress("venues", rows)
    if not sum(map(len, parts)):
        raise InputError(f"None of the {rows:,} venues lies in the area. Are latitude and longitude swapped?")
    places = pd.concat(parts)
    places = table.leave_out(places, places.duplicated("venue"), "repeating a venue's id")
    table.report()
    return places


def _scan(
    checkins: Source,
    places: pd.DataFrame,
    edges: pd.DataFrame,
    zone: ZoneInfo,
    period: tuple[pd.Timestamp, pd.Timestamp],
    day_first: bool | None,
    encoding: str | None,
    progress: Progress,
) -> tuple[pd.DataFrame, list[Step]]:
    """One pass over the dump that keeps the area's check-ins by people with friends, in the period."""

    def headerless(rows: list[list[str]]) -> list[str] | None:
        is_dump = fits_layout(rows, lambda row: ":" in "".join(row[2:3]))
        return ["uid", "venue", "UTC time", "offset"] if is_dump else None

    venue_ids, members = pa.array(places["venue"]), pa.array(_people(edges))
    positions = places[["lat", "lng"]].to_numpy()
    parts, in_dump, in_area, in_graph = [], 0, 0, 0
    visitors: set[str] = set()
    names = ["uid", "venue", "datetime", "time", "offset"]
    for table in read_blocks(checkins, names, headerless=headerless, encoding=encoding):
        in_dump += len(table.frame)
        place = pc.index_in(pa.array(table.ids(table.require("venue"))), venue_ids).fill_null(-1)
        block = pd.DataFrame({"uid": table.ids(table.require("uid")), "place": np.asarray(place)})
        block = block[block["place"] >= 0]
        block = table.leave_out(block, block["uid"] == "", "with a missing id")
        in_area += len(block)
        visitors.update(block["uid"].unique())
        block = block[np.asarray(pc.is_in(pa.array(block["uid"]), members))]
        in_graph += len(block)
        if len(block):
            # Times are the slowest cells to read, so only those of the rows still wanted are.
            block["datetime"] = _local_times(
                replace(table, frame=table.frame.loc[block.index]), zone, day_first
            )
            block = table.leave_out(block, block["datetime"].isna(), "with a missing or unreadable time")
            block = block[block["datetime"].dt.tz_localize(None).between(*period, inclusive="left")]
            block[["lat", "lng"]] = positions[block.pop("place")]
            parts.append(block)
        progress("check-ins", in_dump)
    if in_dump:
        table.report()
    records = pd.concat(parts) if parts else pd.DataFrame({"uid": []})
    steps = [
        Step("in the dump", in_dump, None),
        Step("in the area", in_area, len(visitors)),
        Step("in the friendship list", in_graph, len(visitors.intersection(members.to_pylist()))),
        Step("in the period", len(records), records["uid"].nunique()),
    ]
    _check_some_left(steps)
    return records, steps


def _local_times(table: Table, zone: ZoneInfo, day_first: bool | None) -> pd.Series:
    times = read_times(table, table.find("time") or table.require("datetime"), day_first=day_first)
    if times.dt.tz is None and table.find("offset"):  # the dump's layout: UTC, then the offset from it
        times = times.dt.tz_localize("UTC")
    return on_local_clock(times, zone)


def _check_some_left(steps: list[Step]) -> None:
    for place, step in enumerate(steps):
        if not step.checkins:
            before = f" of the {steps[place - 1].checkins:,} {steps[place - 1].name}" if place else ""
            raise InputError(f"No check-in{before} is left by the step {step.name!r}.")


def merge_fast_checkins(records: pd.DataFrame, seconds: float) -> pd.DataFrame:
    """Each run of a person's check-ins at most `seconds` apart becomes one, at their mean time and place."""
    records = in_order(records)
    records = records[~is_repeat(records)]
    times = microseconds(records["datetime"])
    apart = (np.diff(records["uid"].factorize()[0]) != 0) | (np.diff(times) > seconds * 1e6)
    starts = np.flatnonzero(np.append(True, apart))
    sizes = np.diff(starts, append=len(records))
    merged = records.iloc[starts].reset_index(drop=True)
    delay = np.add.reduceat(times - np.repeat(times[starts], sizes), starts) // sizes
    merged["datetime"] += delay.astype("timedelta64[us]")

    # A run at one place keeps that place's exact coordinates.
    positions = records[["lat", "lng"]].to_numpy()
    moved = (np.maximum.reduceat(positions, starts) != np.minimum.reduceat(positions, starts)).any(axis=1)
    if moved.any():
        vectors = unit_vectors(*positions[np.repeat(moved, sizes)].T)
        sums = np.add.reduceat(vectors, np.cumsum(sizes[moved]) - sizes[moved])
        merged.loc[moved, ["lat", "lng"]] = np.column_stack(lat_lng(sums))
    return merged


def _people(edges: pd.DataFrame) -> pd.Index:
    return pd.Index(pd.concat([edges[end] for end in ENDS]).unique()).sort_values()


def _among(edges: pd.DataFrame, people: pd.Series) -> pd.DataFrame:
    known = people.unique()
    return edges[edges["source"].isin(known) & edges["target"].isin(known)].reset_index(drop=True)


def _main_component(edges: pd.DataFrame) -> pd.Index:
    """The largest connected group; of equal ones, that with the first id."""
    people = _people(edges)
    ends = tuple(people.get_indexer(edges[end]) for end in ENDS)
    graph = coo_array((np.ones(len(edges)), ends), shape=(len(people), len(people)))
    _, component = connected_components(graph, directed=False)
    return people[component == component[np.bincount(component)[component].argmax()]]
