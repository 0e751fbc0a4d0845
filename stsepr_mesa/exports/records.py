"""The synthetic records as the real ones were laid out, so that what reads those reads these."""

import codecs
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from stsepr_mesa.analysis import writers
from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.frame_sorter import FrameSorter
from stsepr_mesa.data.layout import DEGREES, IDS, Column, Layout
from stsepr_mesa.data.output.csv import as_csv
from stsepr_mesa.data.stays import TRAJECTORIES, table_parts
from stsepr_mesa.data.time_styles import in_style
from stsepr_mesa.exports.base import FileExport
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.runs.tables import PROFILE
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.sphere import haversine_km
from stsepr_mesa.space.voronoi import VoronoiTiles

_ROWS_AT_ONCE = 500_000
_DRIVING_KMH = 25  # in a straight line, between two stops
_LONGEST_NUMBER = 18  # digits that 64 bits can hold
_OF_THE_EXIT = ("datetime", "lat", "lng", "tile")
_SOURCES = {  # the column of the run's table from which a role is filled, if that has another name
    **dict.fromkeys(("date", "time"), "datetime"),
    **dict.fromkeys(("station", "origin"), "tile"),
    "end_date": "end_datetime",
    "destination": "end_tile",
}


class Records(FileExport):
    """The input's columns, order, separator and ways of writing times. See docs/reference/exports.md."""

    name = "records"

    @cached_property
    def layout(self) -> Layout:
        """That of the records to which the run was fitted."""
        profile = Profile.load(self.run.folder / PROFILE)
        if profile.layout is None:
            has_records = profile.reference is not None
            cause = (
                "a profile that does not say how they were laid out; fit it again" if has_records else "none"
            )
            raise InputError(
                f"records imitates a file of records, and {self.run.folder} was run from {cause}."
            )
        tiles = profile.tiles
        are_stations = isinstance(tiles, VoronoiTiles) or (isinstance(tiles, Places) and tiles.are_points)
        if profile.layout.needs_stations and not are_stations:
            raise InputError(
                f"The real records name stations, and {self.run.folder} was run on other tiles. Run it "
                "without tiles, tile_size and boundary."
            )
        return profile.layout

    @property
    def file(self) -> str:
        return f"records{self.layout.suffix}"

    def facts(self) -> dict[str, object]:
        empty = [column.name for column in self.layout.columns if column.role in (None, "filler")]
        return {"not_synthesised": ", ".join(empty)} if any(empty) else {}

    def write(self, path: Path, facts: dict[str, str]) -> int:
        layout, written = self.layout, 0
        if "not_synthesised" in facts:
            note(
                f"The model has nothing for these columns, so they hold no data: {facts['not_synthesised']}."
            )
        if layout.suffix == ".parquet":
            return writers.parquet(self._parts(), path, facts)
        packing = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(Path(self.file).suffix)
        dialect = {"sep": layout.delimiter, "decimal": layout.decimal, "lineterminator": layout.newline}
        encoder = codecs.getincrementalencoder(layout.encoding or "utf-8")("replace")
        with pa.output_stream(str(path), compression=packing) as file:
            for number, part in enumerate(self._parts()):
                file.write(encoder.encode(as_csv(part, header=layout.has_header and not number, **dialect)))
                written += len(part)
        return written

    def _rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One for each of the file's, from some whole people's records."""
        layout, roles = self.layout, {column.role for column in self.layout.columns}
        rows = rows[rows["action"] != "start"].drop(columns="action")
        in_one_row = not roles.isdisjoint(("destination", "end_lat", "end_datetime"))
        if in_one_row or layout.directions or (layout.fix_seconds and "hop" in rows):
            rows = self._whole_rides(rows)
        if layout.fix_seconds:
            rows = _fixes(rows, layout.fix_seconds)
        elif in_one_row:
            exits = {f"end_{name}": rows[name].array[1::2] for name in _OF_THE_EXIT}
            rows = rows.iloc[::2].assign(**exits)
        return rows

    def _in_order(self) -> Iterator[pd.DataFrame]:
        """The file's rows, some whole people or hours at a time."""
        parts, rising = (
            map(self._rows, _whole_people(self.run.folder / TRAJECTORIES)),
            not self.layout.newest_first,
        )
        if self.layout.by_person:
            for rows in parts:
                rows = rows.assign(person=rows["uid"].factorize()[0])
                yield rows.sort_values(["person", "datetime"], ascending=[True, rising], kind="stable")
            return
        sorter = FrameSorter(self.run.scratch)
        since = np.datetime64(self.run.period[0 if rising else 1], "h") + (
            -24 if rising else 24
        )  # in any zone
        for rows in parts:
            hours = (rows["datetime"].to_numpy("datetime64[us]").astype("datetime64[h]") - since).astype(
                np.int64
            )
            sorter.add(np.maximum(hours if rising else -hours, 0), rows)
        for rows in sorter.parts(_ROWS_AT_ONCE):
            yield rows.sort_values("datetime", ascending=rising, kind="stable")

    def _whole_rides(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each entry and then its exit, without any record that is neither."""
        if "hop" not in rows:
            raise InputError(
                f"The real records are trips, and those of {self.run.folder} are not paired into entries and "
                "exits. Only the default model pairs them, with its own scheduler."
            )
        exits = rows["hop"].to_numpy()
        return rows[exits | np.roll(exits, -1)]

    def _parts(self) -> Iterator[pd.DataFrame]:
        columns, done = self.layout.columns, 0
        for part in self._in_order():
            part, done = part.set_axis(pd.RangeIndex(done, done + len(part))), done + len(part)
            cells = {place: self._cells(column, part) for place, column in enumerate(columns)}
            yield pd.DataFrame(cells, part.index).set_axis([column.name for column in columns], axis=1)

    def _cells(self, column: Column, rows: pd.DataFrame) -> Any:
        role, source = column.role, _SOURCES.get(str(column.role), column.role)
        if source in rows and column.time:
            return in_style(rows[source], column.time, self.layout.recorded_in)
        if source in rows and role in DEGREES:
            return rows[source].round(column.digits)
        if source in rows and role in IDS:
            return self._ids(column, rows[source].astype("str"))
        if role == "direction" and self.layout.directions:
            words = pd.Series(self.layout.directions)
            return (pd.to_numeric(words) if column.is_typed else words).array.take(rows["hop"].astype(int))
        if role == "geometry":
            return (
                "POINT ("
                + rows["lng"].round(7).astype("str")
                + " "
                + rows["lat"].round(7).astype("str")
                + ")"
            )
        if role in ("seconds", "minutes"):
            return (rows["end_datetime"] - rows["datetime"]) // pd.Timedelta(**{role: 1})
        if role == "offset" and (times := rows["datetime"]).dt.tz is not None:
            return (times.dt.tz_localize(None) - times.dt.tz_convert(None)) // pd.Timedelta(minutes=1)
        if role in ("filler", "offset"):
            return 0 if column.is_number else "unknown"
        return rows.index + 1 if role == "row" else pd.Series(index=rows.index, dtype="str")

    def _ids(self, column: Column, ids: pd.Series) -> pd.Series:
        """Where real ids are numbers, made-up ones are too, with one more digit so that none is real."""
        if not column.is_number or column.digits >= _LONGEST_NUMBER:
            return ids
        prefix = "stand-in " if column.role != "uid" else "" if self._are_new_people else None
        if prefix is not None and (made_up := ids.str.startswith(prefix)).any():
            numbers = ids[made_up].str.replace(r"^\D*", "", regex=True).astype(np.int64) + 10**column.digits
            ids = ids.mask(made_up, numbers.astype("str"))
        return ids.astype(np.int64) if column.is_typed else ids

    @cached_property
    def _are_new_people(self) -> bool:
        """Generated people are numbered in order, perhaps after a letter."""
        ids = self.run.people["uid"].str.lstrip("s")
        is_numbered = ids.equals(pd.Series(range(len(ids))).astype("str"))
        return is_numbered and not self.run.description["scenario"].get("keep_ids")


def _whole_people(path: Path) -> Iterator[pd.DataFrame]:
    """A run's table has each person's rows together."""
    last = None
    for table in table_parts(path):
        table = pd.concat([last, table], ignore_index=True)
        is_last = (table["uid"] == table["uid"].iloc[-1]).to_numpy()
        last = table[is_last]
        if not is_last.all():
            yield table[~is_last]
    yield last


def _fixes(rows: pd.DataFrame, seconds: int) -> pd.DataFrame:
    """GPS fixes on the straight line of each ride or, without rides, of each drive from a stop to the next.

    A receiver is silent while its vehicle stands still.
    """
    arrives = rows["hop"].to_numpy() if "hop" in rows else rows["uid"].duplicated().to_numpy()
    start, end = rows[np.roll(arrives, -1)], rows[arrives]
    (lat, lng), (to_lat, to_lng) = (each[["lat", "lng"]].to_numpy().T for each in (start, end))
    lasts = (end["datetime"].array - start["datetime"].array).total_seconds()
    if "hop" not in rows:
        driving = haversine_km(lat, lng, to_lat, to_lng) * HOUR / _DRIVING_KMH
        lasts = np.ceil(np.minimum(driving, lasts / 2))
    steps = np.ceil(lasts / seconds).astype(np.int64)
    leg = np.repeat(np.arange(len(steps)), steps + 1)
    left = 1 - (np.arange(len(leg)) - firsts(steps + 1)[leg]) / np.maximum(steps, 1)[leg]
    left *= steps[leg] > 0
    westward = (lng - to_lng + 180) % 360 - 180
    return pd.DataFrame(
        {
            "uid": end["uid"].array[leg],
            "datetime": end["datetime"].array[leg] - pd.to_timedelta(np.round(left * lasts[leg]), "s"),
            "lat": to_lat[leg] + left * (lat - to_lat)[leg],
            "lng": (to_lng[leg] + left * westward[leg] + 180) % 360 - 180,
        }
    )
