"""Reading zones with their residents, jobs, ages and venues, and saying what was understood."""

from collections.abc import Mapping, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.layers import column_called, read_counts, read_features, ungrouped
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.values import as_numbers
from stsepr_mesa.sources.account import say_account
from stsepr_mesa.sources.census_columns import NO_END, Band, band_of, in_sequence, purpose_of, total_columns
from stsepr_mesa.sources.geography import check_axes, describe_place
from stsepr_mesa.space.census import TOTALS, VENUES, Census
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.plane import local_crs

_DISAGREEING = 0.05  # the share of residents by which two totals may differ, as rounding and noise make them
_OVERLAP = 0.1  # of the smaller zone; less comes of simplified outlines
_FEW = 0.01  # of all residents; a fault that touches fewer gets a note, and stops no run
_USUAL_END = 90  # the age up to which a band with no end is taken to be as full as others
_LISTED = 8  # columns


def read_census(settings: Any, needs_residents: bool) -> Census:
    """The `zones` of a scenario, with whatever counts they have."""
    chosen: Mapping[str, Sequence[str]] = settings.zone_columns
    named = {role: names[0] for role, names in chosen.items() if role in ("zone", "lat", "lng") and names}
    table, layer = read_features(settings.zones, named, settings.encoding, "zones")
    ids = table.find("zone") or table.find("place")
    columns, bands = _columns(table, chosen, {ids, table.find("lat"), table.find("lng")})
    wanted = dict.fromkeys(
        [*(name for names in columns.values() for name in names), *(b.column for b in bands)]
    )
    cells = pd.DataFrame({name: read_counts(table, name, layer.index) for name in wanted}, layer.index)
    _check_placed(table, cells[columns.get("population", [])])
    zones, cells = _one_row_each(table, layer, ids, cells)
    if "places" not in settings.trust:
        check_axes(pd.DataFrame({"lat": zones.lat, "lng": zones.lng}), settings, table.name)
    counts = {kind: cells[names].sum(axis=1).to_numpy() for kind, names in columns.items()}
    if "population" not in counts and _is_whole(bands) and not bands[0].is_share:
        counts["population"] = cells[[band.column for band in bands]].sum(axis=1).to_numpy()
    _check_residents(table, counts, needs_residents)
    for kind in [kind for kind, values in counts.items() if not values.any()]:
        note(f"{table.name}: {columns.pop(kind)[0]!r} is 0 in every zone, so it is not used.")
        del counts[kind]
    first_ages = ages = None
    if "population" in counts:
        _check_overlaps(table.name, zones, counts["population"])
        _check_households(table.name, zones, counts)
        if bands:
            first_ages, ages = _ages(table.name, zones, cells, bands, counts["population"])
    census = Census(zones, counts, first_ages, ages)
    table.report()
    if counts:
        _give_account(table, census, columns, {ids, *wanted})
    return census


def _columns(
    table: Table, chosen: Mapping[str, Sequence[str]], taken: set[str | None]
) -> tuple[dict[str, list[str]], list[Band]]:
    """The columns that are added up for each count, and those of ages."""
    stated = {
        kind: [column_called(table, name) for name in names]
        for kind, names in chosen.items()
        if kind in (*TOTALS, *VENUES, "ages")
    }
    taken = taken.union(*stated.values())
    free = [name for name in dict.fromkeys(table.frame.columns) if name not in taken]
    columns = {}
    for kind in TOTALS:
        found = columns[kind] = stated[kind] if kind in stated else total_columns(free, kind)
        if len(found) > 1 and kind not in stated:
            raise InputError(
                f"{table.name}: {found[0]!r} and {found[1]!r} may both count {kind}. Name one, as in "
                f'zone_columns = {{{kind} = "{found[0]}"}}.'
            )
    for kind in VENUES:
        found = [name for name in free if purpose_of(name) == kind and _has_numbers(table, name)]
        columns[kind] = stated.get(kind, found)
    bands = {name: band_of(name, "ages" in stated) for name in stated.get("ages", free)}
    if "ages" in stated and (unclear := [name for name, band in bands.items() if band is None]):
        raise InputError(f"{table.name}: {unclear[0]!r} names no ages. Call it age_0_17 or age_65_plus, say.")
    ages = in_sequence([band for band in bands.values() if band], table.name)
    return {kind: names for kind, names in columns.items() if names}, ages


