"""The fits that the schedulers and rules declare."""

from collections.abc import Collection
from typing import Any

from stsepr_mesa.engine.parameters import COMPONENTS, Parameters
from stsepr_mesa.evidence.sums import Fitter, Sums
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.schedulers import SCHEDULERS

_ALL: list[Fitter] = [part.fitter for part in COMPONENTS if part.fitter]
FITS = {fit.name: fit for fit in _ALL if not fit.from_survey}  # those of records
TIMING_FITS = tuple(part.fitter.name for part in SCHEDULERS.values() if part.fitter in FITS.values())
FORMS = {name: form for fit in _ALL for name, form in ((fit.name, fit.stored), *fit.by_products)}


def needed_fits(parameters: Parameters, scheduled: bool = True) -> set[str]:
    """The names of some fits, and "history". Without `scheduled`, someone else says when people move."""
    rules = [rule for rule in parameters.rules if scheduled or rule is not WholeDays]
    parts = [*rules, *[SCHEDULERS[parameters.scheduler]] * scheduled]
    history = {"history"} if any(rule.replays_history for rule in parameters.rules) else set()
    return {part.fitter.name for part in parts if part.fitter} | history


def learn(sums: Sums, wanted: Collection[str]) -> dict[str, Any]:
    """The wanted fits, and any that come with them."""
    fits: dict[str, Any] = {}
    for name in sorted(FITS.keys() & wanted):
        FITS[name].learn(sums, fits)
    return fits
