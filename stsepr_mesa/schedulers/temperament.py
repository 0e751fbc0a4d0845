"""How people of one level of activity differ in their records' timing."""

from typing import Any

import numpy as np
from scipy.special import expit

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import Key, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.evidence.adversary import Trait, independent
from stsepr_mesa.schedulers.usual_times import is_weekend, minute_of, minutes_until

# Each is a logarithm. There are three covariates.
TRAITS = {
    "haste": Trait(0.6, 0.5),  # of the odds that a record follows the last within `HASTE`
    "bursts": Trait(0.6, 0.3),  # and within some hours
    "weekends": Trait(0.4, 0.3),  # of the rate then
    "lateness": Trait(0.5, 0),  # of the rate at the day's end, against that at its middle
    "nights": Trait(1, 0.7),  # of the rate in the small hours
    "homing": Trait(0.4),  # of the odds of a trip home
    "day_homing": Trait(0.6),  # of a further factor of those odds in the `DAYTIME`
    "working": Trait(0.4),  # of the odds that a commuter's trip away goes to work
    "repeating": Trait(0.4),  # of the odds of a repeat
    "timeliness": Trait(0.4),  # of the power to which a place's usual time enters those odds
    "punctuality": Trait(1),  # of the odds that a record keeps to one of the person's own hours
    "catchment": Trait(0.4),  # of how far it may move for that, in units of `_CATCHMENT`
    "slack": Trait(0.4),  # of how much it then misses, in units of `_SLACK`
}
PRIOR = independent(3, TRAITS)
STEPS = np.linspace(-3, 3, 13)  # to which a trait is rounded if it takes tables
# The same for the three that shape the week, which take one for each combination.
_RHYTHM_STEPS = {
    "weekends": np.linspace(-2, 2, 9),
    "lateness": np.linspace(-2, 2, 9),
    "nights": np.linspace(-4, 4, 9),
}
SMALL_HOURS = 5  # from midnight
DAYTIME = 9, 17  # hours
HASTE = HOUR // 4
_CATCHMENT, _SLACK = 3 * HOUR, 20 * 60
_OWN_HOURS, _BITS = 5, 12  # for each kind of day; one number holds them all
NEW_OUTING = 3 * HOUR  # a wait after which a record's time owes little to the one before


def step_of(trait: np.ndarray, steps: np.ndarray = STEPS) -> np.ndarray:
    """The number of the nearest step."""
    return np.digitize(trait, (steps[1:] + steps[:-1]) / 2).astype(np.uint8)


def own_rhythms(rhythm: np.ndarray) -> np.ndarray:
    """A rhythm by place and hour of the week, for each combination of `_RHYTHM_STEPS`. Totals are kept."""
    tilted, hour = rhythm[None], np.arange(168)
    shapes: Any = hour >= 5 * 24, np.clip(((hour - 5) % 24 - 10) / 7, -1, 1), hour % 24 < SMALL_HOURS
    for steps, shape in zip(_RHYTHM_STEPS.values(), shapes, strict=True):
        tilted = (tilted[:, None] * np.exp(steps[:, None, None] * shape)).reshape(-1, *rhythm.shape)
    return tilted * (rhythm.sum(axis=1) / np.maximum(tilted.sum(axis=2), 1e-300))[..., None]


