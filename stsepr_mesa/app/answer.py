"""What a what-if changed, by the measures of `stsepr whatif`, for the one seed that was watched."""

from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.interventions.dates import written
from stsepr_mesa.metrics.registry import EFFECTS
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.whatif.measures import RINGS, PeriodsAndAreas, rings


def is_what_if(models: tuple[MobilityModel, ...]) -> bool:
    """Whether they are a baseline, and then the same scenario with interventions."""
    first, last = models[0].scenario, models[-1].scenario
    return (
        bool(last.interventions) and not first.interventions and first.to_json() == last.baseline().to_json()
    )


def answer(baseline: MobilityModel, what_if: MobilityModel) -> dict[str, Any]:
    """Of two finished runs, for the time in which the interventions were in force."""
    frame = PeriodsAndAreas(what_if)
    before, after = tallies = frame.tally(baseline), frame.tally(what_if)
    visits = [np.rint(tally.visits * (frame.edges[2] - frame.edges[1]) / DAY) for tally in tallies]
    tables, headline = [], "The interventions touched nobody. Check their dates and areas."
    if frame.affected.any():
        ring = rings(frame.tiles, frame.affected)
        by_ring = [pd.Series(np.bincount(ring, side, len(RINGS)), RINGS) for side in visits]
        tables.append(_table("Where the visits went", "by distance from the area", *by_ring))
    if before.lives != after.lives:
        headline = _headline(visits[1] - visits[0], frame.affected)
    during = [tally.periods.loc["during"].dropna() for tally in tallies]
    tables.append(_table("What people did", "hours a person a day", before.activities, after.activities))
    others = _table("Other measures", "", *during)
    others["rows"] = [[EFFECTS[key].title, *values, EFFECTS[key].per] for key, *values in others["rows"]]
    tables.append(others | {"note": "Contact time counts an hour with three others as three hours."})
    begins, ends = map(written, what_if.clock.timestamps(frame.edges[1:3]))
    return {
        "headline": headline,
        "period": f"From {begins} until {ends}",
        "tables": tables,
        "change": (visits[1] - visits[0]).astype("<f8").tobytes(),
    }


def _headline(change: np.ndarray, affected: np.ndarray) -> str:
    inside, outside = change[affected].sum(), change[~affected].sum()
    overall = f"In all, people made {_more(inside + outside)} visits away from home."
    if not affected.any():
        return overall
    if inside >= 0:
        return f"The area had {_more(inside)} visits, and the rest of the map {_more(outside)}. {overall}"
    displaced = f"{-inside:,.0f} visits were displaced from the area."
    if 0 < outside < -inside:
        return f"{displaced} {outside:,.0f} went elsewhere, and {-inside - outside:,.0f} were not made."
    return f"{displaced} The rest of the map had {_more(outside)}."


def _more(count: float) -> str:
    return f"{abs(count):,.0f} {'fewer' if count < 0 else 'more'}" if count else "no more"


def _table(title: str, unit: str, baseline: pd.Series, what_if: pd.Series) -> dict[str, Any]:
    """Rows of a label and the two runs' values, without those that are 0 in both."""
    both = pd.concat([baseline, what_if], axis=1).dropna()
    return {"title": title, "unit": unit, "rows": both[both.any(axis=1)].reset_index().to_numpy().tolist()}
