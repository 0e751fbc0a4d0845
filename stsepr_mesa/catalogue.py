"""The named models. Each is a row of parameters over the one set of rules."""

from dataclasses import dataclass
from typing import Any

DEFAULT_MODEL = "sts-epr-plus"


@dataclass(frozen=True)
class NamedModel:
    summary: str
    citation: str
    settings: dict[str, Any]  # where it differs from the defaults of `Parameters`
    tunable: tuple[str, ...]  # the parameters worth showing to its users

    @property
    def replays_history(self) -> bool:
        """Whether, given records, its people repeat the history of the real people with their ids."""
        return self.settings.get("destination") in ("universal", "buscope")


_STS_EPR = "Cornacchia, Rossetti & Pappalardo (2020), Modeling Human Mobility considering Spatial, Temporal and Social Dimensions"  # noqa: E501
_EXPLORING = ("rho", "gamma", "rsl", "distance_exponent")
_SOCIAL = ("alpha", "similarity_lifetime", "social_fallback", "by_degree", "speed", "n_max")
_WAITING = ("beta", "tau", "min_wait")

_GEOSIM = {"scheduler": "waiting-time", "exclude": "nothing"}
_D_EPR = {"scheduler": "waiting-time", "exclude": "current", "alpha": 0.0, "min_wait": 1 / 3}
# Tiles at distance r grow in number as r, so d^−2.55 gives Song's jump density r^−1.55.
_EPR = {**_D_EPR, "exploration": "distance", "distance_exponent": 2.55, "rsl": False}
_HOPPING = {"scheduler": "waiting-time", "exclude": "current", "alpha": 0.0}
_WALK = {**_HOPPING, "destination": "distance", "exploration": "distance", "rsl": False}
_WHERE = {**_HOPPING, "destination": "where", "scheduler": "calls", "exclude": "nothing"}
_ISAACMAN = "Isaacman et al. (2012), Human Mobility Modeling at Metropolitan Scales, MobiSys"

MECHANISMS = (
    "varied_activity",
    "varied_exploration",
    "varied_range",
    "bursts",
    "weekends",
    "repeats",
    "distance_in_returns",
    "wait_limits_distance",
    "night_homes",
    "smoothing",
)

CATALOGUE = {
    "sts-epr-plus": NamedModel(
        "STS-EPR with people who differ, bursty time and every law fitted to the records.",
        "This project's extension of STS-EPR",
        {
            "scheduler": "bursty",
            "exploration": "fitted",
            "exclude": "home",
            "rho": None,
            "gamma": None,
            "alpha": None,
            "loyalty": None,
        },
        ("rho", "gamma", "alpha", "loyalty", *MECHANISMS, "by_degree", "speed"),
    ),
    "sts-epr": NamedModel(
        "People explore, return and follow friends, on a diary, over a weighted map.",
        _STS_EPR,
        {},
        (*_EXPLORING, *_SOCIAL, "wrap"),
    ),
    "geosim": NamedModel(
        "Explore, return and follow friends after random waits; distance plays no part.",
        "Toole, Herrera-Yaqüe, Schneider & González (2015), J. R. Soc. Interface 12:20141128",
        {**_GEOSIM, "exploration": "distance", "distance_exponent": 0.0, "rsl": False},
        (*_EXPLORING, *_SOCIAL, *_WAITING),
    ),
    "geosim-d": NamedModel(
        "GeoSim, with new places drawn by 1 / distance.",
        _STS_EPR,
        {**_GEOSIM, "exploration": "distance", "distance_exponent": 1.0},
        (*_EXPLORING, *_SOCIAL, *_WAITING),
    ),
    "geosim-gravity": NamedModel(
        "GeoSim, with new places drawn by relevance / distance².",
        _STS_EPR,
        _GEOSIM,
        (*_EXPLORING, *_SOCIAL, *_WAITING),
    ),
    "epr": NamedModel(
        "Explore a near place or return to a frequent one, after random waits.",
        "Song, Koren, Wang & Barabási (2010), Nature Physics 6:818–823",
        _EPR,
        (*_EXPLORING, *_WAITING),
    ),
    "d-epr": NamedModel(
        "EPR, with new places drawn by relevance / distance².",
        "Pappalardo et al. (2015), Nature Communications 6:8166",
        _D_EPR,
        (*_EXPLORING, *_WAITING),
    ),
    "recency-epr": NamedModel(
        "EPR, with most returns going to recent places.",
        "Barbosa, de Lima-Neto, Evsukoff & Menezes (2015), EPJ Data Science 4:21",
        {**_EPR, "frequency_share": 0.1},
        (*_EXPLORING, *_WAITING, "frequency_share", "recency_exponent"),
    ),
    "memory-epr": NamedModel(
        "EPR, with old visits forgotten.",
        "Alessandretti, Sapiezynski, Sekara, Lehmann & Baronchelli (2018), Nature Human Behaviour 2:485–491",
        {**_EPR, "memory_days": 200.0},
        (*_EXPLORING, *_WAITING, "memory_days"),
    ),
    "ditras": NamedModel(
        "d-EPR on a Markov diary, with trips home.",
        "Pappalardo & Simini (2018), Data Mining and Knowledge Discovery 32:787–829",
        {"exclude": "home", "alpha": 0.0, "rsl": False},
        (*_EXPLORING, "wrap"),
    ),
    "timegeo": NamedModel(
        "Commuters and others on a weekly rhythm, with new places drawn by their rank in distance.",
        "Jiang, Yang, Gupta, Veneziano, Athavale & González (2016), PNAS 113",
        {"scheduler": "timegeo", "exploration": "rank", "exclude": "home", "alpha": 0.0},
        ("rho", "gamma", "rsl", "rank_exponent", "n_w", "beta1", "beta2"),
    ),
    "rwp": NamedModel(
        "Random way-point: any other place, with equal chance.",
        "Le Boudec & Vojnović (2006), IEEE/ACM Transactions on Networking 14(6)",
        {**_WALK, "distance_exponent": 0.0},
        _WAITING,
    ),
    "levy": NamedModel(
        "Lévy walk: another place by distance^−α, with no memory; α is distance_exponent.",
        "Shlesinger, Klafter & Zumofen (1999), American Journal of Physics 67(12)",
        {**_WALK, "distance_exponent": 3.0},
        ("distance_exponent", *_WAITING),
    ),
    "where": NamedModel("A home and a workplace each, drawn from the population's.", _ISAACMAN, _WHERE, ()),
    "where3": NamedModel("WHERE, with a third place.", _ISAACMAN, {**_WHERE, "places": 3}, ()),
    "universal": NamedModel(
        "Population-weighted opportunities, with memory. Given records, it replays individuals' history.",
        "Yan, Wang, Gao & Lai (2017), Nature Communications 8:1639",
        {**_HOPPING, "destination": "universal"},
        ("memory_strength", "first_visit", *_WAITING),
    ),
    "buscope": NamedModel(
        "A person's usual trip from each place, or else the crowd's. It replays individuals' history.",
        "Meegahapola et al. (2019), BuSCOPE, MobiSys",
        {**_HOPPING, "destination": "buscope"},
        ("min_trips", "min_support", "min_confidence", *_WAITING),
    ),
}
