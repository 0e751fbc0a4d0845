"""Whole tables that are wrong, and odd ones that are right."""

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.data.records import read_records
from stsepr_mesa.sources.account import describe_period
from stsepr_mesa.sources.geography import describe_place
from stsepr_mesa.sources.reading import read_inferring
from stsepr_mesa.sources.screening import screen
from stsepr_mesa.sources.settings import SourceSettings

MAY = pd.Timestamp("2023-05-08")
PARIS, ROME, NEW_YORK, TURIN, XIAN = (48.86, 2.35), (41.9, 12.5), (40.75, -73.97), (45.1, 7.6), (34.3, 108.9)


def town(people=12, each=25, days=14, centre=PARIS, spread=0.02, prefix="p", day=None):
    """Visits between 08:00 and 22:00, on days that are random unless given."""
    rng, size = np.random.default_rng(0), people * each
    day = rng.integers(days, size=size) if day is None else day
    seconds = np.round(day) * 86_400 + rng.integers(8 * 3600, 22 * 3600, size)
    lat, lng = rng.normal(centre, spread, (size, 2)).T
    uid = [f"{prefix}{number}" for number in np.repeat(range(people), each)]
    return pd.DataFrame({"uid": uid, "datetime": MAY + pd.to_timedelta(seconds, "s"), "lat": lat, "lng": lng})


def as_kind(kind, visits):
    """Payments and passages are trips of nine minutes."""
    if kind not in ("payment", "camera"):
        return visits
    end = visits["datetime"] + pd.Timedelta(minutes=9)
    return visits.assign(end_time=end, end_lat=visits["lat"] + 0.01, end_lng=visits["lng"])


def read(table, **settings):
    with collect_notes() as notes:
        records = read_inferring(table, SourceSettings(**settings))[0]
    return records, " ".join(notes)


def drive(start, uid="car"):
    minutes = np.arange(30)
    time, lat = pd.Timestamp(start) + pd.to_timedelta(minutes, "min"), 45.1 + minutes / 300
    return pd.DataFrame({"uid": uid, "datetime": time, "lat": lat, "lng": 7.6})


KINDS = ["check-ins", "cellular", "payment", "camera"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "dates",
    [
        ["2022-05-10"],
        ["2032-05-10"],
        ["2023-08-05"],
        ["1970-01-01"] * 60,
        ["1970-01-01", "2013-05-10", "2023-02-11", "2023-10-05", "2023-11-05", "2024-05-12"],
    ],
)
def test_stray_dates_are_named_and_left_out(kind, dates, caplog):
    visits = town()
    visits.loc[: len(dates) - 1, "datetime"] = pd.to_datetime(dates) + pd.to_timedelta(range(len(dates)), "h")
    records, notes = read(as_kind(kind, visits), kind=kind)
    pd.testing.assert_frame_equal(records, read(as_kind(kind, visits[len(dates) :]), kind=kind)[0])
    assert f"Left out {len(dates)} " in notes
    assert f"'p0' at {dates[0]}" in caplog.text
    assert "p0" not in notes
    assert "row 1, " in caplog.text
    assert len(read(as_kind(kind, visits), kind=kind, trust="dates")[0]) > len(records)


def test_a_stray_date_may_be_nearer_than_the_period_is_long():
    visits = town(people=50, days=200)
    visits.loc[0, "datetime"] = MAY - pd.Timedelta(days=70)
    assert read(visits)[0]["datetime"].min() >= MAY


@pytest.mark.parametrize(
    "day",
    [
        np.append(-130, 230 * np.sqrt(np.linspace(0, 1, 1199))),  # one early record, then people join
        60 * np.log(np.arange(1, 1201)),  # doubles every six weeks
        np.append(np.arange(200) % 5, 40 + np.arange(1000) % 14),  # five weeks are missing
        np.append(np.arange(50) % 4, 30 + np.arange(1150) % 92),  # an outage soon after the start
        np.append(np.arange(600) % 7, 365 + np.arange(600) % 7),  # a week in each of two years
    ],
)
def test_sparse_beginnings_and_gaps_stay_whole(day):
    assert len(read(town(people=24, each=50, day=day))[0]) == 1200


