"""Which schedulers and rules learn from records, and how."""

from collections.abc import Callable, Collection
from typing import Any

from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.fitting.bursty import fit_timing
from stsepr_mesa.fitting.evidence import Evidence
from stsepr_mesa.fitting.habits import fit_habits
from stsepr_mesa.fitting.markov import fit_transitions
from stsepr_mesa.fitting.timegeo import fit_weekly_rates
from stsepr_mesa.fitting.where import fit_calls, fit_places
from stsepr_mesa.schedulers import SCHEDULERS

FITS = ("diary", "timegeo", "calls", "where", "bursty", "habits")
TIMING_FITS = ("diary", "timegeo", "calls", "bursty")

_FITTERS: dict[str, Callable[[Evidence], Any]] = {
    "diary": lambda evidence: fit_transitions(evidence.seen),
    "timegeo": lambda evidence: fit_weekly_rates(evidence.seen, evidence.map.exact),
    "calls": lambda evidence: fit_calls(evidence.seen),
    "where": lambda evidence: fit_places(evidence.seen, evidence.map),
    "bursty": lambda evidence: fit_timing(evidence.sample[0], evidence.spans),
}


def needed_fits(parameters: Parameters, scheduled: bool = True) -> set[str]:
    """Some of `FITS`, and "history". Without `scheduled`, someone else says when people move."""
    parts = [*parameters.rules, *[SCHEDULERS[parameters.scheduler]] * scheduled]
    history = {"history"} if any(rule.replays_history for rule in parameters.rules) else set()
    return {name for part in parts for name in part.fitters} | history


def learn(evidence: Evidence, wanted: Collection[str]) -> dict[str, Any]:
    """The wanted fits, and any that come with them."""
    wanted = {*wanted, "bursty"} if "habits" in wanted else wanted
    fits = {name: fitter(evidence) for name, fitter in _FITTERS.items() if name in wanted}
    if "habits" in wanted:
        fits["habits"], fits["attraction"] = fit_habits(evidence, fits["bursty"])
    return fits
