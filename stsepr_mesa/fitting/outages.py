"""Finding the hours in which collection failed, so that their silence is not learnt as behaviour."""

from typing import Literal

import numpy as np

from stsepr_mesa.fitting.observations import Observations, opens_group
from stsepr_mesa.timing.clock import DAY, HOUR

_FEWEST_PEOPLE = 20  # fewer may well all be silent at once
_LEAK = 0.005  # the share of records that an outage lets through
_MOST = 0.75  # of a day's usual records
_SWITCH = 12.0  # the evidence, in nats, that it takes to begin or to end an outage


def observed_spans(seen: Observations, outages: Literal["days", "hours", "none"] = "days") -> np.ndarray:
    """Rows of (from, until) in which collection worked, within the whole days that the records span.

    An outage is a stretch in which hardly anyone is seen, although at those hours of other weeks many are.
    With "days", a day is left out whole if outages took most of it, and shorter gaps are ignored.
    """
    origin = seen.time.min() // DAY * DAY
    days = (seen.time.max() - origin) // DAY + 1
    hour = (seen.time - origin) // HOUR
    active = np.bincount(hour[opens_group(seen.person, hour)], minlength=24 * days)
    working = np.ones(len(active), bool)
    if seen.people >= _FEWEST_PEOPLE and outages != "none":
        of_week = np.arange(len(active)) % 168
        working = np.repeat(active.reshape(days, 24).any(axis=1), 24)
        for _ in range(2):
            usual = np.bincount(of_week, active * working) / np.maximum(np.bincount(of_week, working), 1)
            working = ~_likeliest_outages(active * np.log(_LEAK) + (1 - _LEAK) * usual[of_week])
        if outages == "days":
            expected = usual[of_week].reshape(days, 24)
            lost = (expected * ~working.reshape(days, 24)).sum(axis=1) > _MOST * expected.sum(axis=1)
            working = ~np.repeat(lost, 24)
    return origin + HOUR * np.flatnonzero(np.diff(working, prepend=False, append=False)).reshape(-1, 2)


def _likeliest_outages(evidence: np.ndarray) -> np.ndarray:
    """Viterbi's path through two states, given each hour's log-likelihood ratio for an outage."""
    leads, lead = [], -_SWITCH
    for ratio in evidence.tolist():
        lead = min(max(lead, -_SWITCH), _SWITCH) + ratio
        leads.append(lead)
    outages, state = [], False
    for lead in reversed(leads):
        state = lead > _SWITCH or (state and lead > -_SWITCH)
        outages.append(state)
    return np.array(outages[::-1])