@pytest.mark.parametrize("days", [3, 200])
def test_an_unreturned_bike_makes_no_trip(days):
    trips = as_kind("payment", town(days=7).sort_values("datetime", ignore_index=True))
    trips.loc[0, "end_time"] += pd.Timedelta(days=days)
    records, notes = read(trips)
    pd.testing.assert_frame_equal(records, read(trips[1:])[0])
    assert "1 row with a trip of over 1,440 minutes" in notes


def test_long_trips_stay_where_they_are_usual():
    voyages = as_kind("payment", town(people=100, each=1))
    voyages["end_time"] += pd.Timedelta(days=3)
    assert len(read(voyages, columns={"uid": "uid"})[0]) == 200


@pytest.mark.parametrize("early", ["2019-07-01", "2023-04-01"])
def test_a_stray_fix_makes_no_stop(early):
    fixes = pd.concat([drive("2023-05-01 08:00"), drive("2023-04-01 08:00", "van")])
    stray = drive(early)[:1].assign(lat=45.0)
    pd.testing.assert_frame_equal(
        read(pd.concat([stray, fixes]), kind="vehicle")[0], read(fixes, kind="vehicle")[0]
    )


def test_a_silence_of_weeks_is_neither_a_stop_nor_a_trip():
    fixes = pd.concat([drive("2023-05-01 08:00"), drive("2023-05-02 08:00"), drive("2023-05-30 08:00")])
    stops, notes = read(fixes, kind="vehicle")
    assert (stops["leaving_datetime"] - stops["datetime"]).max() == pd.Timedelta(hours=23, minutes=31)
    assert stops["hop"].tolist() == [False, True, True, False, True]
    assert "Silences of over a week" in notes


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_bots_are_named_and_left_out(kind, caplog):
    people = town()
    bots = [town(1, each, prefix=f"bot{each}-") for each in (5000, 2000, 700)]
    table = as_kind(kind, pd.concat([people, *bots]))
    records, places, _ = read_inferring(table, SourceSettings(kind=kind))
    clean, own_places, _ = read_inferring(as_kind(kind, people), SourceSettings(kind=kind))
    pd.testing.assert_frame_equal(records, clean)
    assert places is None or places.equals(own_places)
    assert "'bot700-0'" in caplog.text
    assert "bot" not in read(table, kind=kind)[1]
    assert read(table, kind=kind, trust=["people"])[0]["uid"].nunique() == 15


def test_a_long_stay_or_a_fast_tracker_is_no_bot():
    resident = town(1, 1000, days=365, prefix="resident")
    assert read(pd.concat([town(days=365), resident]))[0]["uid"].nunique() == 13
    fast = drive(MAY, "fast").set_index("datetime").resample("1s").ffill().reset_index()
    fleet = pd.concat([fast, *(drive(MAY, f"car{number}") for number in range(10))])
    assert read(fleet, kind="vehicle")[0]["uid"].nunique() == 11


@pytest.mark.parametrize("size", [100_000, 4000])
def test_new_york_is_the_same_with_a_bot(real_data, size):
    real = read_records(real_data / "foursquare/trajectories_nyc.csv")
    bot = town(1, size, 91, NEW_YORK, prefix="bot")
    bot["datetime"] -= MAY - pd.Timestamp("2012-04-10")
    records, _, kind = read_inferring(pd.concat([real, bot]), SourceSettings())
    assert kind == "check-ins"
    pd.testing.assert_frame_equal(records, real)


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", ["foursquare/trajectories_london.csv", "cellular/hangzhou.csv", "vehicle/sf_cabs.csv.gz"]
)
def test_real_records_pass_untouched(real_data, file):
    records = read_records(real_data / file)
    with collect_notes() as notes:
        assert len(screen(records)) == len(records)
    assert notes == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("timezone", ["Asia/Shanghai", None])
