"""A run's measures, taken from its collector some people at a time, so that no whole table is in memory."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from stsepr_mesa.abm.friends import Friends
from stsepr_mesa.data.stays import Stays, centres
from stsepr_mesa.metrics.loops import in_turn
from stsepr_mesa.metrics.outages import Outages
from stsepr_mesa.metrics.registry import samples
from stsepr_mesa.metrics.summary import Summary, Totals
from stsepr_mesa.metrics.tracks import is_placement, record_ends
from stsepr_mesa.metrics.zones import Zones
from stsepr_mesa.space.tessellation import Tessellation

ROWS_AT_ONCE = 250_000
MEASURED = ("datetime", "leaving_datetime", "tile", "action")  # columns, beside `uid`


def _records(part: pd.DataFrame, tiles: pd.DataFrame, zone: np.ndarray | None, outages: Outages) -> Stays:
    """What `Tracks` would make of a part, which needs no sorting: each person's placement comes first."""
    placed, times = is_placement(part), part["datetime"]
    kept = np.flatnonzero(~(placed | outages.cover(times)) if outages.spans else ~placed)
    heads = np.flatnonzero(placed)
    person = np.repeat(np.arange(len(heads)), np.diff(np.searchsorted(kept, heads), append=len(kept)))
    start, leaving = (part[name].array.asi8.take(kept) for name in ("datetime", "leaving_datetime"))
    tile, end = part["tile"].to_numpy().take(kept), record_ends(person, start, leaving)
    people, extra = pd.Index(part["uid"].take(heads)), {} if zone is None else {"zone": zone.take(tile)}
    return Stays(person, tile, start, end, people, tiles, times.dt.tz, extra)


def summarise_parts(
    parts: Iterable[pd.DataFrame],
    tiles: Tessellation,
    friends: Friends | None,
    outages: Outages,
    zones: Zones | None,
    every: int = 1,
) -> Summary:
    """What `summarise` gives for the whole table, from parts with tile numbers and whole people.

    The measures of one person at a time may take only one part in `every`. The totals, the visits to
    tiles and the measures of friends need everyone.
    """

    places = centres(tiles)
    zone = None if zones is None else zones.locate(tiles.lat, tiles.lng)

    def measured(numbered: tuple[int, pd.DataFrame]) -> tuple[Totals, Stays]:
        number, part = numbered
        own, records = Totals(tiles, outages, zones), _records(part, places, zone, outages)
        present = records.present()
        own.count(present)
        for sample in () if number % every else samples(present, None):
            own.add(sample)
        return own, records

    totals = Totals(tiles, outages, zones)
    for own, records in in_turn(measured, enumerate(parts)):
        totals.merge(own)
        if friends:
            friends.add(records)
    for sample in friends.samples() if friends else ():
        totals.add(sample)
    return totals.summary()
