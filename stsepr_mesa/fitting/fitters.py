"""The fits that the schedulers and rules declare."""

from collections.abc import Collection
from typing import Any

from stsepr_mesa.engine.parameters import COMPONENTS, Parameters
from stsepr_mesa.evidence.sums import Fitter, Sums
from stsepr_mesa.schedulers import SCHEDULERS

FITS: dict[str, Fitter] = {part.fitter.name: part.fitter for part in COMPONENTS if part.fitter}
TIMING_FITS = tuple(part.fitter.name for part in SCHEDULERS.values() if part.fitter)
FORMS = {name: form for fit in FITS.values() for name, form in ((fit.name, fit.stored), *fit.by_products)}


def needed_fits(parameters: Parameters, scheduled: bool = True) -> set[str]:
    """Some of `FITS`, and "history". Without `scheduled`, someone else says when people move."""
    parts = [*parameters.rules, *[SCHEDULERS[parameters.scheduler]] * scheduled]
    history = {"history"} if any(rule.replays_history for rule in parameters.rules) else set()
    return {part.fitter.name for part in parts if part.fitter} | history


def learn(sums: Sums, wanted: Collection[str]) -> dict[str, Any]:
    """The wanted fits, and any that come with them."""
    fits: dict[str, Any] = {}
    for name in sorted(FITS.keys() & wanted):
        FITS[name].learn(sums, fits)
    return fits
