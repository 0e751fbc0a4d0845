"""Real against synthetic for each measure, part of the way through a run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stsepr_mesa.metrics.comparison import compare_summaries
from stsepr_mesa.metrics.summary import summarise
from stsepr_mesa.model import MobilityModel


def measurement(model: MobilityModel) -> Callable[[], dict[str, Any] | None]:
    """Copy the moves so far, and return the slow rest of `model.compare()`, safe to run while it steps."""
    reference, until = model.inputs.profile.reference, model.now
    if reference is None:
        return lambda: None
    table, friendships = model.collector.moves(numbered=True), model.friendships
    outages = reference.outages_for(*model.clock.dates(model.simulation.now))

    def measure() -> dict[str, Any]:
        synthetic = summarise(table, model.tiles, friendships, outages)
        comparison = compare_summaries(reference.on_more_tiles(len(model.tiles)), synthetic, model.tiles)
        return {
            "until": f"{until.day} {until:%B, %H:%M}",
            "headline": comparison.headline,
            "notes": list(comparison.notes),
            "measures": {
                finding.measure.key: {
                    "title": finding.measure.title,
                    "meaning": finding.measure.meaning,
                    "unit": finding.measure.unit,
                    "labels": list(finding.measure.labels),
                    "grade": finding.grade,
                    "direction": finding.direction,
                    "real": _shares(comparison.real.histograms[finding.measure.key]),
                    "synthetic": _shares(synthetic.histograms[finding.measure.key]),
                }
                for finding in comparison.findings
            },
        }

    return measure


def _shares(counts: np.ndarray) -> list[float]:
    return (counts / (counts.sum() or 1)).round(5).tolist()
