"""Whose record each row is. A row number must not split one person, nor an odd name merge many."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.cleaning import microseconds
from stsepr_mesa.data.columns import USUAL_NAMES, plain, spellings
from stsepr_mesa.data.coordinates import is_off_the_globe
from stsepr_mesa.data.parts import are_arbitrary_cuts, short_names
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.values import as_numbers
from stsepr_mesa.space.sphere import haversine_km

_FEW_ROWS = 10  # so few may well all be different people's
_NEARLY_ALL = 0.9
_SAMPLE = 10_000
_TRACKS = [name + end for name in ("trajectory", "traj", "track") for end in ("id", "")]
# Columns that tell of a fix or a place, never of who was there.
_NO_PERSON = re.compile(
    r"(venue|place|location|poi|tile|zone|station|cell|tower|category|speed|alt|ele|acc|heading|bearing|course"
    r"|sat|.dop|battery|provider|mode|activity|purpose|action|occup|address|note|comment|leaving|finished).*"
)
_LIKE_AN_ID = re.compile(r".*(id|name|key|hash|number|no|nr|code)")
_TRACKED_MINUTES = 5
# Nobody covers this much at this speed and then turns aside, as the mixed records of several people do.
_DART_KM, _DART_KMH, _DART_SHARE = 0.3, 250, 0.03


def person_column(table: Table, usual: Sequence[str]) -> str | None:
    """The column that the user chose, or else the first with a usual name whose values recur."""
    if "uid" in table.chosen:
        return table.require("uid")
    named = [*table.find_all(usual)]
    # A block shows too little of a table to tell.
    recurring = (name for name in named if table.is_block or _recurs(table, name))
    return next(recurring, None) or next(
        (name for name in named if len(table.frame) < _FEW_ROWS and plain(name) != "id"), None
    )


def require_whole_people(name: str, column: str | None) -> None:
    """Refuse ids that were only guessed, and may each stand for a part of someone's records."""
    if column is None or plain(column) in (*_TRACKS, "personday", "persondayid"):
        found = "no column of people" if column is None else f"only {column!r} for its people"
        raise InputError(
            f"{name} has {found}, and the guarantee needs one id for all of a person's records. Name "
            'that column with columns = {uid = "its name"}, or set uid = "file" if each file is a person.'
        )


def why_no_person(table: Table, usual: Sequence[str]) -> str:
    """A sentence on the column that `person_column` passed over, if there is one."""
    name = next(table.find_all(usual), None)
    return f"The values of {name!r} do not recur, so they name rows, not people. " if name else ""


def _recurs(table: Table, column: str) -> bool:
    ids = table.text(column)
    ids = ids[ids != ""]
    if len(ids) < 2:
        return len(table.frame) < 2 or ids.empty  # `read_records` then tells of the missing ids
    if plain(column) != "id":
        again = ids.head(_SAMPLE) if ids.head(_SAMPLE).duplicated().mean() > 0.5 else ids
        again = again[again.isin(again[again.duplicated()].head(_SAMPLE // 100))].head(_SAMPLE)
        rows = pd.DataFrame(table.frame.loc[again.index]).astype("str")
        return bool(again[~rows.duplicated().to_numpy()].duplicated().any())  # a row given twice is no proof
    distinct = ids.nunique()
    if distinct > _NEARLY_ALL * len(ids):
        return False
    if (as_numbers(ids.head(_SAMPLE)).diff().abs() == 1).mean() <= _NEARLY_ALL:
        return True
    # Row numbers start again in each file, and in files that were pasted together.
    return len(ids) / distinct > max(_FEW_ROWS, len(table.parts.paths))


def read_persons(table: Table, records: pd.DataFrame, used: Sequence[str]) -> tuple[pd.Series, str | None]:
    """Each row's id, and their column. Without one, each file is a person.

    `records` has the rows' times and positions, which were read from the `used` columns.
    """
    column = person_column(table, USUAL_NAMES["uid"])
    if column is None and (column := person_column(table, _TRACKS)):
        note(f"{table.name} has no column of people, so each {column!r} is taken as one person.")
    if column is not None:
        return table.ids(column), column

    paths = table.parts.paths
    is_one = len(paths) < 2 or are_arbitrary_cuts(paths)
    owner = np.zeros(len(records), int) if is_one else table.parts.numbers(records.index)
    doubt = _sign_of_several(table, records.assign(owner=owner).dropna(), used)
    if doubt is not None:
        why = why_no_person(table, USUAL_NAMES["uid"])
        lacking = "column of people" if why else "'uid' column"
        raise InputError(
            f"{table.name} has no {lacking}. {why}{doubt}"
            f"{table.describe_columns()} Name the people's in the columns setting, such as "
            f'{table.example("uid")}, or set uid = "file" there if each file is one person.'
        )
    whose = "it is read as one person" if is_one else f"each of its {len(paths):,} files is one person"
    note(f"{table.name} has no column of people, so {whose}.")
    names = short_names(paths) if len(paths) == 1 or not is_one else ["1"]
    return pd.Series(pd.array(names, dtype="str").take(owner), records.index), None


def _sign_of_several(table: Table, records: pd.DataFrame, used: Sequence[str]) -> str | None:
    """Why an owner's rows may be those of several people, or None if nothing suggests it."""
    rows = records[~is_off_the_globe(records)].sort_values(["owner", "datetime"], kind="stable")
    lat, lng = rows["lat"].to_numpy(), rows["lng"].to_numpy()
    same = np.diff(rows["owner"]) == 0
    km = haversine_km(lat[:-1], lng[:-1], lat[1:], lng[1:])
    hours = np.diff(microseconds(rows["datetime"])) / 3.6e9
    turns = haversine_km(lat[:-2], lng[:-2], lat[2:], lng[2:]) < _NEARLY_ALL * (km[:-1] + km[1:])
    darts = (same & (km > np.maximum(_DART_KM, _DART_KMH * hours)))[:-1] & turns
    clashes = same & (hours == 0) & (km > _DART_KM)
    mixed = max(darts.sum(), clashes.sum()) > max(3, _DART_SHARE * len(rows))
    is_track = not mixed and hours[same].any() and np.median(hours[same]) * 60 <= _TRACKED_MINUTES

    passed_over = [*table.find_all(USUAL_NAMES["uid"])]
    for name in table.frame.columns[~table.frame.columns.duplicated(keep=False)]:
        if name in (*used, *passed_over) or (is_track and not _LIKE_AN_ID.fullmatch(plain(name))):
            continue
        if _may_hold_people(table, name, rows["owner"]):
            return f"The column {name!r} may tell people apart. "
    if mixed:
        return "Its records jump about faster than one person can. "
    return "" if passed_over and not is_track else None


def _may_hold_people(table: Table, name: str, owner: pd.Series) -> bool:
    times = {*USUAL_NAMES["datetime"], *USUAL_NAMES["date"], *USUAL_NAMES["time"], *USUAL_NAMES["offset"]}
    if not name or _NO_PERSON.fullmatch(plain(name)) or spellings(name) & times:
        return False
    if table.frame[name].dtype.kind in "Mmb" or table.frame[name].dtype.name == "geometry":
        return False
    values = table.text(name)[owner.index]
    if (as_numbers(values.head(_SAMPLE)) % 1 > 0).any():
        return False
    pairs = pd.DataFrame({"owner": owner, "value": values})[values != ""]
    distinct = pairs.drop_duplicates()
    return distinct["owner"].duplicated().any() and len(distinct) <= _NEARLY_ALL * len(pairs)