def _odds_times(factor: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """What multiplies a hazard, to multiply the odds that a wait has `ended`. So no burst is endless."""
    return factor / (1 + (factor - 1) * ended)


def own_bursts(hazard: np.ndarray, ages: np.ndarray, horizon: float) -> np.ndarray:
    """Factors of a hazard by level and wait, for each step of `bursts` between the two.

    They keep the mean wait, as far as it lies within the `horizon`, and so the number of records.
    """
    widths, hazard = np.diff(np.minimum([*ages, np.inf], horizon)), hazard[:, None]
    summed = hazard * widths
    factor = np.exp(STEPS[:, None] * np.interp(ages, [6 * HOUR, DAY], [1, 0]))
    tilt = _odds_times(factor, -np.expm1(summed / 2 - summed.cumsum(axis=-1)))

    def mean_wait(tilt: Any) -> np.ndarray:
        each = np.maximum(summed * tilt, 1e-12)
        return (np.exp(each - each.cumsum(axis=-1)) * -np.expm1(-each) / each * widths).sum(-1, keepdims=True)

    wanted, slow = mean_wait(1), np.interp(ages, [0, 6 * HOUR], [0, 1])
    pace = np.zeros((len(hazard), len(STEPS), 1))
    for halving in range(1, 9):
        pace += np.where(mean_wait(tilt * np.exp(pace * slow)) > wanted, 4, -4) / 2**halving
    return tilt * np.exp(pace * slow * (STEPS[:, None] != 0))


def own_haste(trait: np.ndarray, hasty: np.ndarray, pace: np.ndarray) -> dict[str, np.ndarray]:
    """Factors of the hazard within `HASTE` and after it, for people with such shares of those waits.

    The second includes the `pace` that they have anyway.
    """
    odds = np.exp(trait.clip(-4, 4))
    pace = pace / (1 + (odds - 1) * hasty)
    haste = np.log1p(odds * hasty / (1 - hasty)) / -np.log1p(-hasty)
    return {"haste": haste.astype(np.float32), "pace": pace.astype(np.float32)}


def own_timeliness(odds: np.ndarray) -> np.ndarray:
    """The odds by a place's usual time, for each step of twice the trait."""
    return odds ** np.exp(STEPS / 2).reshape(-1, *[1] * odds.ndim)


def habits_of(traits: dict[str, np.ndarray], own_hours: bool) -> dict[str, Any]:
    """The fields of a row of state that come straight from the traits."""
    factor = {name: np.exp(np.clip(value, -4, 4)).astype(np.float32) for name, value in traits.items()}
    steps = [step_of(traits[name], each) for name, each in _RHYTHM_STEPS.items()]
    return {
        "rhythm": np.ravel_multi_index(steps, [*map(len, _RHYTHM_STEPS.values())]).astype(np.int16),
        "timely_step": step_of(2 * traits["timeliness"]),
        "homing": factor["homing"],
        "day_homing": factor["day_homing"] * factor["homing"],
        "working": factor["working"],
        "repeating": factor["repeating"],
        "punctuality": expit(traits["punctuality"]).astype(np.float32) * own_hours,
        "catchment": factor["catchment"] * _CATCHMENT,
        "slack": factor["slack"] * _SLACK,
        "weekday_hours": 0,
        "weekend_hours": 0,
    }


@jitable
def at_own_hour(row: Row, time: int, wait: int, key: Key) -> int:
    """A record's time, perhaps moved to the nearest of the person's own hours by up to half of its wait.

    With none near, the time becomes one. So people's hours are spread as all records' are.
    """
    if uniform(key, 0) >= row.punctuality:
        return time
    hours, shift, count = row.weekend_hours if is_weekend(time) else row.weekday_hours, DAY, 0
    while count < _OWN_HOURS and hours >> _BITS * count:
        seconds = 60 * minutes_until((hours >> _BITS * count) % 2**_BITS - 1, minute_of(time))
        shift, count = seconds if abs(seconds) < abs(shift) else shift, count + 1
    if count == 0 or abs(shift) > row.catchment:
        if wait >= NEW_OUTING and count < _OWN_HOURS:
            if is_weekend(time):
                row.weekend_hours |= minute_of(time) + 1 << _BITS * count
            else:
                row.weekday_hours |= minute_of(time) + 1 << _BITS * count
        return time
    luck = 0.001 + 0.998 * uniform(key, 1)
    shift += int(row.slack * np.log(luck / (1 - luck)))
    return time + shift if 2 * abs(shift) <= wait else time
