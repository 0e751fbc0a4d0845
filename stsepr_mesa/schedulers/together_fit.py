"""Which of a survey's outings were made together, and by whom. `days_fit.py` describes the records."""

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.groups import opens_group
from stsepr_mesa.evidence.trees import Cases
from stsepr_mesa.schedulers.base import HOME
from stsepr_mesa.schedulers.days import ADULT, AGE_BANDS, AT_WORK, NO_OUTINGS, Household, Moment


def on_joint_outing(records: Stays) -> np.ndarray:
    """Whether each row is of its household's outing of the day: the one with most members, or the first.

    They left home at one time for one purpose, and set off home at one time. Their places are not compared,
    since each member gives the address a little otherwise.
    """
    extra = records.extra
    purpose, opens = extra["purpose"], extra["opens"]
    from_home_and_back = (np.roll(purpose, 1) == HOME) & np.roll((purpose == HOME) & ~opens, -1)
    rows = np.flatnonzero(
        from_home_and_back & (NO_OUTINGS >> purpose & 1 == 0) & extra["whole"] & extra["shows_company"]
    )
    same = {name: extra[name][rows] for name in ("household", "departure", "purpose")}
    outings = pd.DataFrame(same, rows).assign(leaving=extra["departure"][rows + 1])
    outings["day"] = np.cumsum(opens)[rows]
    outings = outings.drop_duplicates()
    alike = outings.groupby([*same, "leaving"], dropna=False)
    outings = outings.assign(number=alike.ngroup(), members=alike["day"].transform("size")).query(
        "members > 1"
    )
    chosen = outings.sort_values(["members", "number"], ascending=[False, True]).drop_duplicates("household")
    return np.isin(np.arange(len(records)), outings.index[outings["number"].isin(chosen["number"])])


def members_of(records: Stays, moment: Moment) -> np.ndarray:
    """The rows that open a day, by household and from the oldest down."""
    rows = np.flatnonzero(records.extra["opens"])
    return rows[np.lexsort((-moment.age[rows], records.extra["household"][rows]))]


def company_cases(records: Stays, moment: Moment, name: str) -> Cases:
    """The answers to "parties", "joins" or "free_days"."""
    rows = members_of(records, moment)
    household, age, kind = records.extra["household"][rows], moment.age[rows], moment.kind[rows]
    free, goes = 1 * (kind < AT_WORK), 1 * (moment.awaited[rows] > 0)

    def in_all(values: np.ndarray, how: str = "sum") -> np.ndarray:
        return pd.Series(values).groupby(household).transform(how).to_numpy()

    def before(values: np.ndarray) -> np.ndarray:
        return in_all(values, "cumsum") - values

    size, party, weekday, remoteness = in_all(age, "size"), in_all(goes), moment.weekday, moment.remoteness
    asked = Household(
        weekday=weekday[rows],
        size=size,
        remoteness=remoteness[rows],
        youngest=in_all(age, "min"),
        youngest_free=in_all(np.where(free, age, AGE_BANDS), "min"),
        free_adults=in_all(free * (age >= ADULT)),
        free_children=in_all(free * (age < ADULT)),
        age=age,
        is_free=free,
        left=size - 1 - before(np.ones_like(age)),
        free_left=in_all(free) - before(free) - free,
        joined=before(goes),
        adults_joined=before(goes * (age >= ADULT)),
    )
    person, weight = records.person[rows], records.extra["weight"][rows]
    if name == "parties":
        return Cases(person, asked[:7], 1 * (party > 0), weight, opens_group(household) & (size > 1))
    if name == "joins":
        return Cases(person, asked, goes, weight, party > 0)
    return Cases(person, (weekday[rows], age, remoteness[rows], size, party), kind, weight, free > goes)


def party_moments(records: Stays, moment: Moment, joint: np.ndarray) -> tuple[np.ndarray, Moment]:
    """A row of each joint outing, and its party's moment at home: that of one person who has just got up."""
    rows = np.flatnonzero(joint)
    members = pd.DataFrame({"row": rows, "age": moment.age[rows], "kind": moment.kind[rows]})
    members["works"] = members["kind"] == AT_WORK
    parties = members.groupby(records.extra["household"][rows]).agg(
        row=("row", "first"),
        age=("age", "min"),
        kind=("kind", "max"),
        works=("works", "any"),
        party=("row", "size"),
    )
    rows = parties["row"].to_numpy(np.int64)
    return rows, Moment(*[0] * len(Moment._fields))._replace(
        weekday=moment.weekday[rows],
        age=parties["age"].to_numpy(),
        remoteness=moment.remoteness[rows],
        kind=np.where(parties["works"], AT_WORK, parties["kind"]),
        party=parties["party"].to_numpy(),
    )
