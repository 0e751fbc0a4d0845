"""A travel survey as its agency publishes it, brought to the two tables of a `Survey`."""

from contextlib import closing

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.survey import PARTS, PURPOSES, Survey
from stsepr_mesa.data.tables import Source, Table, read_blocks, source_name
from stsepr_mesa.sources.account import say_account
from stsepr_mesa.sources.columns import missing
from stsepr_mesa.sources.diaries import order
from stsepr_mesa.sources.diaries.clock import read_clocks, read_durations
from stsepr_mesa.sources.diaries.columns import KNOWN_NAMES, assign_roles, read_tables
from stsepr_mesa.sources.diaries.days import match_days, read_ids
from stsepr_mesa.sources.diaries.labels import read_modes, read_purposes
from stsepr_mesa.sources.diaries.places import AXES, find_destinations, find_homes, read_places, zone_centres
from stsepr_mesa.sources.diaries.traits import decode_weekdays, draw_ages, read_traits
from stsepr_mesa.sources.geography import describe_place
from stsepr_mesa.sources.settings import SourceSettings

_FEW_DAYS = 30  # fewer show nothing of a kind of day
_FEW_TRIPS = 30  # so few may all leave on the hour by chance
_SOME = 0.1  # a column that is filled less often tells nothing
_COMMUTES = [PURPOSES.index("work"), PURPOSES.index("education")]


def is_survey(records: Source, settings: SourceSettings) -> bool:
    """Whether the settings say so or, if they state no kind, the columns make it plain."""
    if "kind" in settings.model_fields_set and settings.kind != "survey" and settings.persons is not None:
        raise InputError('persons needs kind = "survey".')
    if settings.kind == "survey" or settings.persons is not None:
        return True
    if "kind" in settings.model_fields_set or settings.stations is not None:
        return False
    if settings.purposes or settings.modes or "purpose" in settings.columns:
        return True
    blocks = read_blocks(records, KNOWN_NAMES, chosen=settings.columns, encoding=settings.encoding)
    with closing(blocks):  # type: ignore[type-var]
        table = next(blocks, None)
    if table is None or not _has_diaries(table):
        return False
    name = "the table" if isinstance(records, pd.DataFrame) else source_name(records)
    note(f'{name} is read as kind = "survey", going by its columns.')
    return True


def read_survey(records: Source, settings: SourceSettings) -> Survey:
    """Read the trips in `records` and the people in `settings.persons`, and say what was understood."""
    table, listing = read_tables(records, settings)
    for role, what in (("departure", "departure times"), ("purpose", "purposes")):
        if role not in table.chosen:
            raise missing(table, role, what)
    centres = zone_centres(settings)
    purposes, modes = read_purposes(table, settings.purposes), read_modes(table, settings.modes)
    trips, form = _read_trips(table, centres, settings)
    trips = order.on_the_day(trips.assign(purpose=purposes.codes, mode=modes.codes))
    persons = None
    if listing is not None:
        homes = read_places(listing, "home_", centres, settings, is_main=True)
        persons = read_ids(listing).join([read_traits(listing, settings), homes])

    days, trips, has_unlisted_days = match_days(trips, table, persons, listing)
    trips = table.leave_out(trips, _is_repeat(trips), "repeating an earlier row")
    is_blank = trips[["departure", "arrival"]].isna().all(axis=1) & (trips[["purpose", "mode"]] == NONE).all(
        axis=1
    )
    trips = order.in_order(trips[~is_blank.groupby(trips["person"]).transform("all")])
    if _gives_only_hours(trips, form):
        form = "whole hours, so each trip leaves at a drawn moment of its hour"
        trips = order.spread_over_hours(trips.assign(duration=trips["stated_duration"]))
    trips = order.with_arrivals(trips)
    for each in filter(None, (table, listing)):
        each.report()

    name = (listing or table).name
    homes = find_homes(days, trips)
    trips[AXES] = find_destinations(trips, homes)
    commutes = pd.Series(days.index.isin(trips.loc[trips["purpose"].isin(_COMMUTES), "person"]))
    people = pd.DataFrame(
        {
            "household": days["household"],
            "respondent": days["respondent"],
            "age": _ages(days, commutes, name),
            "weekday": _weekdays(days, commutes, name),
            "weight": _weights(days, name),
            "lat": homes["lat"],
            "lng": homes["lng"],
            "whole": _whole(days, trips, table),
        }
    )
    trips = trips[["person", "departure", "arrival", "purpose", "mode", *AXES]].reset_index(drop=True)
    at_home = not has_unlisted_days or bool(is_blank.any())
    survey = Survey(people, trips, _lacks(people, trips, at_home))
    if "places" in survey.lacks and centres is None and "zone" in table.chosen:
        note(f"{table.name} gives its places as zones. To use them, set zones to a file of their positions.")
    lines = {"Times": form, "Purpose": purposes.describe(), "Mode": modes.describe()}
    _give_account(survey, table, listing, lines)
    return survey


def _has_diaries(table: Table) -> bool:
    """Records may have a purpose too, as a run's own do, but not beside a departure without a date."""
    if "purpose" not in table.chosen and not any(
        table.find_all(["purpose", "trippurpose", "proposito", "motivo"])
    ):
        return False
    assign_roles(table)
    if not table.chosen.keys() >= {"uid", "departure", "purpose"}:
        return False
    column = table.chosen["departure"]
    if column.casefold().startswith("dep"):
        return True
    dated = "date" in table.chosen or table.text(column).head(100).str.len().max() > len("07:30:00 AM")
    return not dated and "day" not in table.chosen and not table.text(column).str.fullmatch(r"\d{9,}").any()


