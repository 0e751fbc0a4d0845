"""Which schedulers and rules learn from records, and how."""

from collections.abc import Callable, Collection
from typing import Any

from stsepr_mesa.fitting.bursty import fit_timing
from stsepr_mesa.fitting.evidence import Evidence
from stsepr_mesa.fitting.habits import fit_habits
from stsepr_mesa.fitting.markov import fit_transitions
from stsepr_mesa.fitting.timegeo import fit_weekly_habits
from stsepr_mesa.fitting.where import fit_calls, fit_places
from stsepr_mesa.parameters import Parameters

FITS = ("diary", "timegeo", "calls", "where", "bursty", "habits")
TIMING_FITS = ("diary", "timegeo", "calls", "bursty")

_FITTERS: dict[str, Callable[[Evidence], Any]] = {
    "diary": lambda evidence: fit_transitions(evidence.seen),
    "timegeo": lambda evidence: fit_weekly_habits(evidence.seen, evidence.map.exact),
    "calls": lambda evidence: fit_calls(evidence.seen),
    "where": lambda evidence: fit_places(evidence.seen, evidence.map),
    "bursty": lambda evidence: fit_timing(evidence.sample[0], evidence.spans),
}


def needed_fits(parameters: Parameters, scheduled: bool = True) -> set[str]:
    """Some of `FITS`, and "history". Without `scheduled`, someone else says when people move."""
    names = {parameters.destination, parameters.scheduler} if scheduled else {parameters.destination}
    needed = names & set(FITS) | ({"history"} if names & {"universal", "buscope"} else set())
    return needed | {"habits"} if parameters.has_habits else needed


def learn(evidence: Evidence, wanted: Collection[str]) -> dict[str, Any]:
    """The wanted fits, and any that come with them."""
    wanted = {*wanted, "bursty"} if "habits" in wanted else wanted
    fits = {name: fitter(evidence) for name, fitter in _FITTERS.items() if name in wanted}
    if "habits" in wanted:
        fits["habits"], fits["attraction"] = fit_habits(evidence, fits["bursty"])
    return fits
