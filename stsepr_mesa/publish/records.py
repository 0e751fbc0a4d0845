"""Reading the real records so that nobody's rows change what is read of anyone else."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.stays import Stays, centres
from stsepr_mesa.data.survey import Survey
from stsepr_mesa.fitting.survey import as_stays, diary_rows
from stsepr_mesa.fitting.tiling import on_tiles
from stsepr_mesa.publish.public import Public
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources.reading import read_inferring
from stsepr_mesa.sources.settings import Kind, SourceSettings
from stsepr_mesa.sources.survey import read_survey
from stsepr_mesa.space.tessellation import OUTSIDE, outside_message


class _EachAlone(SourceSettings):
    each_alone = True


class Private(NamedTuple):
    """The real data. Only what goes by the settings and the header may be shown, such as `kind`."""

    stays: Stays  # on the public tiles, with a household as one person
    kind: Kind
    as_read: pd.DataFrame | Survey  # for the owner's own comparison

    @property
    def are_rides(self) -> bool:
        """Whether the records are entries and exits."""
        return "ride" in self.stays.extra


def read_private(scenario: Scenario, public: Public, is_survey: bool) -> Private:
    """What lies within the public map and period. Bots stay in, since the sums bound everyone."""
    assert scenario.records is not None
    given = {key: value for key, value in scenario.given.items() if key in SourceSettings.model_fields}
    settings = _EachAlone.model_validate(given | {"timezone": public.timezone})
    if is_survey:
        survey = read_survey(scenario.records, settings)
        return Private(_diaries(survey, public), "survey", survey)
    records, stations, kind = read_inferring(scenario.records, settings)
    if kind == "vehicle" and "kind" not in given:
        raise InputError(
            "The records look like raw GPS fixes. A release must not depend on that guess, "
            'so set kind = "vehicle".'
        )
    if stations is not None and scenario.stations is None:
        raise InputError(
            "Give the stations or towers as public, with --stations FILE. A list that is made from the "
            "records would show one that a single person used."
        )
    times = records["datetime"].dt.tz_convert(public.timezone)
    since = times.dt.tz_localize(None) - public.start
    within = since.between(pd.Timedelta(0), pd.Timedelta(days=public.days), "left")
    if not within.any():
        raise InputError(f"No record lies in the {public.days:g} days from {public.start:%Y-%m-%d}.")
    if not within.all():
        note(f"Left out {(~within).sum():,} of {len(records):,} records: they lie outside the period.")
    records = on_tiles(records.assign(datetime=times)[within], public.tiles, stations)
    return Private(replace(Stays.of_records(records), tiles=centres(public.tiles)), kind, records)


def _diaries(survey: Survey, public: Public) -> Stays:
    """With the survey's own weights, whose scale is private too. Places off the map are unknown."""
    # All days of everyone in a dwelling are one unit's. Its members' first days are one day, and so on.
    days = survey.people.assign(nth=survey.people.groupby("respondent").cumcount())
    people = days.assign(household=days.groupby(["dwelling", "nth"]).ngroup(), respondent=days["dwelling"])
    rows = diary_rows(replace(survey, people=people))
    placed = rows["lat"].notna().to_numpy()
    lat, lng = (rows[axis].to_numpy()[placed] for axis in ("lat", "lng"))
    tile = public.tiles.locate(lat, lng)
    if placed.any() and (tile == OUTSIDE).all():
        raise InputError(outside_message("places", "map", (public.tiles.locate(lng, lat) != OUTSIDE).any()))
    rows.loc[placed, "tile"] = np.where(tile == OUTSIDE, NONE, tile)
    weight = people["weight"].to_numpy()[rows["person"]]
    rows = rows.assign(weight=weight, placeless=True, shows_company=False)
    return replace(as_stays(rows), tiles=centres(public.tiles))
