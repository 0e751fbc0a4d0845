"""A comparison in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stsepr_mesa.metrics.kinds import Distribution
from stsepr_mesa.metrics.summary import Summary

WITHIN_NOISE, CLOSE, FAR, NOT_MEASURED = GRADES = ("within noise", "close", "far", "not measured")
NOISE_FACTOR = 3  # times the floor, which is a mean that chance often exceeds
CLOSE_BITS = 0.02  # two bell curves a third of a standard deviation apart
_ALIKE = 1.25  # a ratio nearer to 1 than this is not what sets two histograms apart


@dataclass(frozen=True)
class Finding:
    """How one measure of the synthetic side stands against the real one."""

    measure: Distribution
    grade: str  # one of GRADES
    direction: str  # how the synthetic side differs
    divergence: float  # Jensen-Shannon, in bits
    floor: float


def grade(divergence: float, floor: float) -> str:
    """One of `GRADES`, for a Jensen-Shannon divergence and its noise floor."""
    if np.isnan(divergence):
        return NOT_MEASURED
    if divergence <= NOISE_FACTOR * floor:
        return WITHIN_NOISE
    return CLOSE if divergence <= CLOSE_BITS else FAR


def _figure(measure: Distribution, value: float) -> str:
    if measure.typical == "first bin":
        return f"{value:.0%}"
    if measure.typical == "fullest bin":
        return measure.labels[int(value)]
    number = f"{value:,.0f}" if value >= 10 else f"{round(value, 4):.2g}"
    return f"{number} {measure.unit}" if measure.unit in ("km", "h", "bits") else number


def _widest_gap(measure: Distribution, real: np.ndarray, synthetic: np.ndarray) -> str:
    p, q = real / real.sum(), synthetic / synthetic.sum()
    if np.allclose(p, q):
        return "every bin has the same share"
    worst = int(np.abs(p - q).argmax())
    place = measure.bin_name.format(label=measure.labels[worst], unit=measure.unit)
    return f"the widest gap is at {place} ({q[worst]:.1%} against {p[worst]:.1%})"


def direction(measure: Distribution, real: Summary, synthetic: Summary) -> str:
    """How the synthetic side differs. Its figure comes first, then the real one."""
    key = measure.key
    missing = [name for name, side in (("real", real), ("synthetic", synthetic)) if key not in side.typical]
    if missing:
        return f"the {' and '.join(missing)} data have no {measure.lacking or measure.counted}"
    ours, theirs = synthetic.typical[key], real.typical[key]
    name = {"first bin": "mean", "fullest bin": "peak"}.get(measure.typical, measure.typical)
    figures = f"{name} {_figure(measure, ours)} against {_figure(measure, theirs)}"
    if measure.ratio and min(ours, theirs) > 1e-6 and not 1 / _ALIKE < ours / theirs < _ALIKE:
        ratio = ours / theirs
        times = f"{ratio:.2g}" if ratio < 1 else f"{ratio:,.{1 if ratio < 10 else 0}f}"
        return f"{measure.ratio.format(f'{times} times')} ({figures})"
    return f"{figures}; {_widest_gap(measure, real.histograms[key], synthetic.histograms[key])}"


def headline(findings: Sequence[Finding]) -> str:
    """A sentence that counts the measures with each grade."""
    grades = [finding.grade for finding in findings]
    parts = [
        f"{count} {'is' if count == 1 else 'are'} {name}" for name in GRADES if (count := grades.count(name))
    ]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Of {len(grades)} measures, {listed}."