def test_unmarked_times_can_be_on_another_clock(kind, timezone):
    local = town(centre=XIAN)
    in_utc = as_kind(kind, local.assign(datetime=local["datetime"] - pd.Timedelta(hours=8)))
    assert 'recorded_in = "UTC"' in read(in_utc, kind=kind, timezone=timezone)[1]
    records, notes = read(in_utc, kind=kind, timezone=timezone, recorded_in="UTC")
    pd.testing.assert_frame_equal(records, read(as_kind(kind, local), kind=kind, timezone="Asia/Shanghai")[0])
    assert "small hours" not in notes


def test_recorded_in_takes_any_zone_and_yields_to_marked_times():
    fixes = drive("2023-05-01 08:00")
    first = read(fixes, kind="vehicle", recorded_in="Europe/London")[0].iloc[0]
    assert str(first["datetime"]) == str(first["leaving_datetime"]) == "2023-05-01 09:00:00+02:00"
    marked = fixes.assign(datetime=fixes["datetime"].astype(str) + "Z")
    assert read(marked, kind="vehicle", recorded_in="Europe/London")[0]["datetime"][0].hour == 10


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("centre", "zone", "timezone"),
    [(NEW_YORK, "America/New_York", None), (PARIS, "Europe/Paris", None), (TURIN, *["Europe/Rome"] * 2)],
)
def test_swapped_axes_are_refused(kind, centre, zone, timezone):
    table = as_kind(kind, town(centre=centre[::-1]))
    with pytest.raises(InputError, match=f"swapped.*{zone}.*trust"):
        read(table, kind=kind, timezone=timezone)
    assert len(read(table, kind=kind, timezone=timezone, trust="places")[0]) >= 300


@pytest.mark.parametrize(
    ("centre", "days", "names"),
    [((5, 5), 14, {}), ((5, 5), 900, {}), ((20, 20), 900, {"lat": "y", "lng": "x"}), ((20, 20), 1, {})],
)
def test_metres_that_fit_within_degrees_are_refused(centre, days, names):
    yard = town(centre=centre, spread=3, days=days).rename(columns=names)
    with pytest.raises(InputError, match="metres"):
        read(yard, kind="check-ins")


def test_far_flung_but_true_places_are_read():
    cities = pd.concat([town(), town(centre=ROME, prefix="r")])
    country, island = town(centre=(39, -98), spread=5, days=300), town(centre=(4.18, 73.51), spread=0.003)
    for table in (cities, country, island, town(centre=(-77.85, 166.67), spread=0.003)):
        assert len(read(table)[0]) == len(table)
    time = pd.date_range(MAY, periods=1000, freq="2min")
    way = {"lat": np.linspace(35.9, 35.5, 1000), "lng": np.linspace(14.5, 23.6, 1000)}  # Malta to Crete
    assert len(read(pd.DataFrame({"uid": "ship", "datetime": time, **way}), kind="vehicle")[0]) == 2


def test_a_feed_of_buses_is_offered_its_kind():
    feed = drive(MAY).assign(origin="North", destination="South")
    with pytest.raises(InputError, match='set kind = "vehicle"'):
        read(feed)
    assert len(read(feed, kind="vehicle")[0]) == 2


def test_the_account_goes_to_the_console_only(caplog):
    _, notes = read(town().rename(columns={"uid": "user"}), timezone="Europe/Paris")
    assert notes == ""
    (account,) = caplog.messages
    assert "uid = 'user'" in account
    assert "12, with 300 records" in account
    assert "2023-05-08 to 2023-05-21 (14 days), on the clock of Europe/Paris" in account
    assert "48.9° N, 2.3° E (Europe/Paris)" in account or "48.9° N, 2.4° E (Europe/Paris)" in account


def test_places_and_periods_in_words():
    assert describe_place([-33.4, -33.5], [-70.6, -70.6]).endswith("70.6° W (America/Santiago), 11 km across")
    assert "and in Europe/Rome, 1,10" in describe_place(*zip(PARIS, PARIS, ROME, strict=True))
    assert describe_period(MAY, 1, None).startswith("2023-05-08 to 2023-05-08 (1 day), in local time")


def test_columns_may_be_given_by_position():
    assert SourceSettings(columns={"uid": 1}, station_columns={"lat": 2}).columns == {"uid": "1"}
