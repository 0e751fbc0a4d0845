"""The fits that the schedulers and rules declare."""

from collections.abc import Collection
from typing import Any

from stsepr_mesa.engine.parameters import COMPONENTS, Parameters
from stsepr_mesa.evidence.sums import Fitter, Sums
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.schedulers import SCHEDULERS
from stsepr_mesa.schedulers.rides import Rides

_ALL: list[Fitter] = [part.fitter for part in COMPONENTS if part.fitter]
FITS = {fit.name: fit for fit in _ALL if not fit.from_survey}  # those of records
RIDES = Rides.fitter.name  # it names stations, so it cannot be lent
TIMING_FITS = tuple(
    part.fitter.name for part in SCHEDULERS.values() if part.fitter in FITS.values() and part is not Rides
)
# Only the records show whether the default model needs its fit of rides, or else these.
RIDES_OR_VISITS, _OF_VISITS = "rides or visits", {"bursty", "habits"}
FORMS = {name: form for fit in _ALL for name, form in ((fit.name, fit.stored), *fit.by_products)}


def may_ride(parameters: Parameters) -> bool:
    """Whether this is the default model, which takes the scheduler `rides` where the records are trips."""
    chosen = parameters.scheduler, parameters.destination, parameters.exploration
    return chosen == ("bursty", "epr", "fitted") and "scheduler" not in parameters.model_fields_set


def without_rides(wanted: Collection[str]) -> set[str]:
    """What is wanted of records that are no trips."""
    return {*wanted, *(_OF_VISITS if RIDES_OR_VISITS in wanted else ())} - {RIDES_OR_VISITS, RIDES}


def needed_fits(parameters: Parameters, scheduled: bool = True) -> set[str]:
    """The names of some fits, and "history". Without `scheduled`, someone else says when people move."""
    rules = [rule for rule in parameters.rules if scheduled or rule is not WholeDays]
    parts = [*rules, *[SCHEDULERS[parameters.scheduler]] * scheduled]
    history = {"history"} if any(rule.replays_history for rule in parameters.rules) else set()
    names = {part.fitter.name for part in parts if part.fitter} | history
    if not (scheduled and may_ride(parameters)):
        return names
    if getattr(parameters, "timing_from", None):  # which may or may not lend the times of records
        return names | {RIDES}
    return names - _OF_VISITS | {RIDES_OR_VISITS}


def learn(sums: Sums, wanted: Collection[str]) -> dict[str, Any]:
    """The wanted fits, and any that come with them."""
    fits: dict[str, Any] = {}
    if not {RIDES, RIDES_OR_VISITS}.isdisjoint(wanted) and (rides := Rides.fitter.estimate(sums)):
        fits[RIDES] = rides
    for name in sorted(FITS.keys() & (wanted if fits else without_rides(wanted))):
        FITS[name].learn(sums, fits)
    return fits
