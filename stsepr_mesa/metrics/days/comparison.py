"""A run's days against a survey's: scores, their noise floors and a verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stsepr_mesa.metrics.days.diaries import KINDS, Diaries
from stsepr_mesa.metrics.days.measures import DayMeasure, day_measures
from stsepr_mesa.metrics.days.reference import FEWEST, DayReference, RealDays
from stsepr_mesa.metrics.days.shares import RealShares, row_shares
from stsepr_mesa.metrics.days.whereabouts import MOMENTS, whereabouts
from stsepr_mesa.metrics.verdict import GRADES, grade_in_words, headline
from stsepr_mesa.space.tessellation import Tessellation

FITTED = (
    "A model with this profile was fitted to these very households. So this shows how well it reproduces "
    "them, and not how well it would predict others."
)
_GROUPS = 32  # into which synthetic people are dealt, so that they can be halved without being kept
_LEFT_OUT = {
    "days at home": "The survey has only people who travelled, so synthetic days with no trip are left out.",
    "places": "The survey has no places, so distances are not compared.",
    "modes": "The survey has no modes, so they are not compared.",
    "travel times": "The survey has no travel times, so on both sides a stay is counted from the departure.",
}


class SyntheticDays:
    """A run's weekdays, or its weekends, added up some people at a time in fixed memory."""

    def __init__(self, measures: Sequence[DayMeasure]) -> None:
        self.measures, self.people, self.days, self.trips = measures, 0, 0, 0
        self.tallies = {measure.key: np.zeros((_GROUPS, np.prod(measure.shape))) for measure in measures}

    def add(self, diaries: Diaries) -> None:
        """Count the days of people who were not counted before."""
        person, people = pd.factorize(diaries.days["owner"])
        group = (self.people + person) % _GROUPS
        for measure in self.measures:
            self.tallies[measure.key] += measure.tally(diaries, group, _GROUPS).toarray()
        self.people += len(people)
        self.days += len(person)
        self.trips += int(diaries.trips.sum())

    @property
    def trips_a_day(self) -> float:
        """The mean over all days."""
        return self.trips / self.days


@dataclass(frozen=True, eq=False)
class DayFinding:
    """How one measure of one kind of day stands against the survey."""

    kind: str  # one of KINDS
    measure: DayMeasure
    grade: str  # one of GRADES
    direction: str  # how the synthetic side differs
    divergence: float  # Jensen-Shannon, in bits
    floor: float
    real: RealShares
    synthetic: np.ndarray  # each row's shares

    @classmethod
    def judged(
        cls,
        kind: str,
        measure: DayMeasure,
        real: RealShares,
        synthetic: np.ndarray,
        divergence: float,
        floor: float,
        lead: str = "",
    ) -> Self:
        """With its grade and its widest gap, which follows the words of `lead`."""
        graded, words = grade_in_words(divergence, floor, lead + _widest_gap(measure, real, synthetic))
        return cls(kind, measure, graded, words, divergence, floor, real, synthetic)

    @property
    def meaning(self) -> str:
        """What its measure counts."""
        return self.measure.meaning

    @property
    def key(self) -> str:
        """Its name in the table of scores."""
        return f"{self.kind}_{self.measure.key}"

    @property
    def title(self) -> str:
        """The measure and the kind of day, in words."""
        return f"{self.measure.title} on {self.kind}"

    def __str__(self) -> str:
        return f"{self.title}: {self.grade}; {self.direction}."


