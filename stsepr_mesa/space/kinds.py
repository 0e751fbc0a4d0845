"""The tilings that a profile can hold, by the `kind` in their stored form."""

from stsepr_mesa.space.adaptive import AdaptiveTiles
from stsepr_mesa.space.hexagons import HexTiles
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.space.voronoi import VoronoiTiles

TILINGS: dict[str, type[Tessellation]] = {
    "squares": SquareTiles,
    "hexagons": HexTiles,
    "adaptive": AdaptiveTiles,
    "voronoi": VoronoiTiles,
    "places": Places,
}
