"""The comparison report: one self-contained page, and the scores as CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stsepr_mesa.data.output import write_csv
from stsepr_mesa.metrics.comparison import Comparison
from stsepr_mesa.metrics.exposure import Exposure
from stsepr_mesa.metrics.kinds import CLOSE_BITS, NOISE_FACTOR
from stsepr_mesa.metrics.noise import HALVINGS
from stsepr_mesa.metrics.scores import SCORES
from stsepr_mesa.metrics.summary import RANDOM_PAIRS_KEY
from stsepr_mesa.report.charts import actions_chart, at_home_chart, average_day, histogram_chart
from stsepr_mesa.report.figures import data_uri
from stsepr_mesa.report.maps import heat_maps
from stsepr_mesa.report.pages import render_page

if TYPE_CHECKING:  # it imports the whole simulation, which `stsepr compare` does not need
    from stsepr_mesa.report.held_out import HeldOut


def _day(series: pd.DataFrame | None) -> dict[str, object] | None:
    if series is None or series.empty:
        return None
    day = average_day(series)
    totals = {name: int(series[name].sum()) for name in ("moves", "corrections", "postponements")}
    return {"actions": data_uri(actions_chart(day)), "at_home": data_uri(at_home_chart(day)), **totals}


def render_report(
    comparison: Comparison,
    *,
    title: str,
    facts: Mapping[str, str] = {},
    series: pd.DataFrame | None = None,
    held_out: "HeldOut | None" = None,
    exposure: Sequence[Exposure] = (),
) -> str:
    """The report as HTML. `facts` describe the run; `series` is the model's per-tick table."""
    real, synthetic = comparison.real, comparison.synthetic
    shown = comparison.map
    maps, outside = heat_maps(shown.tiles, {"Real": shown.real, "Synthetic": shown.synthetic})
    measures = [finding.measure for finding in comparison.counted]
    strangers = [side.typical.get(RANDOM_PAIRS_KEY) for side in (synthetic, real)]
    return render_page(
        "comparison.html",
        title=title,
        comparison=comparison,
        facts=facts,
        maps=data_uri(maps),
        outside=outside,
        charts={measure.key: data_uri(histogram_chart(measure, real, synthetic)) for measure in measures},
        random_pairs=[] if None in strangers else [f"{mean:.2g}" for mean in strangers],
        day=_day(series),
        held_out=held_out,
        exposure=exposure,
        score_kinds=SCORES,
        scores={(row.measure, row.score): row for row in comparison.scores.itertuples()},
        halvings=HALVINGS,
        noise_factor=NOISE_FACTOR,
        close_bits=CLOSE_BITS,
    )


def write_report(
    comparison: Comparison,
    folder: Path,
    *,
    title: str,
    facts: Mapping[str, str] = {},
    series: pd.DataFrame | None = None,
    held_out: "HeldOut | None" = None,
    exposure: Sequence[Exposure] = (),
) -> None:
    """Write `report.html` and `scores.csv` into a folder that exists."""
    page = render_report(
        comparison, title=title, facts=facts, series=series, held_out=held_out, exposure=exposure
    )
    Path(folder, "report.html").write_text(page, encoding="utf-8")
    write_csv(comparison.scores, Path(folder, "scores.csv"))
