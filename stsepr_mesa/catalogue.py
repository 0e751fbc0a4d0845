"""The named models. Each is a row of settings: the EPR family here, and others beside their rules."""

from stsepr_mesa.core.components import NamedModel
from stsepr_mesa.engine.parameters import COMPONENTS
from stsepr_mesa.movement.walks import WAITING

DEFAULT_MODEL = "sts-epr-plus"

_STS_EPR = "Cornacchia, Rossetti & Pappalardo (2020), Modeling Human Mobility considering Spatial, Temporal and Social Dimensions"  # noqa: E501
_EXPLORING = ("rho", "gamma", "rsl", "distance_exponent")
_SOCIAL = ("alpha", "similarity_lifetime", "social_fallback", "by_degree", "speed", "n_max")

_GEOSIM = {"scheduler": "waiting-time", "exclude": "nothing"}
_D_EPR = {"scheduler": "waiting-time", "exclude": "current", "alpha": 0.0, "min_wait": 1 / 3}
# Tiles at distance r grow in number as r, so d^−2.55 gives Song's jump density r^−1.55.
_EPR = {**_D_EPR, "exploration": "distance", "distance_exponent": 2.55, "rsl": False}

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
    "own_hours",
    "usual_times",
    "place_hours",
    "company",
    "workplaces",
    "temperaments",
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
        (*_EXPLORING, *_SOCIAL, *WAITING),
    ),
    "geosim-d": NamedModel(
        "GeoSim, with new places drawn by 1 / distance.",
        _STS_EPR,
        {**_GEOSIM, "exploration": "distance", "distance_exponent": 1.0},
        (*_EXPLORING, *_SOCIAL, *WAITING),
    ),
    "geosim-gravity": NamedModel(
        "GeoSim, with new places drawn by relevance / distance².",
        _STS_EPR,
        _GEOSIM,
        (*_EXPLORING, *_SOCIAL, *WAITING),
    ),
    "epr": NamedModel(
        "Explore a near place or return to a frequent one, after random waits.",
        "Song, Koren, Wang & Barabási (2010), Nature Physics 6:818–823",
        _EPR,
        (*_EXPLORING, *WAITING),
    ),
    "d-epr": NamedModel(
        "EPR, with new places drawn by relevance / distance².",
        "Pappalardo et al. (2015), Nature Communications 6:8166",
        _D_EPR,
        (*_EXPLORING, *WAITING),
    ),
    "recency-epr": NamedModel(
        "EPR, with most returns going to recent places.",
        "Barbosa, de Lima-Neto, Evsukoff & Menezes (2015), EPJ Data Science 4:21",
        {**_EPR, "frequency_share": 0.1},
        (*_EXPLORING, *WAITING, "frequency_share", "recency_exponent"),
    ),
    "memory-epr": NamedModel(
        "EPR, with old visits forgotten.",
        "Alessandretti, Sapiezynski, Sekara, Lehmann & Baronchelli (2018), Nature Human Behaviour 2:485–491",
        {**_EPR, "memory_days": 200.0},
        (*_EXPLORING, *WAITING, "memory_days"),
    ),
    "ditras": NamedModel(
        "d-EPR on a Markov diary, with trips home.",
        "Pappalardo & Simini (2018), Data Mining and Knowledge Discovery 32:787–829",
        {"exclude": "home", "alpha": 0.0, "rsl": False},
        (*_EXPLORING, "wrap"),
    ),
} | {name: model for component in COMPONENTS for name, model in component.models.items()}
