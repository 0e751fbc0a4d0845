"""What was understood of a survey, in a few lines for the console."""

from collections.abc import Mapping

import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.data.survey import PARTS, Survey
from stsepr_mesa.data.tables import Table
from stsepr_mesa.sources.account import say_account
from stsepr_mesa.sources.geography import describe_place


def give_account(survey: Survey, table: Table, listing: Table | None, lines: Mapping[str, str]) -> None:
    """`lines` tell how the times and labels were read."""
    people, trips = survey.people, survey.trips
    places = pd.concat([rows[["lat", "lng"]] for rows in (people, trips)]).dropna()
    households = people.groupby("respondent")["household"].min().nunique()
    within = "" if "households" in survey.lacks else f" in {households:,} households"
    weekends = f"{(people['weekday'] >= 5).mean():.0%} at weekends"
    if (people["weekday"] == NONE).all():
        weekends = "all taken for weekdays"
    at_home = 1 - trips["person"].nunique() / len(people)
    say_account(
        f'Read {table.name}{f" and {listing.name}" if listing else ""} as kind = "survey".',
        {
            "Trips": _columns(table),
            "Persons": _columns(listing) if listing else "",
            "People": f"{people['respondent'].nunique():,}{within}, with {len(trips):,} trips",
            "Days": f"{len(people):,}, {weekends}, {at_home:.0%} without a trip",
            **lines,
            "Place": describe_place(places["lat"], places["lng"]) if len(places) else "",
            "Lacks": ", ".join(part for part in PARTS if part in survey.lacks),
        },
    )


def _columns(table: Table) -> str:
    return ", ".join(role if name == role else f"{role} = {name!r}" for role, name in table.chosen.items())