def _read_trips(
    table: Table, centres: pd.DataFrame | None, settings: SourceSettings
) -> tuple[pd.DataFrame, str]:
    places = pd.concat(
        [read_places(table, side, centres, settings, is_main=not side) for side in ("", "origin_", "home_")],
        axis="columns",
    )
    anywhere = places[AXES].fillna({axis: places[f"zone_{axis}"] for axis in AXES})
    times, form = read_clocks(table, anywhere, settings)
    trips = read_ids(table).join([read_traits(table, settings), places, times])
    trips["duration"] = trips["stated_duration"] = read_durations(table)
    trips["sequence"] = table.numbers(table.chosen["sequence"]) if "sequence" in table.chosen else np.nan
    return trips, form


def _is_repeat(trips: pd.DataFrame) -> pd.Series:
    """Two like trips can leave in one hour, but cannot take the same minutes or have the same number."""
    return trips.duplicated() & (trips["sequence"].notna() | (trips["arrival"] % HOUR > 0))


def _gives_only_hours(trips: pd.DataFrame, form: str) -> bool:
    on_the_hour = not (trips[["departure", "arrival"]] % HOUR > 0).any(axis=None)
    return on_the_hour and (form == "hours" or len(trips) >= _FEW_TRIPS)


def _ages(days: pd.DataFrame, commutes: pd.Series, name: str) -> pd.Series:
    ages = draw_ages(days)
    if ages.max() < 18 and ages.min() <= 2 and commutes.any():
        note(f"{name}: no age is above {ages.max():g}, so they are taken for codes of bands, and not used.")
        ages[:] = np.nan
    return ages.fillna(NONE).astype(int)


def _weekdays(days: pd.DataFrame, commutes: pd.Series, name: str) -> pd.Series:
    weekdays = days["weekday"].fillna(days["date"] % 7)
    if weekdays.isna().all() and days["weekday_code"].notna().any():
        weekdays = decode_weekdays(days["weekday_code"], commutes, name)
    return weekdays.fillna(weekdays.groupby(days["household"]).transform("first")).fillna(NONE).astype(int)


def _weights(days: pd.DataFrame, name: str) -> pd.Series:
    """A household's weight may stand in only one of its rows."""
    weights = days["weight"].fillna(days["weight"].groupby(days["household"]).transform("mean"))
    if weights.max() == 0:
        raise InputError(f"{name}: every weight is 0.")
    if weights.isna().all():
        return 1 / days.groupby("respondent")["which"].transform("size").pipe(lambda n: n * (1 / n).mean())
    if unweighted := weights.isna().sum():
        note(f"{name}: {unweighted:,} of the days have no weight, and get the average one.")
    return (weights / weights.mean()).fillna(1.0)


def _whole(days: pd.DataFrame, trips: pd.DataFrame, table: Table) -> np.ndarray:
    holes = order.holes(trips, timed=trips["arrival"].notna().mean() > 0.5)
    spoiled = {cause: trips.loc[rows, "person"] for cause, rows in holes.items() if rows.any()}
    whole = ~days.index.isin([person for persons in spoiled.values() for person in persons])
    causes = ", ".join(
        f"{persons.nunique():,} with {cause} (first at {table.row_name(persons.index.min())})"
        for cause, persons in spoiled.items()
    )
    if not whole[trips["person"]].any():
        raise InputError(f"{table.name} has no day of trips without a hole: {causes}.")
    if spoiled:
        note(f"{table.name}: {(~whole).sum():,} of {len(days):,} days have a hole: {causes}.")
    return whole


def _lacks(people: pd.DataFrame, trips: pd.DataFrame, at_home: bool) -> frozenset[str]:
    weekend = people.loc[people["whole"], "weekday"] >= 5
    outings = trips[trips["purpose"] != PURPOSES.index("home")]
    has = {
        "households": people["household"].duplicated().any(),
        "ages": (people["age"] != NONE).mean() > _SOME,
        "weekdays": (~weekend).sum() >= _FEW_DAYS,
        "weekends": weekend.sum() >= _FEW_DAYS,
        "days at home": at_home and trips["person"].nunique() < len(people),
        "places": outings["lat"].notna().mean() > _SOME and people["lat"].notna().mean() > _SOME,
        "modes": (trips["mode"] != NONE).mean() > _SOME,
        "travel times": (trips["arrival"] > trips["departure"]).mean() > _SOME,
    }
    return frozenset(part for part in PARTS if not has[part])


def _give_account(survey: Survey, table: Table, listing: Table | None, lines: dict[str, str]) -> None:
    people, trips = survey.people, survey.trips
    places = pd.concat([people[AXES], trips[AXES]]).dropna()
    households = "" if "households" in survey.lacks else f" in {people['household'].nunique():,} households"
    weekends = (people["weekday"] >= 5).mean()
    at_home = 1 - trips["person"].nunique() / len(people)

    def columns(table: Table | None) -> str:
        return ", ".join(f"{role} = {name!r}" for role, name in table.chosen.items()) if table else ""

    say_account(
        f'Read {table.name}{f" and {listing.name}" if listing else ""} as kind = "survey".',
        {
            "Trips": columns(table),
            "Persons": columns(listing),
            "People": f"{people['respondent'].nunique():,}{households}, with {len(trips):,} trips",
            "Days": f"{len(people):,}; {weekends:.0%} at weekends, {at_home:.0%} at home",
            **lines,
            "Place": describe_place(places["lat"], places["lng"]) if len(places) else "",
            "Lacks": ", ".join(part for part in PARTS if part in survey.lacks),
        },
    )
