"""A release's own account of itself, as a page and as JSON. Both are made of noisy and public facts alone."""

import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from stsepr_mesa.data.stays import table_parts
from stsepr_mesa.publish.fit.measured import Estimate
from stsepr_mesa.publish.guarantee import Guarantee
from stsepr_mesa.publish.public import Public
from stsepr_mesa.publish.queries import Answer
from stsepr_mesa.report.figures import MUTED, REAL, SYNTHETIC, add_legend, chart, data_uri, label_axes
from stsepr_mesa.report.maps import heat_maps
from stsepr_mesa.report.pages import render_page
from stsepr_mesa.space.tessellation import Tessellation

PRIVACY, FORMAT, VERSION = "privacy.json", "stsepr-privacy", 1
_UNSEEN = 1e-4  # a bin with a smaller share is left out of a chart
_LABEL_CHARACTERS = 66  # what fits along a chart's axis


def write_privacy(
    folder: Path, guarantee: Guarantee, unit: str, answers: Sequence[Answer], facts: Mapping[str, str]
) -> None:
    """With every noisy statistic, so that a reader has all that the fit had."""
    statistics = [
        {
            "name": answer.query.name,
            "share": answer.query.share,
            "rho": answer.rho,
            "bound": answer.query.bound,
            "deviation": answer.deviation,
            "values": answer.values.round(2).tolist(),
        }
        for answer in answers
    ]
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "epsilon": guarantee.epsilon,
        "delta": guarantee.delta,
        "unit": unit,
        "rho": sum(answer.rho for answer in answers),
        "mechanism": f"Discrete Gaussian noise, composed under zero-concentrated differential privacy by "
        f"OpenDP {version('opendp')}. A bound is the greatest Euclidean length of one {unit}'s table.",
        "promised": guarantee.promises(unit),
        "not_promised": guarantee.limits(unit),
        "facts": dict(facts),
        "statistics": statistics,
    }
    (folder / PRIVACY).write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _noise_grade(answer: Answer) -> tuple[str, str]:
    """A badge's colour and word, from the cells' root mean square with the noise's own taken out."""
    signal = np.sqrt(max(np.mean((answer.values / answer.deviation) ** 2) - 1, 0))
    return (
        ("within noise", "small") if signal > 5 else ("close", "moderate") if signal > 1 else ("far", "large")
    )


def _chart(estimate: Estimate) -> Figure:
    answer, used = estimate.answer, estimate.prior > 0
    shown = np.flatnonzero((estimate.prior + estimate.table).sum(axis=0) > _UNSEEN * estimate.table.sum())
    noisy, prior, table = ((each * used).sum(axis=0)[shown] for each in (answer.values, *estimate[1:]))
    total, place, bins = table.sum(), np.arange(len(shown)), answer.query.bins
    spread = 2 * answer.deviation * np.sqrt(used.sum(axis=0)[shown]) / total
    figure, axes = chart()
    axes.errorbar(place, noisy / total, spread, fmt="o", ms=3, lw=0.8, color=REAL, label="noisy statistic")
    axes.plot(place, prior / total, "--", color=MUTED, lw=1, label="prior")
    axes.plot(place, table / total, color=SYNTHETIC, lw=1.8, label="estimate")
    labels = np.array(bins.labels)[shown]
    every = -(-len(labels) * (max(map(len, labels)) + 1) // _LABEL_CHARACTERS)
    axes.set_xticks(place[::every], labels[::every])
    axes.set_xlim(-0.5, len(place) - 0.5)
    axes.set_ylim(bottom=min(axes.get_ylim()[0], 0))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    label_axes(axes, bins.title, "share")
    add_legend(axes)
    return figure


def _maps(folder: Path, tiles: Tessellation) -> Figure:
    counts = np.zeros((2, len(tiles)))
    for stays in table_parts(folder):
        tile = tiles.locate(stays["lat"].to_numpy(), stays["lng"].to_numpy())
        np.add.at(counts, (1 * (stays["purpose"] != "home").to_numpy()[tile >= 0], tile[tile >= 0]), 1)
    return heat_maps(tiles, {"Stays at home": counts[0], "Other stays": counts[1]}, "stays on a tile")[0]


def write_page(
    folder: Path,
    guarantee: Guarantee,
    unit: str,
    public: Public,
    people: int,
    answers: Sequence[Answer],
    estimates: Sequence[Estimate],
    facts: Mapping[str, str],
) -> None:
    """`report.html`, in a folder that has the release's stays."""
    page = render_page(
        "release.html",
        title="Synthetic mobility with a privacy guarantee",
        guarantee=guarantee,
        unit=unit,
        people=people,
        facts=facts,
        maps=data_uri(_maps(folder, public.tiles)),
        regions=max(answer.values.size for answer in answers if not answer.query.bins.labels),
        has_weights=public.weights is not None,
        answers=answers,
        noise_grade=_noise_grade,
        charts={each.answer.query.name: data_uri(_chart(each)) for each in estimates},
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
