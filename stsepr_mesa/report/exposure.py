"""How exposed a run's real people are, in their own data and in the run's."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.stays import MICROS, PART_ROWS, wall_micros
from stsepr_mesa.data.survey import DAWN, Survey
from stsepr_mesa.fitting.inputs import Tables
from stsepr_mesa.metrics.exposure import Exposure, Points, exposure
from stsepr_mesa.metrics.tracks import is_placement
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation

_SINCE_1900 = 70 * 366 * DAY  # makes every date's number of seconds positive


def _seconds(table: pd.DataFrame) -> np.ndarray:
    return wall_micros(table["datetime"]) // MICROS + _SINCE_1900


def _points(table: pd.DataFrame, tiles: Tessellation, person: np.ndarray, seconds: np.ndarray) -> Points:
    tile = tiles.locate(table["lat"].to_numpy(), table["lng"].to_numpy())
    return Points.of(*(column[tile != OUTSIDE] for column in (person, tile, seconds // HOUR)))


def _of_records(table: pd.DataFrame, tiles: Tessellation) -> Points:
    table = table[~is_placement(table)]
    return _points(table, tiles, table["uid"].factorize()[0], _seconds(table))


def _of_days(stays: pd.DataFrame, tiles: Tessellation) -> Points:
    """Each day of a synthetic person stands alone, as a diary does."""
    trips = stays[stays["mode"].notna()]
    day, time = np.divmod(_seconds(trips) - DAWN, DAY)
    return _points(trips, tiles, trips["uid"].factorize()[0].astype(np.int64) << 32 | day, time)


def _arrivals(survey: Survey) -> pd.DataFrame:
    trips = survey.trips.assign(arrival=survey.trips["arrival"].fillna(survey.trips["departure"]))
    return trips.dropna(subset=["arrival", "lat", "lng"])


def exposure_of(model: MobilityModel, tables: Tables | None) -> list[Exposure]:
    """Nothing without real records that have places. A survey's points are its arrivals, by time of day."""
    real = None if tables is None else _arrivals(tables.survey) if tables.survey else tables.records
    if tables is None or real is None or real.empty:
        return []
    tiles = model.tiles.covering(real["lat"].to_numpy(), real["lng"].to_numpy())
    if tables.survey:
        time = (real["arrival"].to_numpy(np.int64) - DAWN) % DAY
        points = _points(real, tiles, real["person"].to_numpy(), time)
        made = (_of_days(part, tiles) for part in model.collector.stays_in_parts(PART_ROWS))
    else:
        points = _of_records(real, tiles)
        made = (_of_records(part, tiles) for part in model.collector.moves_in_parts(PART_ROWS))
    return exposure(points, made, np.random.default_rng(model.scenario.seed))
