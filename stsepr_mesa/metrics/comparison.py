"""Synthetic trajectories against real ones: scores, their noise floors and a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stsepr_mesa.core.memory import require_memory
from stsepr_mesa.core.messages import InputError, collect_notes, note
from stsepr_mesa.data.files import expanded, stated_rows
from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.outages import OutageRule
from stsepr_mesa.data.records import read_records
from stsepr_mesa.data.tables import Source
from stsepr_mesa.metrics.alignment import borrowed_friends, on_one_tiling, on_real_clock
from stsepr_mesa.metrics.heat import VisitMap
from stsepr_mesa.metrics.kinds import Social, Zoned
from stsepr_mesa.metrics.noise import MIN_PEOPLE, floor_at_size
from stsepr_mesa.metrics.outages import NO_OUTAGES
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.scores import score_all
from stsepr_mesa.metrics.summary import Reference, Summary, reference, summarise
from stsepr_mesa.metrics.tracks import is_placement
from stsepr_mesa.metrics.verdict import GRADES, Finding, headline, judge, listed
from stsepr_mesa.sources.reading import read_source
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.space import pooling
from stsepr_mesa.space.hexagons import HexTiles
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation

_MUCH = 1.25  # sides whose people or days differ by more than this factor get a note
_BYTES_A_ROW = 240  # at the peak of reading and measuring a table
FITTED = "Against the very people that the model was fitted to"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Both sides' histograms, with their scores and verdict. Printing it gives the verdict."""

    real: Summary
    synthetic: Summary
    tiles: Tessellation
    scores: pd.DataFrame  # measure, score, value, floor; NaN where undefined
    findings: tuple[Finding, ...]  # one a measure, in the registry's order
    notes: tuple[str, ...]
    map: VisitMap
    basis: str = ""  # who the real people are to the model, if that is known; it opens the headline
    unscored: tuple[str, ...] = ()  # titles of the measures that the stored real side lacks

    @property
    def counted(self) -> list[Finding]:
        """The findings that make the verdict, in which a measure's variants do not count again."""
        return [finding for finding in self.findings if not finding.measure.variant]

    @property
    def ranked(self) -> list[Finding]:
        """The counted findings from the best grade to the worst."""
        return sorted(self.counted, key=lambda finding: (GRADES.index(finding.grade), finding.divergence))

    @property
    def headline(self) -> str:
        """Against whom, and how many measures have each grade."""
        text = headline(self.counted)
        text = f"{self.basis}, {text[0].lower()}{text[1:]}" if self.basis else text
        return f"{text} The profile is too old to score {len(self.unscored)} more." if self.unscored else text

    @property
    def verdict(self) -> str:
        """The headline, then a line for each measure."""
        return "\n".join([self.headline, *map(str, self.ranked)])

    def __repr__(self) -> str:
        sides = f"{self.synthetic.people:,} synthetic with {self.real.people:,} real people"
        notes = [f"Note: {text}" for text in self.notes]
        return "\n".join([f"Comparison of {sides} on {self.tiles.describe()}", self.verdict, *notes])


def _days(days: float) -> str:
    return f"{round(days, 1):,g}"


def _size_notes(real: Summary, synthetic: Summary) -> Iterator[str]:
    def differ(a: float, b: float) -> bool:
        return 0 < min(a, b) * _MUCH < max(a, b)

    if real.outages.spans:
        left_out = synthetic.outages.days
        yield (
            f"Collection seems to have failed for {_days(real.outages.days)} days "
            f"({real.outages.describe()}). The real records are compared over their "
            f"{_days(real.observed_days)} observed days only"
            + (f", so {_days(left_out)} synthetic days are left out too." if left_out else ".")
        )
    if differ(real.people, synthetic.people):
        yield (
            f"There are {synthetic.people:,} synthetic and {real.people:,} real people with records. Visits "
            "per location grows with the number of people, so even a perfect model would differ on it."
        )
    if differ(real.observed_days, synthetic.observed_days):
        kind = "observed" if real.outages.spans else "calendar"
        yield (
            f"The synthetic records span {_days(synthetic.observed_days)} and the real ones "
            f"{_days(real.observed_days)} {kind} days. "
            "Records per person, visits per location, location frequency, entropy, radius of gyration, "
            "mobility similarity and the longest waits all depend on the length of the period."
        )
    if real.people < MIN_PEOPLE:
        yield f"There is no noise floor: it takes {MIN_PEOPLE} real people, and there are {real.people}."


def _unscored(real: Summary) -> tuple[str, ...]:
    """Without friendships, the measures of friends are not missed."""
    alone = "mobility_similarity" not in real.histograms
    return tuple(
        measure.title
        for key, measure in MEASURES.items()
        if key not in real.histograms
        and not (alone and (key == "mobility_similarity" or isinstance(measure, Social)))
    )


def _on_real_cells(real: Summary, synthetic: Summary) -> Summary:
    """With the cells pooled that the real side does not show."""
    pooled = {
        key: measure.pooled(synthetic.histograms[key], real.histograms[key] > 0)
        for key, measure in MEASURES.items()
        if isinstance(measure, Zoned) and key in real.histograms and key in synthetic.histograms
    }
    return replace(synthetic, histograms=synthetic.histograms | pooled)


