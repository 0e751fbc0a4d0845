"""Reading a run's stays as days."""

import pandas as pd

from stsepr_mesa import MobilityModel
from stsepr_mesa.space.sphere import haversine_km


def lived(scenario, **options):
    model = MobilityModel(scenario, engine="compiled", **options)
    model.run_to_end()
    return model


def trips_of(model):
    """The stays that a trip leads to, with its `departure`, `km` and `hours`, and the `day` from dawn."""
    stays = model.stays()
    before = stays.groupby("uid").shift()
    departure = before["leaving_datetime"]
    return stays.assign(
        departure=departure,
        km=haversine_km(stays["lat"], stays["lng"], before["lat"], before["lng"]),
        hours=(stays["datetime"] - departure) / pd.Timedelta(hours=1),
        clock=departure.dt.hour + departure.dt.minute / 60,
        day=(departure.dt.tz_localize(None) - pd.Timedelta(hours=4)).dt.normalize(),
    ).dropna(subset="departure")


def at_home_by_night(model):
    """The share of people at home at 03:30, on each date."""
    stays = model.stays()
    home = stays[stays["purpose"] == "home"]
    first = stays["datetime"].min().normalize() + pd.Timedelta(hours=3.5)
    nights = pd.date_range(first, stays["leaving_datetime"].max(), freq="D")
    counts = [((home["datetime"] <= night) & (night < home["leaving_datetime"])).sum() for night in nights]
    return pd.Series(counts, nights) / stays["uid"].nunique()
