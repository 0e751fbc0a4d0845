"""The parameters of the movement rules and schedulers. The defaults are STS-EPR's.

A rho, gamma, alpha or loyalty of None is fitted to the records.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Hour = Annotated[float, Field(ge=0, le=24)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
HOURS_SETTINGS = {"employment", "work_hours", "work_days", "flexitime", "commute_km"}
HOURS_SETTINGS |= {"opening_hours", "opening_days", "daily_visits", "visit_hours"}

TieKind = Literal["friend", "colleague", "family"]


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rho: float | None = Field(
        0.6, ge=0, le=3, description="The chance to explore is rho·S^−gamma, with S places known."
    )
    gamma: float | None = Field(0.21, ge=0, le=10, description="How fast the urge to explore fades.")
    alpha: float | None = Field(0.2, ge=0, le=1, description="The chance that a friend guides a move.")
    rsl: bool = Field(True, description="Start on a tile drawn by relevance, not uniformly.")

    destination: Literal["epr", "distance", "where", "universal", "buscope"] = Field(
        "epr",
        description="How an away trip's place is chosen: explore or return, or by another model's rule.",
    )
    exploration: Literal["gravity", "distance", "rank", "fitted"] = Field(
        "gravity",
        description="A new place is drawn by relevance and distance, distance alone, rank, or fitted laws.",
    )
    distance_exponent: float = Field(
        2, ge=0, le=10, description="A new place's pull falls as distance^−this."
    )
    rank_exponent: float = Field(
        0.86, ge=0, le=10, description="The k-th nearest new place has pull k^−this."
    )
    loyalty: float | None = Field(
        1, ge=0, le=4, description="A known place pulls with its visits to this power."
    )
    frequency_share: float = Field(
        1, ge=0, le=1, description="The share of returns drawn by visit count; the rest go by recency."
    )
    recency_exponent: float = Field(1.6, ge=0, le=10, description="The k-th latest place has pull k^−this.")
    memory_days: float | None = Field(None, ge=0.01, le=36500, description="Older visits are forgotten.")
    exclude: Literal["nothing", "current", "home", "run"] = Field(
        "run",
        description="What an away trip avoids: the current tile; home too; or also all tiles since home.",
    )

    places: int = Field(2, ge=2, le=3, description="WHERE's places a person: home, work and maybe a third.")
    memory_strength: float = Field(
        35, ge=0, le=1e9, description="λ: the place of rank r pulls 1 + λ/r times more."
    )
    first_visit: bool = Field(False, description="Rank the places in a person's history by first visit.")
    min_trips: int = Field(3, ge=1, description="BuScope's habit needs this many trips from a place.")
    min_support: float = Field(
        0, ge=0, le=1, description="The share of a person's trips that a habit starts."
    )
    min_confidence: float = Field(
        0, ge=0, le=1, description="The share of trips from a place that keep a habit."
    )

    similarity_lifetime: float = Field(
        168, ge=0, le=100_000, description="Hours before the similarity to a friend is worked out again."
    )
    social_fallback: Literal["same_kind", "return"] = Field(
        "same_kind", description="What replaces a social action with no candidate."
    )
    by_degree: bool = Field(False, description="In social exploration, choose the friend by degree.")
    tie_formation: float = Field(
        0, ge=0, le=1, description="The chance that someone who arrives befriends one of the people there."
    )
    tie_fade_days: int | None = Field(
        None, ge=1, le=10_000, description="A tie fades, and ends after so many days without a meeting."
    )
    tie_kinds: bool = Field(False, description="Ties are friends, colleagues or family, each with its hours.")
    tie_shares: dict[TieKind, Annotated[float, Field(ge=0, le=1e9)]] = Field(
        {"friend": 1, "colleague": 1, "family": 1},
        description="Of the ties whose kind the file does not give.",
    )
    tie_hours: dict[TieKind, tuple[Hour, Hour]] = Field(
        {}, description="When a kind has its full influence; else friend 17–24, colleague 9–17, family 19–9."
    )
    tie_off_hours: float = Field(0.2, ge=0, le=1, description="A kind's influence outside its hours.")
    speed: float | None = Field(
        None, gt=0, description="km/h. Only places within speed × stay can be reached."
    )
    n_max: int = Field(2, ge=0, le=20, description="How often an exploration with nothing in reach waits.")

    scheduler: Literal[
        "diary", "bursty", "waiting-time", "timegeo", "calls", "hours", "waiting-time-diary", "random-diary"
    ] = Field("diary", description="What says when people move.")
    wrap: bool = Field(True, description="The diary replays stays modulo 24 hours, as published.")
    beta: float = Field(0.8, ge=0.05, le=10, description="Waits have density ∝ Δt^(−1−beta)·exp(−Δt/tau).")
    tau: float = Field(17, ge=0.1, le=10_000, description="The cut-off of waits, in hours.")
    min_wait: float = Field(1, ge=1 / 60, le=168, description="The shortest wait, in hours.")
    n_w: float | None = Field(
        None, ge=0, le=200, description="TimeGeo's weekly tours from home; else fitted."
    )
    beta1: float | None = Field(None, ge=0, le=1000, description="TimeGeo's dwell rate; else fitted.")
    beta2: float | None = Field(None, ge=0, le=1000, description="TimeGeo's burst rate; else fitted.")

    # The diary of scheduler = "hours". Hours that end before they begin run past midnight.
    employment: float = Field(0.6, ge=0, le=1, description="The share of people with a workplace.")
    work_hours: tuple[Hour, Hour] = Field((9, 17), description="When work begins and ends.")
    work_days: tuple[Weekday, ...] = Field(WEEKDAYS[:5], description="The days on which work begins.")
    flexitime: float = Field(
        1, ge=0, le=12, description="A person works up to this many hours early or late."
    )
    commute_km: float = Field(8, gt=0, le=1000, description="The mean distance sought from home to work.")
    opening_hours: tuple[Hour, Hour] = Field((8, 22), description="When other places open and close.")
    opening_days: tuple[Weekday, ...] = Field(WEEKDAYS, description="The days on which they open.")
    daily_visits: float = Field(2, ge=0, le=48, description="The mean number of visits on a day off work.")
    visit_hours: float = Field(1, ge=0.01, le=24, description="The mean length of a visit.")

    # The mechanisms of sts-epr-plus. They act with scheduler = "bursty" and exploration = "fitted".
    varied_activity: bool = Field(True, description="Some people leave many more records than others.")
    varied_exploration: bool = Field(
        True, description="Some people explore more than others; rho is the mean."
    )
    varied_range: bool = Field(True, description="Some people roam farther from home than others.")
    bursts: bool = Field(True, description="Records come in bursts, with long silences between them.")
    weekends: bool = Field(True, description="Each day of the week has its own rhythm.")
    repeats: bool = Field(True, description="People leave several records in a row at one place.")
    distance_in_returns: bool = Field(True, description="Distance also weighs on returns and social choices.")
    wait_limits_distance: bool = Field(True, description="After a short wait, people go less far.")
    night_homes: bool = Field(True, description="People live where real people spend the night.")
    smoothing: bool = Field(True, description="Relevance spills over to places that the sample missed.")

    @field_validator("work_hours", "opening_hours")
    @classmethod
    def _some_time(cls, hours: tuple[float, float]) -> tuple[float, float]:
        if hours[0] - hours[1] in (0, 24):
            raise ValueError("they end as they begin; all day is [0, 24]")
        return hours

    @field_validator("tie_hours")
    @classmethod
    def _some_time_each(cls, hours: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        return {kind: cls._some_time(span) for kind, span in hours.items()}

    @property
    def has_habits(self) -> bool:
        """Whether any rule comes from the fit of `sts-epr-plus`."""
        return self.exploration == "fitted" or None in (self.rho, self.gamma, self.alpha, self.loyalty)
