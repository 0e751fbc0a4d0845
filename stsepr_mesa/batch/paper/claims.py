"""The claims of the paper's section 4, each tested on our runs. A score is the mean KL unless named."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from stsepr_mesa.batch.paper.experiment import FINEST, Estimate, Experiment
from stsepr_mesa.metrics import verdict
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.summary import RANDOM_PAIRS_KEY

HOLDS, UNDECIDED, FAILS = _FROM_BEST = ("holds", "too close to call", "does not hold")
STANDARD_ERRORS = 2  # between two means, for their order to count
ALIKE = 2  # the paper's "similar" is read as within this factor

GEOSIM, DISTANCE, GRAVITY, STS_EPR = MODELS = ("geosim", "geosim-d", "geosim-gravity", "sts-epr")
NOTHING, DIARY, TILES, FULL = "nothing", "diary only", "tessellation only", "full knowledge"
_JUMPS, _RADII, _RANKS = "jump_length", "radius_of_gyration", "location_frequency"
_VISITS, _HOURS, _FRIENDS = "visits_per_location", "activity_per_hour", "mobility_similarity"
_ENTROPY, _MAPPED = "uncorrelated_entropy", "waiting_time_mapped"
_TABLE_13 = (_JUMPS, _RADII, _RANKS, _VISITS, _MAPPED, _HOURS, _ENTROPY, _FRIENDS)
_COARSEST = 2000


class Claim(NamedTuple):
    """A statement of the paper, whether it holds in our runs, and the figures that decide it."""

    claim: str
    verdict: str
    evidence: str


def ordered(*tiers: Mapping[str, Estimate]) -> tuple[str, str]:
    """Whether every score of a tier is below every score of the next."""
    gaps = [
        (high.mean - low.mean, STANDARD_ERRORS * math.hypot(low.error, high.error))
        for lower, higher in pairwise(tiers)
        for low in lower.values()
        for high in higher.values()
    ]
    found = HOLDS if all(gap > noise for gap, noise in gaps) else UNDECIDED
    figures = {name: each.mean for tier in tiers for name, each in tier.items()}
    return FAILS if any(gap < -noise for gap, noise in gaps) else found, _listed(figures)


def _listed(figures: Mapping[str, float], form: str = ".3g", unit: str = "") -> str:
    return ", ".join(f"{name} {value:{form}}{unit}" for name, value in figures.items())


def _whether(true: bool, evidence: str) -> tuple[str, str]:
    return HOLDS if true else FAILS, evidence


def _all(findings: Mapping[str, tuple[str, str]]) -> tuple[str, str]:
    worst = max((found for found, _ in findings.values()), key=_FROM_BEST.index)
    return worst, "; ".join(f"{name}: {evidence}" for name, (_, evidence) in findings.items())


def _ranked(
    runs: Experiment, measure: str, *tiers: Sequence[str], size: int = FINEST, score: str = "kl"
) -> tuple[str, str]:
    return ordered(*({name: runs.score(name, measure, size, score) for name in tier} for tier in tiers))


def _typical(runs: Experiment, measure: str, *subjects: str, size: int = FINEST) -> dict[str, float]:
    synthetic = {name: runs.sides(name, size)[1].typical[measure] for name in subjects}
    return {"real": runs.sides(subjects[0], size)[0].typical[measure], **synthetic}


def _by_size(runs: Experiment, measure: str, better: int, worse: int, *models: str) -> tuple[str, str]:
    def tier(model: str, size: int) -> dict[str, Estimate]:
        return {f"{size} m": runs.score(model, measure, size)}

    return _all({model: ordered(tier(model, better), tier(model, worse)) for model in models})


def _small_radii(runs: Experiment) -> tuple[str, str]:
    bins = int(MEASURES[_RADII].bin_of(1.0))  # those wholly under 1 km
    sides = {"real": runs.sides(STS_EPR)[0]} | {model: runs.sides(model)[1] for model in MODELS}
    shares = {
        name: s.histograms[_RADII][:bins].sum() / s.histograms[_RADII].sum() for name, s in sides.items()
    }
    return _whether(all(shares[model] * ALIKE < shares["real"] for model in MODELS), _listed(shares, ".1%"))


def _daily_rhythm(runs: Experiment) -> tuple[str, str]:
    scores = {model: runs.score(model, _HOURS, score="jensen_shannon") for model in MODELS}
    grades = {model: verdict.grade(each.mean, each.floor) for model, each in scores.items()}
    rhythmic = [model for model in MODELS if grades[model] != verdict.FAR]
    return _whether(rhythmic == [STS_EPR], ", ".join(f"{model} {grades[model]}" for model in MODELS))


def new_york_claims(runs: Experiment) -> Iterator[Claim]:
    """How the four models rank on each measure, and how the tile size matters."""
    rivals = MODELS[:3]
    yield Claim(
        "Jump length: both models with the gravity law beat both without",
        *_ranked(runs, _JUMPS, MODELS[2:], MODELS[:2]),
    )
    for measure in _JUMPS, _RADII:
        title = MEASURES[measure].title
        yield Claim(
            f"{title}: gravity beats distance, which beats plain GeoSim",
            *_ranked(runs, measure, [GRAVITY], [DISTANCE], [GEOSIM]),
        )
        yield Claim(
            f"{title}: fine tiles are better", *_by_size(runs, measure, FINEST, _COARSEST, *MODELS[2:])
        )
    yield Claim("Radius of gyration: STS-EPR is best", *_ranked(runs, _RADII, [STS_EPR], rivals))
    yield Claim("Radius of gyration: every model has too few people under 1 km", *_small_radii(runs))
    yield Claim(
        "Location frequency: STS-EPR is best by Hellinger distance",
        *_ranked(runs, _RANKS, [STS_EPR], rivals, score="hellinger"),
    )
    divergences = {model: runs.score(model, _RANKS).mean for model in MODELS}
    yield Claim(
        "Location frequency: KL is under 0.01 for every model",
        *_whether(max(divergences.values()) < 0.01, _listed(divergences)),
    )
    top = _typical(runs, _RANKS, STS_EPR)
    yield Claim(
        "Location frequency: STS-EPR visits the favourite place too seldom",
        *_whether(top[STS_EPR] < top["real"], _listed(top, ".1%")),
    )
    yield Claim(
        "Visits per location: STS-EPR is best, then GeoSim-gravity",
        *_ranked(runs, _VISITS, [STS_EPR], [GRAVITY], MODELS[:2], size=1000),
    )
    yield Claim(
        "Visits per location: STS-EPR is better on larger tiles",
        *_by_size(runs, _VISITS, 1000, FINEST, STS_EPR),
    )
    waits = ("waiting_time", "waiting_time_cut", _MAPPED)
    yield Claim(
        "Waiting time: STS-EPR is best, whether short waits are kept, cut or mapped",
        *_all(
            {
                name: _ranked(runs, measure, [STS_EPR], [GEOSIM])  # the other two have GeoSim's waits
                for name, measure in zip(("kept", "cut", "mapped"), waits, strict=True)
            }
        ),
    )
    yield Claim("Activity per hour: only STS-EPR has the daily rhythm", *_daily_rhythm(runs))
    yield Claim("Entropy: STS-EPR is best", *_ranked(runs, _ENTROPY, [STS_EPR], rivals, size=_COARSEST))
    bits = _typical(runs, _ENTROPY, *MODELS, size=_COARSEST)
    yield Claim(
        "Entropy: synthetic people are more predictable than real ones",
        *_whether(all(bits[model] < bits["real"] for model in MODELS), _listed(bits, unit=" bits")),
    )
    friends, strangers = (_typical(runs, key, *MODELS) for key in (_FRIENDS, RANDOM_PAIRS_KEY))
    ratios = {name: friends[name] / strangers[name] for name in friends}
    yield Claim(
        "Mobility similarity: friends are more alike than random pairs",
        *_whether(min(ratios.values()) > 1, _listed(ratios, ".1f", "×")),
    )
    yield Claim(
        "Mobility similarity: STS-EPR is best and GeoSim-gravity worst",
        *_ranked(runs, _FRIENDS, [STS_EPR], MODELS[:2], [GRAVITY]),
    )
    yield Claim(
        "Mobility similarity: with the gravity law, fine tiles are better",
        *_by_size(runs, _FRIENDS, FINEST, _COARSEST, *MODELS[2:]),
    )
    records = _typical(runs, "records_per_person", STS_EPR, GEOSIM)
    yield Claim(
        "Records per person: STS-EPR makes about as many as real people",
        *_whether(1 / ALIKE <= records[STS_EPR] / records["real"] <= ALIKE, _listed(records)),
    )
    wins = sum(_ranked(runs, measure, [STS_EPR], rivals)[0] == HOLDS for measure in _TABLE_13)
    yield Claim(
        "STS-EPR fits best in general",
        *_whether(wins > len(_TABLE_13) / 2, f"best on {wins} of {len(_TABLE_13)} measures"),
    )


def _ratios(runs: Experiment, above: str, below: str) -> dict[str, float]:
    return {
        MEASURES[measure].title.lower(): runs.score(above, measure).mean / runs.score(below, measure).mean
        for measure in _TABLE_13
    }


def london_claims(runs: Experiment) -> Iterator[Claim]:
    """What STS-EPR gains from knowing a city's own diary and tessellation."""

    def helps(measures: Sequence[str], *pairs: tuple[str, str]) -> tuple[str, str]:
        def on(measure: str) -> tuple[str, str]:
            found = [_ranked(runs, measure, [better], [worse]) for better, worse in pairs]
            return max((each for each, _ in found), key=_FROM_BEST.index), ", ".join(e for _, e in found)

        return _all({MEASURES[measure].title.lower(): on(measure) for measure in measures})

    cities = _ratios(runs, FULL, "New York")
    alike = sum(ratio <= ALIKE for ratio in cities.values())
    yield Claim(
        "London: with full knowledge, most scores are like New York's",
        *_whether(alike > len(cities) / 2, f"KL over New York's: {_listed(cities, '.1f', '×')}"),
    )
    yield Claim(
        "London: its own diary improves time", *helps([_HOURS, _MAPPED], (DIARY, NOTHING), (FULL, TILES))
    )
    yield Claim(
        "London: its own tessellation improves space",
        *helps([_JUMPS, _RADII], (TILES, NOTHING), (FULL, DIARY)),
    )
    losses = _ratios(runs, NOTHING, FULL)
    yield Claim(
        "London: knowing nothing loses little realism",
        *_whether(max(losses.values()) <= ALIKE, f"KL over full knowledge's: {_listed(losses, '.1f', '×')}"),
    )
    entropy = {case: runs.score(case, _ENTROPY).mean for case in (NOTHING, DIARY, TILES, FULL)}
    yield Claim(
        "London: entropy is much the same whatever is known",
        *_whether(max(entropy.values()) <= ALIKE * min(entropy.values()), _listed(entropy)),
    )
    friends = _typical(runs, _FRIENDS, NOTHING, DIARY, FULL)
    yield Claim(
        "London: without its tessellation, friends are too little alike",
        *_whether(max(friends[NOTHING], friends[DIARY]) < friends["real"], _listed(friends)),
    )
