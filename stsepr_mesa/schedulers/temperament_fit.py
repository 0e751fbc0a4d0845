"""Fitting people's temperaments against an adversary."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.data.stays import MONDAY, Stays
from stsepr_mesa.evidence.adversary import Adversary, observed_until
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.evidence.sums import Scope, Sums
from stsepr_mesa.schedulers.base import HOME, SAME, WORK, Schedule
from stsepr_mesa.schedulers.bursty_statistics import hours, timing_portrait
from stsepr_mesa.schedulers.bursty_timing import AGES, NO_RECORD_YET, RecordTiming
from stsepr_mesa.schedulers.temperament import PRIOR, TRAITS
from stsepr_mesa.schedulers.usual_times import kind_of_hour

Trial = Callable[[RecordTiming, Clock, np.ndarray], Schedule]  # of each key's person

_ROUNDS, _AVERAGED = 32, 10
_RECORDS_A_ROUND, _RECORDS_A_PERSON = 100_000, 300
_FEWEST_SIMULATED, _MOST_SIMULATED = 800, 5000  # people
_BUSIEST = 6  # times the mean records; nobody weighs more in the rates, or one person would decide them
_SILENCE = 4 * DAY
_PRIOR_RECORDS = 30  # that a correction of the rates must outweigh
_MOST_HIDDEN = 4  # workplaces for each that the records show, where those are few
_KIND_OF_HOUR = kind_of_hour(np.arange(168) * HOUR)


def with_temperament(trial: Trial, plain: RecordTiming, sums: Sums) -> RecordTiming:
    """The timing with people who differ, if they are then harder to tell from the real ones."""
    scope, daily = sums.scope, float(plain.levels @ plain.daily)
    # A week or some hundred records show what someone is like.
    until = observed_until(scope, max(_RECORDS_A_PERSON / daily, 7) * DAY)
    if (adversary := Adversary.of(sums, timing_portrait, until)) is None:
        return plain
    clock = Clock((MONDAY + scope.spans[0, 0]).item(), (until - scope.spans[0, 0]) / DAY)
    most = min(_BUSIEST * daily * clock.end / DAY, scope.most_records)
    real = sums(hours, until, most, sampled=True)
    people = int(np.clip(_RECORDS_A_ROUND * DAY / (daily * clock.end), _FEWEST_SIMULATED, _MOST_SIMULATED))
    people = max(min(people, 5 * _RECORDS_A_ROUND * DAY // int(daily * clock.end + 1)), 100)

    def tried(timing: RecordTiming, turn: int) -> tuple[Stays, np.ndarray]:
        keys = person_keys(turn, Stream.DIARIES, people)
        return _records(trial(timing, clock, keys), clock, scope), timing.causes(keys)

    timing, hidden, path = plain._replace(temperament=PRIOR), 1.0, []
    for turn in range(_ROUNDS):
        records, causes = tried(timing, turn)
        judgement = adversary.judge(records, timing_portrait)
        made = [tally.total() for tally in hours(records, scope, until, most)]
        timing = _with_real_rates(timing, real, made, adversary.centre[0] - judgement.centre[0])
        # Records show only some people's workplace, so more must have one than are seen to.
        hidden = np.clip(
            hidden * (adversary.centre[1] + 0.01) / (judgement.centre[1] + 0.01), 1, _MOST_HIDDEN
        )
        timing = timing._replace(commuters=1 - (1 - plain.commuters) ** hidden)
        timing = timing._replace(temperament=adversary.steered(timing.temperament, TRAITS, causes, judgement))
        path.append(
            {name: getattr(timing, name) for name in ("temperament", "rhythm", "hazard", "commuters")}
        )
    timing = timing._replace(
        **{name: significant(np.mean([each[name] for each in path[-_AVERAGED:]], axis=0)) for name in path[0]}
    )
    return min(
        plain, timing, key=lambda each: adversary.judge(tried(each, _ROUNDS)[0], timing_portrait).distance
    )


def _records(schedule: Schedule, clock: Clock, scope: Scope) -> Stays:
    """With the real ones' outages. A schedule knows no places, so each trip away is to a new one."""
    person, purpose = schedule.person, schedule.purpose
    arrival = np.maximum.accumulate(np.where(purpose == SAME, 0, np.arange(len(purpose))))
    tile = np.where(purpose[arrival] == HOME, 0, np.where(purpose[arrival] == WORK, 1, arrival + 2))
    seconds = schedule.start - clock.start + scope.spans[0, 0]
    time = (MONDAY + seconds).astype("datetime64[us]").view(np.int64)
    lat, lng = np.divmod(np.arange(len(tile) + 2), 1000)  # a lattice of about a kilometre
    tiles = pd.DataFrame({"lat": lat / 100, "lng": lng / 100})
    records = Stays(person, tile, time, time, pd.RangeIndex(len(schedule.lengths)), tiles)
    return records.where(records.continues & (np.digitize(seconds, scope.spans.ravel()) % 2 == 1))


def _with_real_rates(
    timing: RecordTiming, real: list[np.ndarray], made: list[np.ndarray], shortfall: float
) -> RecordTiming:
    """The rates were fitted for people who are all alike, and their differences blur the hours and waits."""

    def step(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return np.sqrt((seen + _PRIOR_RECORDS) / (expected + _PRIOR_RECORDS))

    by_hour = step(real[0], made[0] * real[0].sum() / max(made[0].sum(), 1))
    waiting, simulated = (np.cumsum(waits[::-1])[::-1] for waits in (real[1], made[1]))
    hazard = timing.hazard.copy()
    by_wait = step(real[1], made[1] * waiting / np.maximum(simulated, 1))
    # Long silences are few, and yet they decide how many records a person has.
    hazard[:, :NO_RECORD_YET] *= np.where(AGES < _SILENCE, by_wait, np.exp(np.clip(4 * shortfall, -0.2, 0.2)))
    return timing._replace(rhythm=timing.rhythm * by_hour[_KIND_OF_HOUR], hazard=hazard)
