"""A run's measures, taken from its collector some people at a time, so that no whole table is in memory."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from stsepr_mesa.abm.friends import Friends
from stsepr_mesa.metrics.kinds import minutes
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
    totals = Totals(tiles, outages, zones)
    for part in parts:
        placed = is_placement(part)
        person = np.cumsum(placed) - 1
        part = outages.leave_out(part[~placed])
        tracks = Tracks(part, zones)
        totals.count(tracks)
        for sample in samples(tracks, None):
            totals.add(sample)
        if friends:
            minute = minutes(part["datetime"].to_numpy("datetime64[us]").view(np.int64))
            friends.add(int(placed.sum()), person[part.index], part["tile"].to_numpy(), minute)
    for sample in friends.samples() if friends else ():
        totals.add(sample)
    return totals.summary()
