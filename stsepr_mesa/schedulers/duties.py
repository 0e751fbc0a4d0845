"""Who has a place of work or study, and on which days they go there."""

import numpy as np

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import branch, uniform
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.evidence.trees import find_leaf, share_of
from stsepr_mesa.schedulers.days import (
    ADULT,
    AGE_BANDS,
    AT_SCHOOL,
    AT_WORK,
    LARGEST_PARTY,
    OUT,
    REMOTENESS,
    SCHOOL_AGE,
    Days,
)

ROLES = ["worker", "student", "other"]

# What one day of each person cannot show is assumed.
_ATTENDANCE = 0.85  # the share of workers and students who go, on the weekday when most do
_USUAL_WEEK = 0.85  # the chance that a person works, or does not, as on that day of their usual week

_CERTAIN = 255  # a chance is kept in a byte
_ROLE_BIT = 6  # a member's byte has their band of age below this bit, and from it one more than their role
_FOR_MEMBERS = -8  # the first member's child of a household's habit; the others' are below it


def _going(days: Days) -> np.ndarray:
    """By band of age, remoteness and weekday, the shares of people at work and at school."""
    shares = np.zeros((AGE_BANDS, REMOTENESS, 7, 2))
    _fill_going(days.kinds, shares)
    return shares


@kernel
def _fill_going(kinds: np.ndarray, shares: np.ndarray) -> None:
    for age, remoteness, weekday in np.ndindex(AGE_BANDS, REMOTENESS, 7):
        at, going = find_leaf(kinds, (weekday, age, remoteness)), shares[age, remoteness, weekday]
        going[0], going[1] = share_of(kinds, at, AT_WORK), share_of(kinds, at, AT_SCHOOL)


def role_shares(days: Days) -> np.ndarray:
    """By band of age and remoteness, the shares of people with a workplace, and with a place of study."""
    needed = _going(days).max(axis=2)
    shares = needed / _ATTENDANCE
    pupils = shares[SCHOOL_AGE:ADULT]  # at that age everyone is one
    pupils[..., 1] = np.where(pupils[..., 1] > 0, 1 - pupils[..., 0], 0)
    # Where both do not fit, each keeps the people who are seen to go, and they share the rest.
    spare, wanted = 1 - needed.sum(axis=2, keepdims=True), (shares - needed).sum(axis=2, keepdims=True)
    return needed + (shares - needed) * np.clip(spare / np.maximum(wanted, 1e-9), 0, 1)


def listed_members(group: np.ndarray, rank: np.ndarray, band: np.ndarray, role: np.ndarray) -> np.ndarray:
    """For each person a byte for each member of their group, and their own rank in the last.

    With it each person can work out their housemates' days, in whichever part of a run those are.
    """
    listed = np.zeros((len(group), LARGEST_PARTY + 1), np.uint8)
    listed[group, rank] = band | (role + 1) << _ROLE_BIT
    listed = listed[group]
    listed[:, -1] = rank
    return listed.view("<u8")[:, 0]


def duty_state(days: Days, members: np.ndarray, remoteness: np.ndarray) -> dict[str, np.ndarray]:
    """The fields of people's rows of state that tell of their households, from `listed_members`."""
    listed = np.ascontiguousarray(members, "<u8")[:, None].view(np.uint8)
    role, band = np.divmod(listed[:, :-1], 1 << _ROLE_BIT)
    chances = np.zeros((len(ROLES) + 1, AGE_BANDS, REMOTENESS, 7), np.uint8)
    of_holders = _going(days) / np.maximum(role_shares(days), 1e-9)[:, :, None]
    chances[1:3] = np.rint(np.moveaxis(of_holders.clip(max=1), -1, 0) * _CERTAIN)
    return {
        "rank": listed[:, -1].astype(np.int8),
        "household_size": np.count_nonzero(role, axis=1).astype(np.int8),
        "ages": band.astype(np.int8),
        "duties": np.where(role == ROLES.index("student") + 1, np.int8(AT_SCHOOL), np.int8(AT_WORK)),
        "attendance": chances[role, band, remoteness[:, None]],
    }


@jitable
def duty_today(row: Row, member: int) -> int:
    """The kind of day of a member of the person's household, or `OUT` if they are free."""
    chance = row.attendance[member, row.weekday]
    key = branch(np.uint64(row.household_habit), _FOR_MEMBERS - member)
    today = branch(key, 16 + row.midnight // DAY)
    luck = uniform(key, row.weekday) if uniform(today, 0) < _USUAL_WEEK else uniform(today, 1)
    return row.duties[member] if luck * _CERTAIN < chance else OUT
