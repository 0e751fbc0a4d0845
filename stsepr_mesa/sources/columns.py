"""What people call the columns of records made at stations."""

from itertools import product

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.columns import USUAL_NAMES, spellings
from stsepr_mesa.data.persons import person_column, why_no_person
from stsepr_mesa.data.tables import Table

_STARTS = ("origin", "start", "from", "entry", "tapin", "checkin", "in", "boarding", "departure", "o")
_ENDS = ("destination", "end", "to", "exit", "tapout", "checkout", "out", "alighting", "arrival", "stop", "d")
_PLACES = ("stationid", "station", "stopid", "stop", "cameraid", "camera", "gantryid", "gantry", "plaza")
_TIMES = tuple(name + zone for name in ("datetime", "timestamp", "time", "date") for zone in ("", "utc"))
_DATES = _TIMES[-2:]
_TAPS = ("tap", "transaction")
TOWERS = ["towerid", "tower", "celltowerid", "celltower", "cellid", "cell", "antennaid", "antenna"]
PLATES = ["plateid", "plate", "licenseplate", "licenceplate", "tagid"]


def _joined(sides: tuple[str, ...], things: tuple[str, ...]) -> list[str]:
    return [side + thing for thing, side in product(things, sides)]


# As `plain` spells them. Where a file has several, the earliest wins.
_USUAL = {
    "uid": [*PLATES, "cardid", "cardnumber", "cardno", "card", *USUAL_NAMES["uid"]],
    "datetime": [*_joined(_STARTS, _TIMES), *USUAL_NAMES["datetime"], *_joined(_TAPS, _TIMES)],
    "date": [*_joined(_STARTS, _DATES), *USUAL_NAMES["date"], *_joined(_TAPS, _DATES)],
    "time": USUAL_NAMES["time"],
    "lat": [*USUAL_NAMES["lat"], *_joined(_STARTS, ("lat", "latitude", "stationlatitude"))],
    "lng": [*USUAL_NAMES["lng"], *_joined(_STARTS, ("lng", "lon", "longitude", "stationlongitude"))],
    "origin": [*_joined(_STARTS, _PLACES), "originid", "origin", "from"],
    "destination": [*_joined(_ENDS, _PLACES), "destinationid", "destination", "to"],
    "end_datetime": [*_joined(_ENDS, _TIMES), "endedat"],
    "end_date": _joined(_ENDS, _DATES),
    "end_lat": _joined(_ENDS, ("lat", "latitude", "stationlatitude")),
    "end_lng": _joined(_ENDS, ("lng", "lon", "longitude", "stationlongitude")),
    "station": [*_PLACES, *TOWERS, "tile", "siteid", "site", "locationid", "location", "loc"],
    "direction": ["direction", "inout", "entryexit", "tap", "taptype"],
}
ROLES = tuple(_USUAL)


def assign_roles(table: Table) -> dict[str, str]:
    """The column of each role that the table fills: the one that the user chose, or a usual one."""
    roles = {role: table.require(role) for role in table.chosen}
    if "uid" not in roles and (person := person_column(table, _USUAL["uid"])):
        roles["uid"] = person
    for role, usual in _USUAL.items():
        free = [name for name in table.frame.columns if name not in roles.values()]
        found = next((name for word in usual for name in free if word in spellings(name)), None)
        if role not in (*roles, "uid") and found:
            roles[role] = found
    table.chosen = roles
    return {role: table.require(role) for role in roles}  # refuses two columns of one name


def missing(table: Table, role: str, what: str) -> InputError:
    """The error for a role that no column fills."""
    cause = why_no_person(table, _USUAL["uid"]) if role == "uid" else ""
    return InputError(
        f"{table.name} has no column of {what}. {cause}{table.describe_columns()} "
        f"Name it in the columns setting, such as {table.example(role)}."
    )
