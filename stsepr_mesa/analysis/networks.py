"""Contacts as epidemic models take them: a network for each day, and matrices of mixing by age."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.analysis.copresence import CROWD, Pairing
from stsepr_mesa.analysis.venues import SETTINGS, ages_of, by_venue, people_of, rows_of_people
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.stay_parts import StayParts
from stsepr_mesa.data.stays import MICROS, Trajectories

_BAND, _BANDS = 5, 16  # years; the last band is open
_DAYS = ["weekday", "weekend"]


class Edges(NamedTuple):
    """Some pairs who met on one day. `a` and `b` are positions in the stays' `people`."""

    date: date
    a: np.ndarray
    b: np.ndarray
    setting: np.ndarray
    hours: np.ndarray
    weight: np.ndarray  # how many pairs each stands for


def daily_network(
    trajectories: Trajectories, crowd: int = CROWD, seed: int = 0, *, people: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each local `date` and venue in which `uid_a` meets `uid_b`, with its `setting` and `hours`.

    Where `contacts` samples a crowd, the hours are scaled up by its weights.
    """
    stays = StayParts.read(trajectories)
    return pd.concat(network_parts(stays, people_of(stays, people), crowd, seed), ignore_index=True)


def network_parts(
    stays: StayParts, people: pd.DataFrame | None, crowd: int, seed: int
) -> Iterator[pd.DataFrame]:
    """The rows of `daily_network`, in order of date."""
    for edges in _edges(stays, people, crowd, seed):
        columns = {
            "date": np.full(len(edges.a), np.datetime64(edges.date, "us")),
            "uid_a": stays.people.take(edges.a),
            "uid_b": stays.people.take(edges.b),
            "setting": pd.Categorical.from_codes(edges.setting, SETTINGS),
            "hours": edges.hours,
        }
        yield pd.DataFrame(columns)


def _edges(stays: StayParts, people: pd.DataFrame | None, crowd: int, seed: int) -> Iterator[Edges]:
    dates, pairing = stays.outline.midnights()[0], Pairing(stays, people, crowd, seed)
    for day, part in zip(dates, pairing.stays.by_day(), strict=True):
        for earlier, later, weight in pairing.pairs(by_venue(part), whole_venues=True):
            a, b = np.minimum(earlier.person, later.person), np.maximum(earlier.person, later.person)
            pair, venue = a.astype(np.int64) * len(stays.people) + b, later.extra["venue"]
            order = np.argsort(pair, kind="stable")  # they are in order of venue already
            opens = np.flatnonzero(np.diff(pair[order], prepend=-1) | np.diff(venue[order], prepend=-1))
            hours = (np.minimum(earlier.end, later.end) - later.start) * weight / (HOUR * MICROS)
            first = order[opens]
            totals = np.add.reduceat(hours[order], opens), weight[first]
            yield Edges(day.date(), a[first], b[first], later.extra["setting"][first], *totals)
    pairing.explain()


def age_mixing(
    trajectories: Trajectories, crowd: int = CROWD, seed: int = 0, *, people: pd.DataFrame | None = None
) -> pd.DataFrame:
    """How many `contacts` of `contact_age` someone of `age` has a day, and for how many `hours` in all.

    There is a matrix for each `setting`, on weekdays and at weekends. Ages are the first years of bands of
    five, up to 75 and over, and `people` counts those of `age`. Only whole days count.
    """
    stays = StayParts.read(trajectories)
    return mixing(stays, people_of(stays, people), crowd, seed)


def mixing(stays: StayParts, people: pd.DataFrame | None, crowd: int, seed: int) -> pd.DataFrame:
    """The table of `age_mixing`."""
    years = np.full(1, np.nan) if people is None else ages_of(people)[rows_of_people(stays.people, people)]
    if np.isnan(years).all():
        raise InputError(
            "Mixing by age needs a people table with an age in years. The default model's runs have one; "
            "for another model, give `attributes` with a column age."
        )
    if unknown := np.isnan(years).sum():
        note(f"{unknown:,} people have no age, so the mixing by age leaves out their contacts.")
    band = np.where(np.isnan(years), _BANDS, np.minimum(years // _BAND, _BANDS - 1)).astype(np.int64)
    span = stays.outline
    dates, midnights = span.midnights()
    whole = dates[(midnights[:-1] >= span.start.min()) & (midnights[1:] <= span.end.max())]
    if whole.empty:
        raise InputError("Mixing by age needs at least one whole day, from midnight to midnight.")
    kind_of = dict(zip(whole.date, 1 * (whole.day_of_week >= 5), strict=True))
    shape = len(SETTINGS), _BANDS + 1, _BANDS + 1
    sums = np.zeros((2, len(_DAYS), *shape))
    for edges in _edges(stays, people, crowd, seed):
        if edges.date in kind_of:
            cell = np.ravel_multi_index((edges.setting, band[edges.a], band[edges.b]), shape)
            for total, amount in zip(sums, (edges.weight, edges.hours), strict=True):
                total[kind_of[edges.date]] += np.bincount(cell, amount, np.prod(shape)).reshape(shape)
    sums = (sums + sums.swapaxes(-1, -2))[..., :_BANDS, :_BANDS]  # a contact counts for both
    days, sizes = np.bincount([*kind_of.values()], minlength=len(_DAYS)), np.bincount(band, minlength=_BANDS)
    kind, setting, own, other = np.indices(sums.shape[1:]).reshape(4, -1)
    shown = (days[kind] > 0) & sums[0].any(axis=(0, 2, 3))[setting]
    contacts, hours = sums.reshape(2, -1) / np.maximum(days[kind] * sizes[own], 1)
    columns = {
        "days": pd.Categorical.from_codes(kind, _DAYS),
        "setting": pd.Categorical.from_codes(setting, SETTINGS),
        "age": own * _BAND,
        "contact_age": other * _BAND,
        "contacts": contacts,
        "hours": hours,
        "people": sizes[own],
    }
    return pd.DataFrame(columns)[shown].reset_index(drop=True)
