"""A survey's tables, and what agencies call their columns."""

from collections.abc import Mapping
from itertools import product

import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.columns import USUAL_NAMES, check_keys, plain, spellings
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.sources.columns import missing
from stsepr_mesa.sources.settings import SourceSettings

# By these a header is found.
KNOWN_NAMES = ["uid", "household", "age", "purpose", "mode", "datetime", "lat", "lng"]
_THINGS = {
    "lat": "lat latitude latitud y ycoord coordy",
    "lng": "lng lon long longitude longitud x xcoord coordx",
    "zone": "zone zoneid taz zona tract",
}
_HOME = "home household hh residence hogar"
_ORIGIN = "origin orig o from start origen"
_DESTINATION = "destination dest d to end destino"
_CLOCK = "time datetime timestamp hour hhmm minutes minute min timemin seconds hora"


def _joined(sides: str, things: str) -> str:
    return " ".join(f"{side}{thing} {thing}{side}" for thing, side in product(things.split(), sides.split()))


# As `plain` spells them. Where a file has several, the earliest wins.
_OF_PEOPLE = {
    "uid": "uid personid person perid pid personno personnumber personnum pernum perno persona idpersona "
    "personaid pessoa personne respondent member memberid personday persondayid "
    + " ".join(USUAL_NAMES["uid"]),
    "household": " ".join(USUAL_NAMES["household"]),
    "age": " ".join(USUAL_NAMES["age"]),
    "weight": "personweight perweight pweight wtperfin factorpersona weight weights wgt wt expansionfactor "
    "expansion expfactor factor factorexpansion factordeexpansion fexp peso ponderador poids gewicht "
    "householdweight hhweight wthhfin factorhogar dayweight tripweight",
    "date": "traveldate diarydate surveydate tripdate date fecha datum data",
    "weekday": "weekday dayofweek dayoftheweek dow traveldow travday diasemana diadelasemana wochentag",
    "day": "day daynum daynumber dayno diaryday travelday dayid dia jour tag",
    **{f"home_{ours}": _joined(_HOME, usual) for ours, usual in _THINGS.items()},
}
_OF_TRIPS = {
    "sequence": "sequence seq tripnumber tripnum tripno tripnr tripseq tripsequence triporder tdtrpnum order "
    "orden numeroviaje nviaje tripid viaje idviaje",
    "departure": "departure depart dep departedat startedat strttime salida horaini abfahrt "
    + _joined("departure depart dep start tripstart leave salida inicio", _CLOCK)
    + " start datetime time hour hora",
    "arrival": "arrival arrive arr arrivedat endedat finishedat llegada ankunft "
    + _joined("arrival arrive arr end tripend llegada fin", _CLOCK)
    + " end",
    "departure_minute": _joined("departure depart dep start salida", "minute min minuto"),
    "arrival_minute": _joined("arrival arrive arr end llegada", "minute min minuto"),
    "duration": "duration durationmin durationminutes tripduration traveltime traveltimemin travelminutes "
    "trvlcmin duracion tiempoviaje",
    "purpose": " ".join(USUAL_NAMES["purpose"]),
    "mode": " ".join(USUAL_NAMES["mode"]),
    **{f"origin_{ours}": _joined(_ORIGIN, usual) for ours, usual in _THINGS.items()},
    **{ours: f"{_joined(_DESTINATION, usual)} {usual}" for ours, usual in _THINGS.items()},
}
_TRIPS = _OF_PEOPLE | _OF_TRIPS
# In a table of persons, a place is the home.
_PERSONS = _OF_PEOPLE | {
    f"home_{ours}": f"{_OF_PEOPLE[f'home_{ours}']} {usual}" for ours, usual in _THINGS.items()
}
ROLES = (*_TRIPS, "persons_uid")


def read_tables(records: Source, settings: SourceSettings) -> tuple[Table, Table | None]:
    """The trips and any persons. The `chosen` of each holds the column of every role that it fills."""
    check_keys("columns", settings.columns, ROLES)
    trips = _read(records, "The table of trips", settings.columns, settings)
    assign_roles(trips)
    persons = None
    if settings.persons is not None:
        named = {role: name for role, name in settings.columns.items() if not name.isdecimal()}
        named = {f"home_{ours}": named[ours] for ours in _THINGS if ours in named} | named
        if "persons_uid" in settings.columns:
            named["uid"] = settings.columns["persons_uid"]
        persons = _read(settings.persons, "The table of persons", named, settings)
        # A weight or age that the user named among the trips is not looked for among the persons.
        taken = [key for key in ("age", "weight") if key in named and not _called(persons, named[key])]
        assign_roles(persons, {role: usual for role, usual in _PERSONS.items() if role not in taken})
    tables = [table for table in (trips, persons) if table]
    for name in settings.columns.values():
        if not name.isdecimal() and not any(_called(table, name) for table in tables):
            raise InputError(
                " ".join(
                    f"{table.name} has no column {name!r}. {table.describe_columns()}" for table in tables
                )
            )
    for table in tables:
        if "uid" not in table.chosen:
            raise missing(table, "uid", "people")
    for role, what in (("departure", "departure times"), ("purpose", "purposes")):
        if role not in trips.chosen:
            raise missing(trips, role, what)
    return trips, persons


def assign_roles(table: Table, usual: Mapping[str, str] = _TRIPS) -> None:
    """Keep those of the user's columns that this table has, and add the usual ones for the other roles."""
    roles = {
        role: found
        for role, name in table.chosen.items()
        if role in usual and (found := _called(table, name))
    }
    table.chosen = roles
    for role, names in usual.items():
        if role not in roles and (found := next(table.find_all(names.split()), None)):
            roles[role] = found
    for role in roles:
        table.require(role)  # refuses two columns of one name


def text_of(table: Table, role: str) -> pd.Series:
    """A role's cells, all empty if no column fills it."""
    if role not in table.chosen:
        return pd.Series("", table.frame.index, dtype="str")
    return table.text(table.chosen[role])


def _called(table: Table, name: str) -> str | None:
    if name in table.frame.columns:
        return name
    return next((column for column in table.frame.columns if plain(name) in spellings(column)), None)


def _read(source: Source, frame_name: str, chosen: Mapping[str, str], settings: SourceSettings) -> Table:
    table = read_table(source, KNOWN_NAMES, chosen=chosen, encoding=settings.encoding)
    if isinstance(source, pd.DataFrame):
        table.name = frame_name
    if table.frame.empty:
        raise table.nothing_left("rows")
    return table
