"""Where on Earth records lie, and whether people can have been there."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.cleaning import POSITION_SLACK_KM, microseconds
from stsepr_mesa.data.columns import plain
from stsepr_mesa.data.records import DEFAULT_MAX_SPEED
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.space.sphere import haversine_km, lat_lng, unit_vectors

_POINTS, _MOVES = 1000, 100_000  # the sizes of samples
_SEA, _ANTARCTICA = "open sea", "Antarctica"
_FAR_KM = 100  # about one degree, which is what a step of one metre becomes
_FLYING = 300  # km/h
_INSIST = 'If the positions are right, set trust = "places".'
_METRES = "Are the coordinates metres or feet on a local plan? Convert them to degrees."


def describe_place(lat: ArrayLike, lng: ArrayLike) -> str:
    """Such as "around 48.9° N, 2.3° E (Europe/Paris), 12 km across". The farthest 1% are not counted."""
    lat, lng = np.asarray(lat), np.asarray(lng)
    sample = _sample(len(lat), _POINTS)
    lat, lng = lat[sample], lng[sample]
    regions = _regions(lat, lng)
    shares = regions.value_counts(normalize=True)
    main = (regions == shares.index[0]).to_numpy()
    north, east = lat_lng(np.median(unit_vectors(lat[main], lng[main]), axis=0))
    away = haversine_km(north, east, lat, lng)
    near = np.argsort(away)[: len(away) - len(away) // 100]
    km = haversine_km(lat[near[-1]], lng[near[-1]], lat[near], lng[near]).max()
    centre = f"{abs(north):.1f}° {'NS'[int(north < 0)]}, {abs(east):.1f}° {'EW'[int(east < 0)]}"
    others = [region for region, share in shares.iloc[1:3].items() if share >= 0.05]
    also = f" and in {' and '.join(map(str, others))}" if others else ""
    width = f"{km:,.0f} km" if km >= 2 else f"{1000 * km:,.0f} m"
    return f"around {centre} ({shares.index[0]}){also}, {width} across"


def check_places(records: pd.DataFrame, settings: SourceSettings, name: str) -> None:
    """Refuse positions that are more likely a misreading than true, and name the likely cause."""
    sample = records.iloc[_sample(len(records), _POINTS)]
    lat, lng = sample["lat"].to_numpy(), sample["lng"].to_numpy()
    regions = _regions(lat, lng)
    cause = _not_degrees(records, regions, settings) or _swapped(lat, lng, regions, settings)
    if cause:
        raise InputError(f"The records in {name} lie {describe_place(lat, lng)}. {cause} {_INSIST}")


def check_axes(places: pd.DataFrame, settings: SourceSettings, name: str) -> None:
    """As `check_places`, for positions without times, which can only show that they are swapped."""
    sample = places.iloc[_sample(len(places), _POINTS)]
    lat, lng = sample["lat"].to_numpy(), sample["lng"].to_numpy()
    if cause := _swapped(lat, lng, _regions(lat, lng), settings):
        raise InputError(f"The places in {name} lie {describe_place(lat, lng)}. {cause} {_INSIST}")


def _sample(rows: int, most: int) -> np.ndarray:
    """Drawn, since every n-th row of a table of trips may be only their starts."""
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def _regions(lat: np.ndarray, lng: np.ndarray) -> pd.Series:
    """Each point's time zone. Those of the land reach 22 km out, so they hold harbours and most ferries."""
    import tzfpy

    zones = pd.Series([tzfpy.get_tz(x, y) or "Etc/" for y, x in zip(lat, lng, strict=True)], dtype=str)
    return zones.mask(zones.str.startswith("Etc/"), _SEA).mask(lat < -60, _ANTARCTICA)


def _swapped(lat: np.ndarray, lng: np.ndarray, regions: pd.Series, settings: SourceSettings) -> str | None:
    if np.mean(np.abs(lng) > 90) > 0.05:
        return None
    turned = _regions(np.clip(lng, -90, 90), lat)
    empty, empty_if_turned = (each.isin([_SEA, _ANTARCTICA]).mean() for each in (regions, turned))
    # A ship's track is mostly at sea, but it calls at ports.
    deserted = empty > (0.98 if settings.kind == "vehicle" else 0.5) and empty_if_turned < 0.05
    in_named_zone = (turned == settings.timezone).mean() > 0.5 and not (regions == settings.timezone).any()
    if not deserted and not in_named_zone:
        return None
    return (
        f"Are latitude and longitude swapped? The other way round, they lie in {turned.mode()[0]}. "
        "Name the right columns for lat and lng in the columns setting."
    )


def _not_degrees(records: pd.DataFrame, regions: pd.Series, settings: SourceSettings) -> str | None:
    km, hours = _moves(records)
    if not len(km):
        return None
    limit = max(settings.max_speed or np.inf, DEFAULT_MAX_SPEED)
    timed = hours > 0  # dates alone, or trips without an end time, show no speed
    too_fast = km[timed] > np.maximum(POSITION_SLACK_KM, limit * hours[timed])
    usual = np.median(km)
    if usual > _FAR_KM:
        columns = records.attrs.get("columns", {})
        called_xy = {plain(str(columns.get(axis))) for axis in ("lat", "lng")} == {"x", "y"}
        # A plan counts from its own corner, which as degrees is in the Gulf of Guinea.
        from_origin = all(records[axis].abs().min() < records[axis].std() for axis in ("lat", "lng"))
        # Aircraft and their tickets keep up such a pace; nobody does from one visit to the next.
        are_visits = settings.kind != "vehicle" and "hop" not in records
        flown = are_visits and timed.sum() >= 10 and np.median(km[timed] / hours[timed]) > _FLYING
        if called_xy or flown or (from_origin and (regions == _SEA).mean() > 0.2):
            return f"A usual move is {usual:,.0f} km long. {_METRES}"
    if too_fast.sum() >= 10 and too_fast.mean() > 0.1:
        return (
            f"{too_fast.mean():.0%} of the moves are faster than {limit:,.0f} km/h. {_METRES} "
            "Or do several people share an id?"
        )
    return None


def _moves(records: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The kilometres and hours of a sample of people's changes of position."""
    rows = _sample(len(records) - 1, _MOVES)
    here, there = records.iloc[rows], records.iloc[rows + 1]
    km = haversine_km(*(end[axis].to_numpy() for end in (here, there) for axis in ("lat", "lng")))
    hours = (microseconds(there["datetime"]) - microseconds(here["datetime"])) / 3.6e9
    moved = (here["uid"].to_numpy() == there["uid"].to_numpy()) & (km > 0)
    return km[moved], hours[moved]
