"""The report on whole days: one self-contained page, and the scores as CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from stsepr_mesa.data.output import write_csv
from stsepr_mesa.metrics import verdict
from stsepr_mesa.metrics.days.comparison import DayComparison, DayFinding
from stsepr_mesa.metrics.exposure import Exposure
from stsepr_mesa.metrics.noise import HALVINGS
from stsepr_mesa.report.day_charts import by_purpose_chart, day_chart, day_maps, shares_chart
from stsepr_mesa.report.figures import data_uri
from stsepr_mesa.report.pages import render_page

_CHAINS_SHOWN = 10
_CHARTS = {"activities": day_chart, "trips": shares_chart, "purposes": shares_chart}


def commonest_chains(finding: DayFinding) -> list[tuple[str, float, float]]:
    """Each in words, with its share of the real and of the synthetic days. The last row is all the rest."""
    *names, rest = finding.measure.columns
    shares = np.array([finding.real.shares[0], finding.synthetic[0]]).T
    shown = np.argsort(-shares[:-1].max(axis=1), kind="stable")[:_CHAINS_SHOWN]
    rows = [(names[chain], *shares[chain]) for chain in np.sort(shown)]
    return [*rows, (rest, *np.delete(shares, shown, axis=0).sum(axis=0))]


def finding_chart(finding: DayFinding) -> Figure | None:
    """Real against synthetic. Chains have none, since they are shown as a table."""
    key = finding.measure.key
    return None if key == "chains" else _CHARTS.get(key, by_purpose_chart)(finding)


def _maps(comparison: DayComparison) -> dict[str, str] | None:
    if comparison.tiles is None or comparison.whereabouts is None:
        return None
    figure, tiles = day_maps(comparison.tiles, *comparison.whereabouts)
    return {"image": data_uri(figure), "tiles": tiles.describe()}


def render_days_report(
    comparison: DayComparison,
    *,
    title: str,
    facts: Mapping[str, str] = {},
    notes: Sequence[str] = (),
    exposure: Sequence[Exposure] = (),
) -> str:
    """The report as HTML. `facts` describe the run, and `notes` are shown after the comparison's own."""
    measures: dict[str, list[DayFinding]] = {}
    charts, chains = {}, {}
    for finding in comparison.findings:
        measures.setdefault(finding.measure.key, []).append(finding)
        if figure := finding_chart(finding):
            charts[finding.key] = data_uri(figure)
        else:
            chains[finding.key] = commonest_chains(finding)
    return render_page(
        "days.html",
        title=title,
        comparison=comparison,
        facts=facts,
        notes=list(dict.fromkeys([*comparison.notes, *notes])),
        measures=measures,
        charts=charts,
        chains=chains,
        exposure=exposure,
        maps=_maps(comparison),
        halvings=HALVINGS,
        noise_factor=verdict.NOISE_FACTOR,
        close_bits=verdict.CLOSE_BITS,
    )


def write_days_report(
    comparison: DayComparison,
    folder: Path,
    *,
    title: str,
    facts: Mapping[str, str] = {},
    notes: Sequence[str] = (),
    exposure: Sequence[Exposure] = (),
) -> None:
    """Write `report.html` and `scores.csv` into a folder that exists."""
    page = render_days_report(comparison, title=title, facts=facts, notes=notes, exposure=exposure)
    Path(folder, "report.html").write_text(page, encoding="utf-8")
    write_csv(comparison.scores, Path(folder, "scores.csv"))
