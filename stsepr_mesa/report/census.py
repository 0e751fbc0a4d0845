"""The report on a population made from a census: its totals, its map, its ages and its commutes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from stsepr_mesa.data.output import write_csv
from stsepr_mesa.metrics.census import by_zone, commuters, describe_totals, totals, years_of
from stsepr_mesa.report.figures import REAL, SYNTHETIC, add_legend, chart, data_uri, label_axes
from stsepr_mesa.report.maps import heat_maps
from stsepr_mesa.report.pages import render_page
from stsepr_mesa.space.census import Census
from stsepr_mesa.space.plane import square_metres
from stsepr_mesa.space.tessellation import Tessellation

_KM = np.array([0, 1, 2, 5, 10, 20, 50])  # where each class of commutes begins
_OLDEST = 100
_STUDY = "#4f9d8b"


def _maps(people: pd.DataFrame, census: Census, tiles: Tessellation) -> Figure:
    """On the zones or, if those are points, on the tiles."""
    workers, scale = commuters(people), (census.population or len(people)) / len(people)
    shown: Tessellation = census.zones
    homes, work = by_zone(people["home_zone"]), by_zone(workers["work_zone"])
    if census.zones.are_points:
        shown, ends = tiles, (people["home"], workers["work"])
        homes, work = (np.bincount(tiles.ids.get_indexer(end), minlength=len(tiles)) for end in ends)
    km2 = square_metres(shown.geometry()) / 1e6
    km2, unit = (km2, "people per km²") if km2.all() else (np.ones(len(shown)), "people")
    sides = {"Where people live": homes * scale / km2, "Where they work": work * scale / km2}
    return heat_maps(shown, sides, unit)[0]


def _ages(people: pd.DataFrame, census: Census) -> Figure | None:
    years = years_of(people).dropna().clip(0, _OLDEST - 1)
    if years.empty:
        return None
    figure, axes = chart()
    if census.ages is not None and census.first_ages is not None:
        edges = np.append(census.first_ages, max(_OLDEST, census.first_ages[-1] + 1))
        shares = census.ages.sum(axis=0) / census.ages.sum() / np.diff(edges)
        axes.stairs(shares, edges, fill=True, color=REAL, alpha=0.3, label="census")
    shares, edges = np.histogram(years, np.arange(0, _OLDEST + 1, 5), density=True)
    axes.stairs(shares, edges, color=SYNTHETIC, lw=1.8, label="synthetic")
    axes.yaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 5, 10]), major_formatter=PercentFormatter(1, 1))
    label_axes(axes, "age", "share of people for each year")
    add_legend(axes)
    return figure


def _commutes(people: pd.DataFrame, tiles: Tessellation) -> tuple[Figure, list[str]]:
    """Their lengths, and a sentence each on workers and on students."""
    (figure, axes), sentences, at = chart(), [], np.arange(len(_KM))
    for name, colour, shift in (("workers", SYNTHETIC, -0.19), ("students", _STUDY, 0.19)):
        if len(some := commuters(people, studying=name == "students")):
            km = tiles.distance_km(*(tiles.ids.get_indexer(some[end]) for end in ("home", "work")))
            shares = np.bincount(np.digitize(km, _KM) - 1, minlength=len(_KM)) / len(km)
            axes.bar(at + shift, shares, 0.38, color=colour, label=name)
            sentences.append(
                f"{len(some) / len(people):.0%} of people are {name}. Their median commute is "
                f"{np.median(km):.1f} km, and {(some['home_zone'] == some['work_zone']).mean():.0%} stay in "
                "their own zone."
            )
    axes.set_xticks(at, [*map("{}–{}".format, _KM, _KM[1:]), f"{_KM[-1]}+"])
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    label_axes(axes, "km from home, in a straight line", "share")
    if sentences:
        add_legend(axes)
    return figure, sentences


def write_census_report(
    people: pd.DataFrame,
    census: Census,
    tiles: Tessellation,
    folder: Path,
    *,
    title: str,
    facts: Mapping[str, str] = {},
    notes: Sequence[str] = (),
) -> None:
    """Write `report.html` and `scores.csv` into a folder, for a table like `model.population()`."""
    matched, ages, (lengths, sentences) = (
        totals(people, census),
        _ages(people, census),
        _commutes(people, tiles),
    )
    page = render_page(
        "census.html",
        title=title,
        headline=describe_totals(people, census),
        totals=matched,
        scale=(census.population or len(people)) / len(people),
        facts=facts,
        notes=list(dict.fromkeys(notes)),
        maps=data_uri(_maps(people, census, tiles)),
        ages=ages and data_uri(ages),
        has_bands=census.ages is not None,
        lengths=data_uri(lengths),
        sentences=sentences,
    )
    Path(folder, "report.html").write_text(page, encoding="utf-8")
    rows = [(each.name.lower().replace(" ", "_"), "misplaced", each.misplaced, np.nan) for each in matched]
    write_csv(pd.DataFrame(rows, columns=["measure", "score", "value", "floor"]), Path(folder, "scores.csv"))