def _has_numbers(table: Table, column: str) -> bool:
    """A column called `school` or `park` may as well hold a name."""
    return bool(as_numbers(table.frame[column_called(table, column)]).notna().any())


def _check_placed(table: Table, placed: pd.DataFrame) -> None:
    """Residents must not be lost with a row that has no position. A row of totals has none of its own."""
    total, rows = placed.to_numpy().sum(), table.frame.drop(placed.index)
    lost = pd.Series(0.0, rows.index)
    for name in placed if len(rows) else ():
        lost += as_numbers(ungrouped(table, table.frame[name]))[rows.index].fillna(0)
    lost = lost[(lost - total).abs() > _FEW * total]
    if lost.sum() > _FEW * total:
        raise table.error(
            lost.idxmax(),
            f"the zone has {lost.max():,.0f} residents, but no position or shape that can be read.",
        )


def _one_row_each(
    table: Table, layer: gpd.GeoDataFrame, column: str | None, cells: pd.DataFrame
) -> tuple[Places, pd.DataFrame]:
    """The parts of a zone may have a row each, if they repeat its counts."""
    if column is None:
        note(
            f"{table.name} has no column 'zone', so the zones are numbered. zone_columns can name their ids."
        )
    ids = pd.Series(np.arange(len(layer)), layer.index).astype(str) if column is None else table.ids(column)
    layer = layer.assign(zone=ids)
    if (nameless := (layer["zone"] == "") & cells.any(axis=1)).any():
        raise table.error(nameless.idxmax(), f"the zone has counts, but no id in {column!r}.")
    layer = table.leave_out(layer, layer["zone"] == "", "with a missing id")
    if layer.empty:
        raise table.nothing_left("zones")
    cells = cells.loc[layer.index]
    again = layer["zone"].duplicated()
    if (differs := again & ~cells.assign(**{"": layer["zone"]}).duplicated()).any():
        row = differs.idxmax()
        raise table.error(
            row, f"the zone {layer['zone'][row]!r} already has other counts. Give each one row."
        )
    shapes = layer.dissolve("zone", sort=False) if again.any() else layer.set_index("zone")
    if (
        len(set(shapely.get_dimensions(shapes.geometry.array))) > 1
        or shapes.geom_type.str.contains("Line").any()
    ):
        raise InputError(f"The zones of {table.name} must be all polygons or all points.")
    return Places(shapes.geometry, shapes.index.rename(None)), cells[~again]


def _check_residents(table: Table, counts: dict[str, np.ndarray], needed: bool) -> None:
    if "population" in counts and not counts["population"].any():
        raise InputError(f"{table.name} has no residents: the population is 0 or empty in every zone.")
    if "population" not in counts and needed:
        raise InputError(
            f"{table.name} has no column 'population'. {table.describe_columns()} Name the one that counts "
            'residents, as in zone_columns = {population = "its name"}.'
        )


def _check_overlaps(source: str, zones: Places, population: np.ndarray) -> None:
    """A file with both districts and their tracts would count everyone twice."""
    if zones.are_points:
        return
    shapes = zones.geometry().to_crs(local_crs(zones.lat, zones.lng)).make_valid().to_numpy()
    area, (one, other) = shapely.area(shapes), shapely.STRtree(shapes).query(shapes)
    small, large = (
        each[(area[one] < area[other]) | ((area[one] == area[other]) & (one < other))]
        for each in (one, other)
    )
    # Most neighbours only touch, and their boxes show that they cannot share enough.
    boxes = shapely.envelope(shapes)
    close = shapely.area(shapely.intersection(boxes[small], boxes[large])) > _OVERLAP * area[small]
    small, large = small[close], large[close]
    share = shapely.area(shapely.intersection(shapes[small], shapes[large])) / area[small]
    if not (overlapping := share > _OVERLAP).any():
        return
    involved, worst = np.union1d(small[overlapping], large[overlapping]), share.argmax()
    problem = (
        f"{source}: {len(involved):,} zones overlap. {share[worst]:.0%} of {zones.ids[small[worst]]!r} lies "
        f"in {zones.ids[large[worst]]!r}"
    )
    if population[np.unique(small[overlapping])].sum() > _FEW * population.sum():
        raise InputError(
            f"{problem}, so residents may be counted twice. Keep one level of zones, side by side."
        )
    note(f"{problem}. Each keeps its own counts.")


