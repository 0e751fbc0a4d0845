"""A comparison in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stsepr_mesa.metrics.kinds import BLIND_BITS, CLOSE_BITS, NOISE_FACTOR, Distribution, Zoned
from stsepr_mesa.metrics.noise import MIN_PEOPLE
from stsepr_mesa.metrics.summary import Summary

GRADES = ("within noise", "close", "far", "too little to tell", "not measured")
WITHIN_NOISE, CLOSE, FAR, TOO_LITTLE, NOT_MEASURED = GRADES
_CROWDS = 2  # the most times as many people that a `crowded` measure is graded on
_ALIKE = 1.25  # a ratio nearer to 1 than this is not what sets two histograms apart


@dataclass(frozen=True)
class Finding:
    """How one measure of the synthetic side stands against the real one."""

    measure: Distribution
    grade: str  # one of GRADES
    direction: str  # how the synthetic side differs, or why that cannot be told
    divergence: float  # Jensen-Shannon, in bits
    floor: float

    def __str__(self) -> str:
        return f"{self.measure.title}: {self.grade}; {self.direction}."


def grade(
    divergence: float, floor: float, close_bits: float = CLOSE_BITS, noise_factor: float = NOISE_FACTOR
) -> str:
    """One of `GRADES`, for a Jensen-Shannon divergence and its noise floor, given enough data."""
    if np.isnan(divergence):
        return NOT_MEASURED
    if divergence <= noise_factor * floor:
        return WITHIN_NOISE
    return CLOSE if divergence <= close_bits else FAR


def grade_in_words(
    divergence: float,
    floor: float,
    words: str,
    close_bits: float = CLOSE_BITS,
    blind_bits: float = BLIND_BITS,
    noise_factor: float = NOISE_FACTOR,
) -> tuple[str, str]:
    """The grade and the `words` on it. If noise may reach `blind_bits`, only a larger score is graded."""
    blind = noise_factor * floor > blind_bits
    if blind and divergence <= max(noise_factor, NOISE_FACTOR) * floor:  # sparse bins are noisier
        return TOO_LITTLE, f"noise could hide a large difference; {words}"
    return grade(divergence, floor, close_bits, noise_factor), words


def _shortage(measure: Distribution, real: Summary, synthetic: Summary) -> str:
    """What the sides lack for any grade on this measure."""
    for name, side in ("real", real), ("synthetic", synthetic):
        if side.people < MIN_PEOPLE:
            return f"it takes {MIN_PEOPLE} {name} people with records, and there are {side.people}"
    counts = real.histograms[measure.key]
    if isinstance(measure, Zoned) and counts[-1] > counts.sum() / 2:  # any two pooled bins agree
        return "most of the real records are where too few people went to be shown"
    half = real.covered_days / 2
    needed = max(half if measure.cumulative else min(half, measure.shortest_run), measure.fewest_days - 0.5)
    for name, side in ("real", real), ("synthetic", synthetic):
        if side.covered_days < needed:
            days = np.ceil(needed) if needed > 1 else round(needed, 2)
            covered = min(round(side.covered_days, 1), max(round(days - 0.1, 2), 0))  # never as many
            return f"it takes {days:g} days, and the {name} records cover {covered:g}"
    return ""


def judge(
    measure: Distribution, real: Summary, synthetic: Summary, divergence: float, floor: float
) -> Finding:
    """Grade a measure, unless the people or days are too few for the grade to mean anything."""
    if shortage := _shortage(measure, real, synthetic):
        return Finding(measure, TOO_LITTLE, shortage, divergence, floor)
    if measure.crowded and not 1 / _CROWDS <= synthetic.people / real.people <= _CROWDS:
        words = f"it grows with the people, who are {synthetic.people:,} against {real.people:,}"
        return Finding(measure, NOT_MEASURED, words, divergence, floor)
    counts, words = real.histograms[measure.key], direction(measure, real, synthetic)
    limits = measure.close_bits(counts), measure.blind_bits(counts), measure.noise_factor
    return Finding(measure, *grade_in_words(divergence, floor, words, *limits), divergence, floor)


def figure_of(value: float, unit: str = "") -> str:
    """A number to two digits or a whole one, with its unit if that is a symbol."""
    number = f"{value:,.0f}" if value >= 10 else f"{round(value, 4):.2g}"
    return f"{number} {unit}" if unit in ("km", "h", "bits") else number


def _figure(measure: Distribution, value: float) -> str:
    if measure.typical == "first bin":
        return f"{value:.0%}"
    return measure.labels[int(value)] if measure.typical == "fullest bin" else figure_of(value, measure.unit)


def _widest_gap(measure: Distribution, real: Summary, synthetic: Summary) -> str:
    p, q = (side.histograms[measure.key] / side.histograms[measure.key].sum() for side in (real, synthetic))
    if np.allclose(p, q):
        return "every bin has the same share"
    worst = max(range(measure.bins)[measure.drawn], key=np.abs(p - q).__getitem__)
    if not isinstance(measure, Zoned) or real.zones is None:
        place = "at " + measure.bin_name.format(label=measure.labels[worst], unit=measure.unit)
    else:
        place = measure.cell_name(worst, real.zones) if worst < measure.cells else "where few real people go"
    return f"the widest gap is {place} ({q[worst]:.1%} against {p[worst]:.1%})"


def direction(measure: Distribution, real: Summary, synthetic: Summary) -> str:
    """How the synthetic side differs. Its figure comes first, then the real one."""
    key = measure.key
    missing = [name for name, side in (("real", real), ("synthetic", synthetic)) if key not in side.typical]
    if missing:
        return f"the {' and '.join(missing)} data have no {measure.lacking or measure.counted}"
    if contrast := measure.contrast(real.histograms[key], synthetic.histograms[key]):
        whole = measure.drawn == Distribution.drawn
        return f"{contrast}; {_widest_gap(measure, real, synthetic)}" if whole else contrast
    ours, theirs = synthetic.typical[key], real.typical[key]
    name = {"first bin": "mean", "fullest bin": "peak"}.get(measure.typical, measure.typical)
    figures = f"{name} {_figure(measure, ours)} against {_figure(measure, theirs)}"
    if measure.ratio and min(ours, theirs) > 1e-6 and not 1 / _ALIKE < ours / theirs < _ALIKE:
        ratio = ours / theirs
        times = f"{ratio:.2g}" if ratio < 1 else f"{ratio:,.{1 if ratio < 10 else 0}f}"
        return f"{measure.ratio.format(f'{times} times')} ({figures})"
    return f"{figures}; {_widest_gap(measure, real, synthetic)}"


def listed(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def headline(findings: Sequence[Finding]) -> str:
    """A sentence that counts the measures with each grade."""
    grades = [finding.grade for finding in findings]
    if set(grades) == {TOO_LITTLE}:
        return f"There is {TOO_LITTLE}: {findings[0].direction}."
    parts = [
        f"{count} {('has', 'have')[count > 1] if name == TOO_LITTLE else ('is', 'are')[count > 1]} {name}"
        for name in GRADES
        if (count := grades.count(name))
    ]
    return f"Of {len(grades)} measures, {listed(parts)}."
