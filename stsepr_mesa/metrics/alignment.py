"""Putting real and synthetic records on one clock, tiling and graph, so that they can be compared."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, haversine_km, unit_vectors
from stsepr_mesa.space.squares import SquareTiles, local_crs
from stsepr_mesa.space.tessellation import Tessellation

_SAME_PEOPLE = 0.9  # the share of synthetic ids that must be real ones
_COARSER = 1.2
_ENOUGH_PLACES = 30  # fewer of our own tile centres may lie far apart by chance


def on_real_clock(real: pd.DataFrame, synthetic: pd.DataFrame) -> pd.DataFrame:
    """The synthetic records in the real ones' time zone. Times with no zone are local already."""
    zone, times = real["datetime"].dt.tz, synthetic["datetime"]
    if zone is None or times.dt.tz is None or str(zone) == str(times.dt.tz):
        return synthetic
    note(f"The synthetic times are converted from {times.dt.tz} to the real records' zone, {zone}.")
    return synthetic.assign(datetime=times.dt.tz_convert(zone))


def borrowed_friends(
    friends: pd.DataFrame, real: pd.DataFrame, synthetic: pd.DataFrame
) -> pd.DataFrame | None:
    """The real friendships, if the synthetic people stand for the real ones.

    Generated people are often numbered, and a few of their numbers then match real ids by chance.
    """
    known = pd.concat([real["uid"].drop_duplicates(), friends["source"], friends["target"]])
    if synthetic["uid"].drop_duplicates().isin(known).mean() < _SAME_PEOPLE:
        note(
            "Mobility similarity and company are left out: the synthetic people have other ids than the "
            "real ones, and their own friendships were not given."
        )
        return None
    note("The synthetic people are taken to have the friendships of the real people with the same ids.")
    return friends


def _spacing_m(points: pd.DataFrame) -> float:
    """How near neighbouring points come, a stray few aside. For centres of tiles, this is the tiles' size."""
    vectors = unit_vectors(points["lat"], points["lng"])
    chords = KDTree(vectors).query(vectors[:: len(vectors) // 10_000 + 1], [2])[0]
    return float(np.quantile(chords, 0.05)) * EARTH_RADIUS_KM * 1000


def _note_coarser_tiling(real: pd.DataFrame, synthetic: pd.DataFrame, tiles: Tessellation) -> None:
    """`real` is on the tiles, and `synthetic` as it was given."""
    ours, theirs = (side[["lat", "lng"]].drop_duplicates() for side in (real, synthetic))
    if min(len(ours), len(theirs)) < 2 or len(synthetic) < 2 * len(theirs):
        return  # points that are seldom repeated are not centres of tiles
    fine, coarse = _spacing_m(ours), _spacing_m(theirs)
    if coarse <= _COARSER * fine:
        return
    if len(theirs) < _ENOUGH_PLACES:
        lat, lng = theirs.to_numpy().T
        tile = tiles.locate(lat, lng)
        if (haversine_km(lat, lng, tiles.lat[tile], tiles.lng[tile]) < 0.001).all():
            return
    note(
        f"The synthetic points look like centres of a coarser tiling: they lie about {coarse:,.0f} m apart, "
        f"and the real records' tiles {fine:,.0f} m. The two sides are not at one resolution, which affects "
        "every measure of distance or location. Compare on the model's own tiles, or on larger ones."
    )


def on_one_tiling(
    real: pd.DataFrame, synthetic: pd.DataFrame, tiles: Tessellation | None, tile_size: float
) -> tuple[pd.DataFrame, pd.DataFrame, Tessellation]:
    """Snap both sides to `tiles`, or else to the real records' grid. A grid is extended to cover both."""
    lat, lng = (np.concatenate([real[name], synthetic[name]]) for name in ("lat", "lng"))
    if tiles is not None:
        tiles = tiles.covering(lat, lng)
    else:
        if not 1 <= tile_size < np.inf:
            raise InputError(f"tile_size = {tile_size} must be a number of metres, 1 or more.")
        tiles = SquareTiles.over_points(lat, lng, tile_size, local_crs(lat[: len(real)], lng[: len(real)]))
    real = tiles.number(real, "real records")
    _note_coarser_tiling(real, synthetic, tiles)
    return real, tiles.number(synthetic, "synthetic records"), tiles