def compare_summaries(
    reference: Reference,
    synthetic: Summary,
    tiles: Tessellation,
    notes: Sequence[str] = (),
    basis: str = "",
    fitted_people: float = np.inf,
) -> Comparison:
    """Score two sides that were summarised on `tiles`. A measure that a side lacks is left out.

    If the model was fitted to `fitted_people` others, their chance quirks count as noise too.
    """
    real = reference.summary
    seen_for = min(synthetic.observed_days / real.observed_days, 1) if real.observed_days else 1
    if not len(real.tile_visits) == len(synthetic.tile_visits) == len(tiles):
        raise ValueError("Both sides must be summarised on the tiles that are given.")
    synthetic, rows, findings = _on_real_cells(real, synthetic), [], []
    for key, measure in MEASURES.items():
        if key not in real.histograms or key not in synthetic.histograms:
            continue
        values = score_all(measure, real.histograms[key], synthetic.histograms[key])
        halves = reference.floor.get(key, {})
        # A shorter run has fewer records of each person, and so is as noisy as fewer people would be.
        people = synthetic.people * (1 if measure.cumulative else seen_for)
        independent = people / (1 + people / fitted_people)
        floors = {
            score: floor_at_size(halves.get(score, np.nan), key, score, real.people, independent)
            for score in values
        }
        rows += [(key, score, values[score], floors[score]) for score in values]
        judged = values["jensen_shannon"], floors["jensen_shannon"]
        findings.append(judge(measure, real, synthetic, *judged))
    scores = pd.DataFrame(rows, columns=["measure", "score", "value", "floor"])
    if unscored := _unscored(real):
        names = listed([title.lower() for title in unscored])
        notes = [
            *notes,
            f"The profile was fitted without these measures: {names}. Fit it again to score them.",
        ]
    all_notes = tuple(dict.fromkeys([*notes, *_size_notes(real, synthetic)]))
    return Comparison(
        real,
        synthetic,
        tiles,
        scores,
        tuple(findings),
        all_notes,
        VisitMap(tiles, real.tile_visits, synthetic.tile_visits),
        basis,
        unscored,
    )


def compare(
    real: Source,
    synthetic: Source,
    friends: Source | None = None,
    *,
    synthetic_friends: Source | None = None,
    tiles: Tessellation | None = None,
    tile_size: float = 250,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    recorded_in: str | None = None,
    trust: Sequence[str] = (),
    outages: OutageRule = "days",
    min_people: int = pooling.MIN_PEOPLE,
) -> Comparison:
    """Compare two trajectory tables, each a path or a DataFrame.

    Both are measured on `tiles`, or else on squares of `tile_size` metres. `synthetic_friends` defaults to
    `friends`. `columns` names the real table's columns; the other settings apply to both. The days on
    which the real collection failed are left out of both, unless `outages` is "none". The real records
    are screened as a run's are, and their `map` shows no place with fewer than `min_people`.
    """
    rows = sum(stated_rows(expanded(side)) for side in (real, synthetic) if isinstance(side, str | Path))
    require_memory(
        {"the tables": rows * _BYTES_A_ROW},
        f"The tables have {rows:,} rows",
        "Compare fewer people. A run's own report needs no whole table, and so serves for a run of any size",
    )
    with collect_notes() as notes:
        reading = {
            "timezone": timezone,
            "day_first": day_first,
            "encoding": encoding,
            "columns": columns or {},
        }
        real = read_source(
            real, SourceSettings.model_validate(reading | {"recorded_in": recorded_in, "trust": trust})
        )[0]
        synthetic = on_real_clock(
            real, read_records(synthetic, timezone=timezone, day_first=day_first, encoding=encoding)
        )
        graph = None if friends is None else read_friends(friends, encoding)
        synthetic_graph = None if synthetic_friends is None else read_friends(synthetic_friends, encoding)
        if graph is not None and synthetic_graph is None:
            synthetic_graph = borrowed_friends(graph, real, synthetic)
        elif graph is None and synthetic_graph is not None:
            note(
                "Mobility similarity and company are left out: the real people's friendships were not given."
            )
        real, synthetic = (side[~is_placement(side)] for side in (real, synthetic))
        if real.empty:
            raise InputError("The real records are all placements (action 'start'), which no measure counts.")
        real, synthetic, tiles = on_one_tiling(real, synthetic, tiles, tile_size)
    target, times = reference(real, tiles, graph, outages, min_people), synthetic["datetime"]
    left_out = target.outages_for(times.min().date(), times.max().date()) if len(times) else NO_OUTAGES
    made = summarise(synthetic, tiles, synthetic_graph, left_out, target.summary.zones)
    result = compare_summaries(target, made, tiles, notes)
    public = not isinstance(tiles, SquareTiles | HexTiles)  # a grid was extended to the real records
    return replace(
        result, map=VisitMap.pooling(real, result.synthetic.tile_visits, tiles, public, min_people)
    )
