"""Waiting time, and the paper's two ways with waits that an hourly model cannot make."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.metrics.kinds import (
    DOUBLINGS,
    Distribution,
    Sample,
)
from stsepr_mesa.metrics.tracks import as_stays


def waiting_time(table: pd.DataFrame | Stays) -> pd.Series:
    """Hours elapsed between each person's consecutive records (eq. 9)."""
    stays = as_stays(table)
    return by_step(stays, (np.diff(stays.start) / (HOUR * MICROS))[stays.continues[1:]], "waiting_time")


def by_step(stays: Stays, values: np.ndarray, name: str) -> pd.Series:
    """A Series by id, from a value for each record but a person's first."""
    person = np.repeat(np.arange(len(stays.people), dtype=np.int32), stays.counts - 1)
    uid = pd.Categorical.from_codes(person, stays.people, validate=False)
    return pd.Series(values, pd.CategoricalIndex(uid, name="uid"), name=name, copy=False)


def soon_enough(stays: Stays, max_gap_hours: float) -> np.ndarray:
    """Which records come at most so long after the row before."""
    if not max_gap_hours >= 0:
        raise InputError(f"max_gap_hours = {max_gap_hours} must be 0 or more.")
    return np.diff(stays.start, prepend=stays.start[:1]) / (HOUR * MICROS) <= max_gap_hours


class WaitingTime(Distribution):
    """Every wait, as it is."""

    name, title, unit = "waiting_time", "Waiting time", "h"
    meaning = "The time between a person's consecutive records."
    counted, typical, ratio = "waits", "median", "synthetic waits are {} as long"
    cumulative = True
    # The edge at 1 h is the paper's; the later ones avoid the whole hours that a diary produces.
    edges = (0.125, 0.25, 0.5, 1.0, *DOUBLINGS[:12])
    shortest, floor = 0, 0  # hours: a shorter wait is left out, or counts as this long

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample:
        """A value for each record but a person's first."""
        waits = np.diff(records.start) / (HOUR * MICROS)
        kept = records.continues[1:] & (waits >= self.shortest)
        return Sample(self.name, np.maximum(waits[kept], self.floor), (records.person[1:][kept],))


class WaitingTimeCut(WaitingTime):
    """Waits of an hour or more."""

    name, title, shortest = "waiting_time_cut", "Waiting time, cut", 1
    meaning = "Waits under an hour, which an hourly model cannot make, are left out."
    variant = True


class WaitingTimeMapped(WaitingTime):
    """Every wait, as an hour or more."""

    name, title, floor = "waiting_time_mapped", "Waiting time, mapped", 1
    meaning = "Waits under an hour count as one hour."
    variant = True