@dataclass(frozen=True, eq=False, repr=False)
class DayComparison:
    """Both sides' days, with their scores and verdict. Printing it gives the verdict.

    Attributes:
        real: By each kind of day of which both sides have enough.
        synthetic: By the same kinds.
        findings: One for each of those kinds and each measure.
        whereabouts: The real and the synthetic people on `tiles` at each of `MOMENTS`, if both are known.
    """

    real: dict[str, RealDays]
    synthetic: dict[str, SyntheticDays]
    findings: tuple[DayFinding, ...]
    notes: tuple[str, ...]
    min_people: int
    tiles: Tessellation | None = None
    whereabouts: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each finding: `measure`, `score`, `value` and `floor`; NaN where undefined."""
        rows = [(each.key, "jensen_shannon", each.divergence, each.floor) for each in self.findings]
        return pd.DataFrame(rows, columns=["measure", "score", "value", "floor"])

    @property
    def ranked(self) -> list[DayFinding]:
        """The findings from the best grade to the worst."""
        return sorted(self.findings, key=lambda finding: (GRADES.index(finding.grade), finding.divergence))

    @property
    def headline(self) -> str:
        """How many measures have each grade, as a sentence."""
        if self.findings:
            return headline(self.findings)  # type: ignore[arg-type]  # it reads only their grades
        return f"There is too little to tell: it takes a whole day of {FEWEST} people on each side."

    @property
    def verdict(self) -> str:
        """The headline, then a line for each measure."""
        return "\n".join([self.headline, *map(str, self.ranked)])

    def __repr__(self) -> str:
        made, seen = (sum(each.days for each in side.values()) for side in (self.synthetic, self.real))
        heading = [f"Comparison of {made:,} synthetic with {seen:,} real days"] if self.findings else []
        return "\n".join([*heading, self.verdict, *(f"Note: {text}" for text in self.notes)])


def _widest_gap(measure: DayMeasure, real: RealShares, synthetic: np.ndarray) -> str:
    has_row = synthetic.any(axis=1)
    if not real.weights.any():
        return "the survey has too few households to show it"
    if not real.weights[has_row].any():
        return "the synthetic days have nothing to count"
    gaps = np.abs(synthetic - real.shares) * (real.weights * has_row)[:, None]
    row, column = np.unravel_index(gaps.argmax(), gaps.shape)
    cell = measure.cell.format(row=measure.rows[row], column=measure.columns[column])
    theirs = "too few to show" if real.rare[row, column] else f"{real.shares[row, column]:.1%}"
    absent = [name for name, lost in zip(measure.rows, ~has_row & (real.weights > 0), strict=True) if lost]
    gap = f"the widest gap is for {cell} ({synthetic[row, column]:.1%} against {theirs})"
    return gap + (f"; there are none for {', '.join(absent)}" if absent else "")


def _findings(kind: str, real: RealDays, synthetic: SyntheticDays) -> Iterator[DayFinding]:
    for measure in synthetic.measures:
        shares, tallies = real.tables[measure.key], synthetic.tallies[measure.key]
        table = row_shares(tallies.sum(axis=0).reshape(measure.shape))
        divergence = shares.divergence(shares.shares, table)
        # Two halves differ by four times the variance that the whole has.
        noise = np.nan if shares.noise is None else shares.noise
        floor = (noise + shares.between_halves(tallies[: synthetic.people])) / 4
        means = f"mean {synthetic.trips_a_day:.2f} against {real.trips_a_day:.2f}; "
        lead = means if measure.key == "trips" else ""
        yield DayFinding.judged(kind, measure, shares, table, divergence, floor, lead)


def _notes(reference: DayReference, compared: Iterable[str]) -> Iterator[str]:
    yield FITTED
    for kind in KINDS:
        if kind in reference.lacks:
            yield f"The survey has no {kind}, so they are not compared."
        elif kind not in reference.kinds:
            yield f"For {kind} there is too little to tell: the survey has too few households."
        elif kind not in compared:
            yield (
                f"For {kind} there is too little to tell: fewer than {FEWEST} synthetic people have a whole "
                "one, from 04:00 to 04:00."
            )
    yield from (text for part, text in _LEFT_OUT.items() if part in reference.lacks)


def compare_days(
    reference: DayReference,
    parts: Iterable[pd.DataFrame] | pd.DataFrame,
    tiles: Tessellation | None = None,
    notes: Sequence[str] = (),
) -> DayComparison:
    """Score a run's whole days, from 04:00 to 04:00 on the wall clock, against a survey's.

    Args:
        reference: The survey's days.
        parts: Tables like `model.stays()`, in order of person and time. A person's stays are all in one.
        tiles: Those that the reference was made with, perhaps with more at the end, for the map.
        notes: What else the reader should know of the run.
    """
    lacks, real_maps = reference.lacks, reference.whereabouts
    made = {kind: SyntheticDays(day_measures(real.chains, lacks)) for kind, real in reference.kinds.items()}
    mapped, tiles = next(iter(made), None), None if real_maps is None else tiles
    maps = np.zeros((len(MOMENTS), 0 if tiles is None else len(tiles)))
    for stays in [parts] if isinstance(parts, pd.DataFrame) else parts:
        diaries = Diaries.of_stays(stays)
        for kind, totals in made.items():
            totals.add(some := diaries.of_kind(kind, lacks))
            if tiles is not None and kind == mapped:
                maps += whereabouts(some, tiles)
    made = {kind: totals for kind, totals in made.items() if totals.people >= FEWEST}
    real = {kind: reference.kinds[kind] for kind in made}
    both = None
    if tiles is not None and real_maps is not None and mapped in made:
        both = np.pad(real_maps, ((0, 0), (0, len(tiles) - real_maps.shape[1]))), maps
    return DayComparison(
        real,
        made,
        tuple(finding for kind in made for finding in _findings(kind, real[kind], made[kind])),
        tuple(dict.fromkeys([*_notes(reference, made), *notes])),
        reference.min_people,
        tiles,
        both,
    )
