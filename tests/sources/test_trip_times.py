import io

import pandas as pd
import pytest

from stsepr_mesa import InputError
from stsepr_mesa.sources.reading import read_inferring
from stsepr_mesa.sources.settings import SourceSettings

STATIONS = pd.DataFrame({"id": ["A", "B"], "lat": [48.88, 48.85], "lng": [2.35, 2.34]})


def times(columns, *rows, **settings):
    text = "\n".join([f"card,origin,destination,{columns}", *(f"a,A,B,{row}" for row in rows)])
    table, _, _ = read_inferring(
        pd.read_csv(io.StringIO(text)), SourceSettings(stations=STATIONS, **settings)
    )
    return table["datetime"].dt.strftime("%d %H:%M").tolist()


@pytest.mark.parametrize("date", ["start_date", "date"])
def test_each_end_may_have_its_own_date(date):
    row = "2024-01-15,08:50,2024-01-17,09:10"
    assert times(f"{date},start_time,end_date,end_time", row) == ["15 08:50", "17 09:10"]


def test_columns_called_utc_are_not_local():
    assert times("start_time_utc,end_time_utc", "2024-01-15 08:00,2024-01-15 08:30") == [
        "15 09:00",
        "15 09:30",
    ]


def test_no_trip_runs_backwards_through_a_clock_change():
    rows = "2024-03-31 02:50,2024-03-31 03:10", "2024-03-31 08:00,2024-03-31 08:30"
    assert times("start_time,end_time", *rows, timezone="Europe/Paris") == ["31 08:00", "31 08:30"]


def test_a_table_of_no_trips_says_so():
    with pytest.raises(InputError, match="has no records"):
        times("start_time,end_time")
