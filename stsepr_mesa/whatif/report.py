"""A study in words, and as one self-contained page."""

from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.interventions.dates import dates, written
from stsepr_mesa.metrics.registry import EFFECTS
from stsepr_mesa.report.figures import data_uri
from stsepr_mesa.report.pages import render_page
from stsepr_mesa.whatif.figures import daily_chart, visit_map
from stsepr_mesa.whatif.findings import CONFIDENCE, Findings
from stsepr_mesa.whatif.plan import PERIODS

_WORTH_NAMING = 0.05  # of the largest change, or of the activity's own usual time
_ROUNDING = 1e-9  # sums of equal hours in another order differ by less than this share


def _number(value: float, sign: str = "") -> str:
    """Three significant digits, and no exponent."""
    decimals = int(np.clip(2 - np.floor(np.log10(abs(value))), 0, 6)) if value else 0
    return f"{value:{sign if value else ''}z,.{decimals}f}".replace("-", "−")


def _change(row: Any) -> dict[str, Any]:
    same = max(abs(row.low), abs(row.high)) <= _ROUNDING * row.baseline
    share = 100 * row.difference / row.baseline if row.baseline else None
    return {
        "baseline": _number(row.baseline),
        "what_if": _number(row.what_if),
        "difference": _number(row.difference, "+"),
        "interval": f"{_number(row.low, '+')} to {_number(row.high, '+')}",
        "percent": "" if share is None else f"{share:+.{1 if abs(share) >= 0.1 else 2}f}%".replace("-", "−"),
        "verdict": "same" if same else "more" if row.low > 0 else "less" if row.high < 0 else "unclear",
    }


def _changes(study: Findings) -> dict[str, dict[str, dict[str, Any]]]:
    return {
        str(period): {str(row.measure): _change(row) for row in rows.itertuples()}
        for period, rows in study.differences.groupby("period", sort=False)
    }


def headline(study: Findings) -> str:
    """One sentence: the measures that change clearly during the interventions, or that none does."""
    if not study.touched:
        return (
            f"The interventions touched nobody: in all {len(study.seeds)} pairs of runs, people do just what "
            "they do in the baseline. Check their hours, dates and areas against when and where people go."
        )
    clear = [
        f"{EFFECTS[key].title.lower()} {change['percent'] or change['difference']}"
        for key, change in _changes(study)["during"].items()
        if change["verdict"] in ("more", "less")
    ]
    if not clear:
        return f"With {len(study.seeds)} seeds, no measure changes clearly during the interventions."
    return f"During the interventions: {', '.join(clear)}."


def instead(study: Findings) -> str:
    """One sentence: which activities lose time during the interventions, and which gain it."""
    rows = study.activities.set_index("activity")
    clear = rows.loc[[_change(row)["verdict"] in ("more", "less") for row in rows.itertuples()], "difference"]
    if not (clear < 0).any():
        return "No activity clearly loses time."

    def listed(hours: pd.Series) -> str:
        least = _WORTH_NAMING * rows.loc[hours.index, "baseline"].clip(upper=clear.abs().max())
        hours = hours[hours > least].sort_values(ascending=False)
        return (
            ", ".join(f"{name} {_number(60 * value)}" for name, value in hours.items()) or "nothing clearly"
        )

    return f"Minutes a person a day taken from: {listed(-clear)}. They go to: {listed(clear)}."


def _with_bars(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By the first column."""
    reach = table["difference"].abs().max() if len(table) else 0
    return {
        row[0]: _change(row) | {"bar": 50 * abs(row.difference) / (reach or 1), "up": row.difference > 0}
        for row in table.itertuples(index=False)
    }


def render_study(study: Findings, name: str) -> str:
    """One self-contained page: the plan, the differences, the map and the daily charts."""
    changes, edges = _changes(study), [written(edge) for edge in study.edges]
    measures = {key: EFFECTS[key] for key in changes["during"]}
    return render_page(
        "whatif.html",
        title=name,
        headline=headline(study),
        plan=[(each.describe(), dates(each)) for each in study.scenario.interventions],
        changes=changes,
        spans={period: f"{edges[place]} until {edges[place + 1]}" for place, period in enumerate(PERIODS)},
        measures=measures,
        map=data_uri(visit_map(study)),
        rings=_with_bars(study.rings),
        instead=instead(study),
        activities=_with_bars(study.activities),
        contacts=_with_bars(study.contacts),
        affected=int(study.visits["affected"].sum()),
        charts={key: data_uri(daily_chart(study, key)) for key in measures},
        facts=study.facts | {"Tiles": study.tiles.describe()},
        seeds=len(study.seeds),
        confidence=f"{CONFIDENCE:.0%}",
        notes=study.notes,
    )