def _check_households(source: str, zones: Places, counts: dict[str, np.ndarray]) -> None:
    excess = np.maximum(counts.get("households", 0) - counts["population"], 0)
    if excess.sum() > _DISAGREEING / 10 * counts["population"].sum():
        worst = excess.argmax()
        raise InputError(
            f"{source}: {np.count_nonzero(excess):,} zones have more households than residents. "
            f"{zones.ids[worst]!r} has {counts['households'][worst]:,.0f}, for "
            f"{counts['population'][worst]:,.0f} residents."
        )


def _is_whole(bands: list[Band]) -> bool:
    """Whether they leave no age out, but for the very oldest."""
    stops = {0, *(band.stop for band in bands)}
    return all(band.first in stops for band in bands) and max(stops) >= _USUAL_END


def _ages(
    source: str, zones: Places, cells: pd.DataFrame, bands: list[Band], population: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each band's first age, and its residents by zone. Ages that no column counts have the rest."""
    edges = np.unique([0, *(band.first for band in bands), *(band.stop for band in bands)])
    first_ages = edges[:-1] if edges[-1] == NO_END or _is_whole(bands) else edges
    ages = np.zeros((len(zones), len(first_ages)))
    for band in bands:
        ages[:, np.searchsorted(first_ages, band.first)] += cells[band.column].to_numpy()
    counted = ages.sum(axis=1)
    usual = np.median(counted[population > 0])
    are_shares = bands[0].is_share or (
        _is_whole(bands)
        and any(np.median(abs(counted[population > 0] / whole - 1)) < 0.02 for whole in (1, 100))
    )
    if are_shares:
        ages *= population[:, None] / (100 if usual > 1.5 else 1)
    rest = population - ages.sum(axis=1)
    years = np.diff(first_ages, append=max(_USUAL_END, first_ages[-1] + 1)).astype(float)
    years[np.isin(first_ages, [band.first for band in bands])] = 0
    wrong = np.maximum(-rest, 0) if years.any() else np.abs(rest)
    if wrong.sum() > _DISAGREEING * population.sum():
        worst, names = wrong.argmax(), f"{bands[0].column!r} to {bands[-1].column!r}"
        raise InputError(
            f"{source}: the ages ({names}) disagree with the population by "
            f"{wrong.sum() / population.sum():.0%}. "
            f"In {zones.ids[worst]!r} they add up to {ages[worst].sum():,.0f} of {population[worst]:,.0f} "
            "residents. Correct them, or leave them out with zone_columns = {ages = []}."
        )
    return first_ages, ages + np.maximum(rest, 0)[:, None] * years / max(years.sum(), 1)


def describe_zones(census: Census) -> str:
    """Their number, and what they count."""
    return f"{len(census.zones):,} zones" + (f" with {_describe_counts(census)}" if census.counts else "")


def _describe_counts(census: Census) -> str:
    """Such as "8,000 residents, 3,100 households, 4 bands of age, 120 venues"."""
    words = {"population": "residents"}
    parts = [
        f"{census.counts[kind].sum():,.0f} {words.get(kind, kind.replace('_', ' '))}"
        for kind in TOTALS
        if kind in census.counts
    ]
    parts += [] if census.first_ages is None else [f"{len(census.first_ages)} bands of age"]
    venues = sum(census.counts[kind].sum() for kind in VENUES if kind in census.counts)
    return ", ".join(parts + [f"{venues:,.0f} venues"] * bool(venues))


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(repr(name[:40]) for name in names[:_LISTED]) + more


def _give_account(table: Table, census: Census, columns: dict[str, list[str]], used: set[str | None]) -> None:
    zones, used = census.zones, used | {table.find(name) for name in ("lat", "lng", "geometry")}
    lines = {
        "Zones": f"{zones.describe()}, {describe_place(zones.lat, zones.lng)}",
        "Counts": _describe_counts(census),
        "Columns": ", ".join(f"{kind} = {_listed(columns[kind])}" for kind in TOTALS if kind in columns),
        "Ages": "" if census.first_ages is None else f"from {', '.join(map(str, census.first_ages))}",
        "Venues": ("\n" + 11 * " ").join(
            f"{kind} = {_listed(columns[kind])}" for kind in VENUES if kind in columns
        ),
        "Unused": _listed([name for name in table.frame.columns if name and name not in used]),
    }
    say_account(f"Read {table.name} as a census.", lines)
