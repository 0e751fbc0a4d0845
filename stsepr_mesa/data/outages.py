"""Finding the hours in which collection failed, so that their silence is neither learnt nor compared."""

from typing import Literal

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR

OutageRule = Literal["days", "hours", "none"]

_FEWEST_PEOPLE = 20  # fewer may well all be silent at once
_FEWEST_PRESENT = 10  # of them, on the day itself
_LEAK = 0.005  # the share of records that an outage lets through
_MOST = 0.75  # of a day's usual records
_SWITCH = 12.0  # the evidence, in nats, that it takes to begin or to end an outage


def observed_spans(person: np.ndarray, time: np.ndarray, outages: OutageRule = "days") -> np.ndarray:
    """Rows of (from, until) in which collection worked, within the whole days that the records span.

    Records are in order of person, numbered from 0, and time, in seconds on the wall clock since a midnight.
    An outage is a stretch in which hardly anyone is seen, although at those hours of other weeks many are.
    With "days", a day is left out whole if outages took most of it, and shorter gaps are ignored.
    """
    origin = time.min() // DAY * DAY
    days = (time.max() - origin) // DAY + 1
    working = np.ones(24 * days, bool)
    if person[-1] + 1 >= _FEWEST_PEOPLE and outages != "none":
        hour = (time - origin) // HOUR
        opens = np.append(True, (person[1:] != person[:-1]) | (hour[1:] != hour[:-1]))
        active = np.bincount(hour[opens], minlength=24 * days)
        size, present = np.repeat(_panel(person[opens], hour[opens] // 24), 24, axis=1)
        of_week = np.arange(len(active)) % 168
        working = np.repeat(active.reshape(days, 24).any(axis=1), 24)
        for _ in range(2):
            seen, exposed = (np.bincount(of_week, each * working) for each in (active, size))
            usual = (seen / np.where(exposed, exposed, 1))[of_week] * size * (present >= _FEWEST_PRESENT)
            working = ~_likeliest_outages(active * np.log(_LEAK) + (1 - _LEAK) * usual)
        if outages == "days":
            expected = usual.reshape(days, 24)
            lost = (expected * ~working.reshape(days, 24)).sum(axis=1) > _MOST * expected.sum(axis=1)
            working = ~np.repeat(lost, 24)
    return origin + HOUR * np.flatnonzero(np.diff(working, prepend=False, append=False)).reshape(-1, 2)


def _panel(person: np.ndarray, day: np.ndarray) -> np.ndarray:
    """For each day, the summed rates of the people between their first and last record, and their number.

    Days are quiet before people join and after they leave, and that is no outage.
    """
    records = np.bincount(person)
    ends = np.cumsum(records)
    first, stop, days = day[ends - records], day[ends - 1] + 1, day.max() + 1
    panel = np.array(
        [
            np.cumsum(np.bincount(first, weight, days + 1) - np.bincount(stop, weight, days + 1))[:-1]
            for weight in (records / (stop - first), np.ones(len(records)))
        ]
    ).clip(0)
    # Other people may come after a silence than before it, so it takes the lesser of the weeks around it.
    silent = np.bincount(day) == 0
    for begin, end in np.flatnonzero(np.diff(silent, prepend=False)).reshape(-1, 2):
        around = np.minimum(
            panel[:, max(begin - 7, 0) : begin].mean(axis=1), panel[:, end : end + 7].mean(axis=1)
        )
        panel[:, begin:end] = np.maximum(panel[:, begin:end], around[:, None])
    return panel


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
