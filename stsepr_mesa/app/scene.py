"""What stays the same throughout a run: its tiles, in Web Mercator metres as street maps have them."""

from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.interventions.base import InArea
from stsepr_mesa.interventions.closure import Closure
from stsepr_mesa.metrics.days.measures import ACTIVITIES
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.movement.base import Action
from stsepr_mesa.whatif.plan import areas, span

_RADIUS = 6_378_137  # of Web Mercator's sphere
_POLE = 85.05  # where it ends
_POINT_ROOM = 40, 400  # metres around a tile that is only a point, as its neighbours allow
_OUTLYING = 0.05  # the share of relevance that the first view leaves out on each side


def scene(model: MobilityModel, label: str) -> dict[str, Any]:
    """The shapes, first view and areas that the browser draws, with large arrays as bytes."""
    tiles = model.space.tiles
    relevance = tiles["relevance"].to_numpy(float)
    meridian = tiles["lng"].iloc[relevance.argmax()]

    def project(degrees: np.ndarray) -> np.ndarray:
        lng = meridian + (degrees[:, 0] - meridian + 180) % 360 - 180  # unbroken across the 180th meridian
        lat = degrees[:, 1].clip(-_POLE, _POLE)
        return _RADIUS * np.column_stack([np.radians(lng), np.arcsinh(np.tan(np.radians(lat)))])

    centres = project(tiles[["lng", "lat"]].to_numpy())
    points, shapes = shapely.points(centres), shapely.transform(tiles.geometry.to_numpy(), project)
    dots = shapely.get_dimensions(shapes) < 2
    apart = KDTree(centres).query(centres[dots], 2)[0][:, 1]
    shapes[dots] = shapely.buffer(points[dots], np.clip(0.45 * apart, *_POINT_ROOM), quad_segs=3)
    room = shapely.distance(points, shapely.boundary(shapes)) * shapely.contains(shapes, points)
    parts, tile_of_part = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    corners, ring_of_corner = shapely.get_coordinates(rings, return_index=True)
    view = [
        np.quantile(axis, [_OUTLYING, 1 - _OUTLYING], weights=relevance, method="inverted_cdf")
        for axis in centres.T
    ]
    margin = 2 * np.median(room)
    return {
        "label": label,
        "people": len(model.ids),
        "ticks": model.clock.ticks,
        "actions": [action.name.lower() for action in Action],
        "activities": list(ACTIVITIES),
        "whole_days": bool(model.simulation.setup.whole_days),
        "view": (np.array(view) + np.array([-margin, margin])).tolist(),
        "areas": [_area(each, shapely.transform(shape, project), model) for each, shape in areas(model)],
        "centres": _floats(centres),
        "room": _floats(room),  # how far from its centre a person can stand and still be on the tile
        "relevance": _floats(relevance),
        "boxes": _floats(shapely.bounds(shapes)),
        "corners": _floats(corners),
        "first_corner": _offsets(ring_of_corner, len(rings)),
        "first_ring": _offsets(tile_of_part[part_of_ring], len(tiles)),
    }


def _area(each: InArea, shape: shapely.Geometry, model: MobilityModel) -> dict[str, Any]:
    """`ticks` are the first in which it is in force, and the first in which it no longer is."""
    begins, ends = span(each, model)
    return {
        "label": each.label,
        "closed": isinstance(each, Closure),
        "ticks": [begins // HOUR, ends // HOUR if ends < model.clock.end else model.clock.ticks + 1],
        "rings": [
            shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(shapely.get_parts(shape))
        ],
    }


def _floats(values: np.ndarray) -> bytes:
    return values.astype("<f8").tobytes()


def _offsets(owner: np.ndarray, owners: int) -> bytes:
    return np.searchsorted(owner, np.arange(owners + 1)).astype("<i4").tobytes()
