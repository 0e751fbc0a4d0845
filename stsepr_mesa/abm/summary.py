"""A run's measures, taken from its collector some people at a time, so that no whole table is in memory."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from stsepr_mesa.abm.friends import Friends
from stsepr_mesa.metrics.kinds import minutes
from stsepr_mesa.metrics.loops import in_turn
from stsepr_mesa.metrics.outages import Outages
from stsepr_mesa.metrics.registry import samples
from stsepr_mesa.metrics.summary import Summary, Totals
from stsepr_mesa.metrics.tracks import Tracks, is_placement
from stsepr_mesa.metrics.zones import Zones
from stsepr_mesa.space.tessellation import Tessellation

ROWS_AT_ONCE = 250_000


def summarise_parts(
    parts: Iterable[pd.DataFrame],
    tiles: Tessellation,
    friends: Friends | None,
    outages: Outages,
    zones: Zones | None,
) -> Summary:
    """What `summarise` gives for the whole table, from parts with tile numbers and whole people."""

    def measured(part: pd.DataFrame) -> tuple[Totals, tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        placed = is_placement(part)
        kept = ~(placed | outages.cover(part["datetime"])) if outages.spans else ~placed
        own, part = Totals(tiles, outages, zones), part[kept]
        tracks = Tracks(part, zones)
        own.count(tracks)
        for sample in samples(tracks, None):
            own.add(sample)
        minute = minutes(part["datetime"].to_numpy("datetime64[us]").view(np.int64))
        return own, (int(placed.sum()), (np.cumsum(placed) - 1)[kept], part["tile"].to_numpy(), minute)

    totals = Totals(tiles, outages, zones)
    for own, records in in_turn(measured, parts):
        totals.merge(own)
        if friends:
            friends.add(*records)
    for sample in friends.samples() if friends else ():
        totals.add(sample)
    return totals.summary()
