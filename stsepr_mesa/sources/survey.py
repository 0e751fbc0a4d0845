"""A travel survey as its agency publishes it, brought to the two tables of a `Survey`."""

from contextlib import closing, suppress

import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.messages import InputError, note, without_notes
from stsepr_mesa.data.columns import USUAL_NAMES
from stsepr_mesa.data.persons import require_whole_people
from stsepr_mesa.data.survey import PARTS, PURPOSES, Survey
from stsepr_mesa.data.tables import Source, read_blocks
from stsepr_mesa.data.times import shows
from stsepr_mesa.sources.diaries.account import give_account
from stsepr_mesa.sources.diaries.clock import DATED
from stsepr_mesa.sources.diaries.columns import KNOWN_NAMES, ROLES, assign_roles, read_tables, text_of
from stsepr_mesa.sources.diaries.days import match_days, read_ids
from stsepr_mesa.sources.diaries.labels import guess_purpose, read_modes, read_purposes
from stsepr_mesa.sources.diaries.people import describe_people
from stsepr_mesa.sources.diaries.places import AXES, find_destinations, find_homes, read_places, zone_centres
from stsepr_mesa.sources.diaries.traits import read_traits
from stsepr_mesa.sources.diaries.trips import are_whole, as_diaries, read_trips
from stsepr_mesa.sources.settings import SourceSettings

_FEW_DAYS = 30  # fewer show nothing of a kind of day
_SOME = 0.1  # a column that is filled less often tells nothing
_AT_HOME = 0.01  # fewer days without a trip are stray rows of a survey of travellers


def is_survey(records: Source, settings: SourceSettings) -> bool:
    """Whether the settings say so or, if they state no kind, the columns make it plain."""
    if is_called_survey(settings):
        return True
    if not looks_like_survey(records, settings):
        return False
    note('The table of records is read as kind = "survey", going by its columns.')
    return True


def is_called_survey(settings: SourceSettings) -> bool:
    """Whether the kind is "survey", or a setting is given that only a survey has."""
    own = ["persons"] * (settings.persons is not None) + [
        k for k in ("purposes", "modes") if getattr(settings, k)
    ]
    if own and "kind" in settings.model_fields_set and settings.kind != "survey":
        raise InputError(f'{own[0]} needs kind = "survey".')
    return settings.kind == "survey" or bool(own)


def looks_like_survey(records: Source, settings: SourceSettings) -> bool:
    """Whether records of no stated kind are people's trips with their purposes."""
    if "kind" in settings.model_fields_set or settings.stations is not None:
        return False
    if settings.columns.keys() & {"purpose", "departure"}:
        return True
    if settings.columns.keys() - set(ROLES):
        return False
    with suppress(InputError):  # the reader of records says what is wrong with the file
        return without_notes(lambda: _has_diaries(records, settings))
    return False


def read_survey(records: Source, settings: SourceSettings) -> Survey:
    """Read the trips in `records` and the people in `settings.persons`, and say what was understood.

    Beside the columns of a `Survey`, its people have a `respondent` and a `dwelling`, the same on all days.

    - Trips are ordered by `sequence`, or by time if there is none or it often contradicts the times. If
      only whole hours are given, each trip leaves at a drawn moment of its hour.
    - Numbered weekdays may count from Sunday or Monday, so the two on which few people commute are taken
      for the weekend. A day without a name counts as a weekday.
    - Negative codes mean no answer. A person's weight is shared among their days.
    - A home is the first that is known of: its coordinates, the end of a trip home, its zone's centre, and
      the day's first origin.
    - A survey lacks ages, modes or places if at most a tenth are known, a kind of day if it has under 30
      whole ones, days at home if under 1% have no trip, and travel times if a quarter of trips have none.
    """
    table, listing = read_tables(records, settings)
    if settings.each_alone and "uid" not in settings.columns:
        require_whole_people(table.name, table.chosen["uid"])
    centres = zone_centres(settings)
    purposes, modes = read_purposes(table, settings.purposes), read_modes(table, settings.modes)
    rows, form = read_trips(table, centres, settings)
    rows = rows.assign(purpose=purposes.codes, mode=modes.codes)
    persons = None
    if listing is not None:
        homes = read_places(listing, "home_", centres, settings, is_main=True)
        persons = read_ids(listing).join([read_traits(listing, settings), homes])

    days, rows, has_every_day = match_days(rows, table, persons, listing, settings.each_alone)
    trips, form = as_diaries(rows, table, form, settings.each_alone)
    for each in filter(None, (table, listing)):
        each.report()
    homes = find_homes(days, trips)
    trips[AXES] = find_destinations(trips, homes)
    whole = are_whole(days, trips, table, settings.each_alone)
    people = describe_people(days, trips, (listing or table).name, settings.each_alone)
    people = people.join(homes).assign(whole=whole)
    trips = trips[["person", "departure", "arrival", "purpose", "mode", *AXES]].reset_index(drop=True)

    names_households = any("household" in each.chosen for each in filter(None, (table, listing)))
    survey = Survey(people, trips, _lacks(people, trips, has_every_day), names_households)
    if "places" in survey.lacks and centres is None and "zone" in table.chosen:
        unplaced = (
            f"{table.name} gives its places as zones. To use them, set zones to a file of their positions."
        )
        if settings.each_alone:  # a release would spend its budget on a map of noise
            raise InputError(unplaced)
        note(unplaced)
    give_account(
        survey, table, listing, {"Times": form, "Purpose": purposes.describe(), "Mode": modes.describe()}
    )
    return survey


def _has_diaries(records: Source, settings: SourceSettings) -> bool:
    """Visits may have a purpose too, as a run's own stays do, but they have dates and no departure."""
    blocks = read_blocks(records, KNOWN_NAMES, chosen=settings.columns, encoding=settings.encoding)
    with closing(blocks):  # type: ignore[type-var]
        table = next(blocks)
    timestamps = [*table.find_all(USUAL_NAMES["datetime"] + USUAL_NAMES["date"])]
    assign_roles(table)
    if not table.chosen.keys() >= {"uid", "departure", "purpose"}:
        return False
    dated = [*timestamps, *(table.chosen[role] for role in ("departure", "day") if role in table.chosen)]
    if "date" not in table.chosen and not any(shows(table, column, DATED) for column in dated):
        return True
    labels = text_of(table, "purpose").unique()[:1000]
    return table.chosen["departure"].casefold().startswith("dep") and "home" in map(guess_purpose, labels)


def _lacks(people: pd.DataFrame, trips: pd.DataFrame, has_every_day: bool) -> frozenset[str]:
    weekend = people.loc[people["whole"], "weekday"] >= 5
    outings = trips[trips["purpose"] != PURPOSES.index("home")]
    has = {
        "households": people["household"].duplicated().any(),
        "ages": (people["age"] != NONE).mean() > _SOME,
        "weekdays": (~weekend).sum() >= _FEW_DAYS,
        "weekends": weekend.sum() >= _FEW_DAYS,
        "days at home": has_every_day and 1 - trips["person"].nunique() / len(people) >= _AT_HOME,
        "places": outings["lat"].notna().mean() > _SOME and people["lat"].notna().mean() > _SOME,
        "modes": (trips["mode"] != NONE).mean() > _SOME,
        "travel times": trips["arrival"].notna().any(),
    }
    return frozenset(part for part in PARTS if not has[part])
