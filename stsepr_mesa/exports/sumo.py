"""`--what sumo`: one day's car trips, for SUMO's `duarouter`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stsepr_mesa.data.stay_parts import concatenated
from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.exports import _xml
from stsepr_mesa.exports._days import OneDay
from stsepr_mesa.exports._xml import escaped
from stsepr_mesa.exports.base import FileExport, OnRoads


@dataclass
class SumoTrips(OnRoads, OneDay, FileExport):
    """Trips between coordinates, in order of departure. If roads are known, the coordinates lie on them."""

    name, file, unit = "sumo", "trips.xml", "trips"
    holds_facts = True

    @property
    def has_roads(self) -> bool:
        """SUMO brings its own network, so this export can do without."""
        return bool(self.roads or self.run.description["scenario"].get("roads"))

    def write(self, path: Path, facts: dict[str, str]) -> int:
        stays = concatenated([self._both_ends(part) for part in self.run.between_trips])
        rows = np.arange(1, len(stays), 2)
        if self.has_roads:
            near = self.near_roads(stays.tile[rows - 1], stays.tile[rows])
            self.note_far_trips(int((~near).sum()), len(rows))
            rows = rows[near]
        rows = rows[np.argsort(stays.end[rows - 1], kind="stable")]
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.write(f"{_xml.prologue(facts)}<routes>\n")
            for first in range(0, len(rows), _xml.PART_ROWS):
                some = rows[first : first + _xml.PART_ROWS]
                left, reached = stays.where(some - 1), stays.where(some)
                depart = ((left.end - self.days.midnights[0]) // MICROS).tolist()
                trips = zip(
                    stays.people[left.person], depart, self._ends(left), self._ends(reached), strict=True
                )
                # SUMO forbids many characters in an id, so the person's goes in a parameter.
                file.writelines(
                    f'  <trip id="{number}" depart="{second}" fromLonLat="{origin}" toLonLat="{destination}">'
                    f'<param key="uid" value="{escaped(uid)}"/></trip>\n'
                    for number, (uid, second, origin, destination) in enumerate(trips, first)
                )
            file.write("</routes>\n")
        return len(rows)

    def _both_ends(self, stays: Stays) -> Stays:
        """For each of the day's car trips, the stay that it leaves and the one that it leads to."""
        rows = self.days.trips(stays)
        rows = rows[self.run.stays.driven(stays)[rows]]
        return stays.where(np.column_stack([rows - 1, rows]).ravel())

    def _ends(self, stays: Stays) -> list[str]:
        lat, lng = self.run.spots(stays)
        if self.has_roads:
            lat, lng = self.network.on_the_road(lat, lng)
        return [f"{x:.6f},{y:.6f}" for x, y in zip(lng.tolist(), lat.tolist(), strict=True)]
