"""`--what osm`: the roads as OpenStreetMap XML, from which SUMO's `netconvert` builds a network.

OSMnx writes that format only from a graph that has not been simplified, and most have been.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.exports._xml import escaped, prologue
from stsepr_mesa.exports.base import FileExport, OnRoads

# Simulators close other classes to cars, or drop them, whereas our cars use every road of the graph.
_FOR_CARS = r"((?:motorway|trunk|primary|secondary|tertiary)(?:_link)?|residential|living_street)"


class OsmRoads(OnRoads, FileExport):
    """The roads that cars can use, with their shapes, names, classes and speeds. Ids are new."""

    name, file, unit = "osm", "roads.osm", "ways"
    holds_facts = True

    def write(self, path: Path, facts: dict[str, str]) -> int:
        network, ways = self.network, self._ways()
        points, way = shapely.get_coordinates(ways["geometry"].to_numpy(), return_index=True)
        bend = (np.diff(way, prepend=-1) == 0) & (np.diff(way, append=-1) == 0)
        nodes = np.vstack([np.column_stack([network.lng, network.lat]), points[bend]])
        first_bend = len(network.nodes) + np.searchsorted(way[bend], np.arange(len(ways) + 1))
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.write(f'{prologue(facts)}<osm version="0.6" generator="stsepr">\n')
            file.writelines(
                f'  <node id="{number}" version="1" lat="{lat:.7f}" lon="{lng:.7f}"/>\n'
                for number, (lng, lat) in enumerate(nodes, 1)
            )
            for number, road in enumerate(ways.itertuples()):
                along = [road.start, *range(first_bend[number], first_bend[number + 1]), road.end]
                tags = {key: getattr(road, key) for key in ("highway", "maxspeed", "oneway", "name")}
                file.write(f'  <way id="{number + 1}" version="1">')
                file.writelines(f'<nd ref="{node + 1}"/>' for node in along)
                file.writelines(f'<tag k="{k}" v="{escaped(v)}"/>' for k, v in tags.items() if pd.notna(v))
                file.write("</way>\n")
            file.write("</osm>\n")
        return len(ways)

    def _ways(self) -> pd.DataFrame:
        """The segments, of which two that differ only in direction become one."""
        segments = self.network.segments
        tagged = pd.DataFrame(segments).assign(
            highway=segments["highway"].str.extract(_FOR_CARS)[0].fillna("unclassified"),
            maxspeed=segments["speed_kph"].map("{:.4g}".format),
            line=segments.normalize().to_wkb(),
        )
        ends = np.sort(segments[["start", "end"]].to_numpy(), axis=1)
        same = tagged[["line", "highway", "maxspeed"]].assign(low=ends[:, 0], high=ends[:, 1])
        return tagged.assign(oneway=np.where(same.duplicated(keep=False), "no", "yes"))[~same.duplicated()]
