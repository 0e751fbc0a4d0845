"""`--what matsim`: one day's plans, in version 6 of MATSim's population format."""

import gzip
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.exports import _xml
from stsepr_mesa.exports._days import OneDay
from stsepr_mesa.exports._xml import escaped
from stsepr_mesa.exports.base import FileExport
from stsepr_mesa.space.plane import DEGREES, projection
from stsepr_mesa.space.sphere import lat_lng, unit_vectors

# MATSim chooses its reader by this name, and has the DTD itself.
_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE population SYSTEM "http://www.matsim.org/files/dtd/population_v6.dtd">
<population>
"""
_MODES = {"transit": "pt", "other": "ride"}
_IN_THE_PLAN = ["lat", "lng", "home", "work"]


class MatsimPlans(OneDay, FileExport):
    """A plan for everyone, also for those who stay in."""

    name, file, unit = "matsim", "plans.xml.gz", "people"
    holds_facts = True

    @cached_property
    def crs(self) -> str:
        """The UTM zone of most of the tiles. MATSim needs metres, and converts them to its network's CRS."""
        lat, lng = lat_lng(np.median(unit_vectors(*self.run.stays.tiles.to_numpy().T), axis=0))
        return gpd.GeoSeries.from_xy([lng], [lat], crs=DEGREES).estimate_utm_crs().to_string()

    def facts(self) -> dict[str, object]:
        return super().facts() | {"matsim_crs": self.crs}

    def write(self, path: Path, facts: dict[str, str]) -> int:
        stated = {"coordinateReferenceSystem": self.crs} | facts
        about = "".join(_attribute(name, "String", text) for name, text in stated.items())
        # With no name or time in its header, the same run gives the same file.
        with path.open("wb") as packed, gzip.GzipFile("", "wb", 6, packed, mtime=0) as file:
            file.write(f"{_HEAD}<attributes>\n{about}</attributes>\n".encode())
            for text in self._people():
                file.write(text.encode())
            file.write(b"</population>\n")
        return len(self.run.stays.people)

    def _people(self) -> Iterator[str]:
        for stays in self.run.between_trips:
            # The day opens in the last stay that the person had left for by midnight.
            left_for = stays.continues & (np.roll(stays.end, 1) < self.days.midnights[0])
            firsts = np.flatnonzero(~stays.continues)
            opening = firsts + np.add.reduceat(left_for, firsts, dtype=np.int64)
            rows = np.sort(np.append(opening, self.days.trips(stays)))
            cuts = range(_xml.PART_ROWS, len(opening), _xml.PART_ROWS)
            for own, some in zip(
                np.split(opening, cuts), np.split(rows, np.searchsorted(rows, opening[cuts])), strict=True
            ):
                people = self.run.travellers.iloc[stays.person[own]]
                yield "".join(self._plans(stays, some, _openings(people)))

    def _plans(self, stays: Stays, rows: np.ndarray, openings: Iterator[str]) -> Iterator[str]:
        """The text of some whole people, from the rows of their stays."""
        midnight, has_modes = self.days.midnights[0], self.run.stays.has_modes
        day = stays.where(rows)
        x, y = projection(self.crs).transform(*self.run.spots(day)[::-1])
        purposes = day.labels.get("purpose", ["other"] * len(day))
        modes = day.labels["mode"] if has_modes else ["car"] * len(day)
        leaves, arrives = ((times - midnight) // MICROS for times in (stays.end[rows - 1], day.start))
        goes_on = np.append(day.continues[1:], False)
        # Each row is the trip to an activity, if there is one, and that activity up to its end.
        columns = day.continues, goes_on, leaves, arrives, x, y
        for purpose, mode, came, stays_in_plan, left, arrived, east, north in zip(
            purposes, modes, *(column.tolist() for column in columns), strict=True
        ):
            if came:
                yield (
                    f' end_time="{_clock(left)}"/>\n    <leg mode="{_MODES.get(mode, mode)}" '
                    f'dep_time="{_clock(left)}" trav_time="{_clock(arrived - left)}"/>\n'
                )
            else:
                yield next(openings)
            yield f'    <activity type="{purpose}" x="{east:.1f}" y="{north:.1f}"'
            if not stays_in_plan:
                yield "/>\n  </plan>\n</person>\n"


def _openings(people: pd.DataFrame) -> Iterator[str]:
    """Each person's tag, with their columns as attributes, up to the first activity."""
    columns = [
        (str(name), _java_class(column), column.tolist(), column.notna().tolist())
        for name, column in people.drop(columns=_IN_THE_PLAN, errors="ignore").items()
    ]
    for row, uid in enumerate(people.index):
        known = "".join(_attribute(name, kind, cells[row]) for name, kind, cells, has in columns if has[row])
        attributes = f"  <attributes>\n{known}  </attributes>\n" if known else ""
        yield f'<person id="{escaped(uid)}">\n{attributes}  <plan selected="yes">\n'


def _java_class(column: pd.Series) -> str:
    """MATSim reads `age` as an Integer. Ids may need a Long, and a column has one class throughout."""
    if column.dtype.kind in "iu":
        return "Integer" if column.name == "age" else "Long"
    return {"f": "Double", "b": "Boolean"}.get(column.dtype.kind, "String")


def _attribute(name: str, kind: str, value: object) -> str:
    return f'    <attribute name="{escaped(name)}" class="java.lang.{kind}">{escaped(value)}</attribute>\n'


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
