"""Travel surveys, in the many shapes in which agencies publish them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pandas.testing import assert_frame_equal

from stsepr_mesa import InputError, Scenario
from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.data.survey import DAWN, MODES, PURPOSES
from stsepr_mesa.sources.reading import read_inferring, read_source
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.sources.survey import is_survey, read_survey
from tests.surveys import WEEKDAYS, made_up_survey, survey_files, survey_tables

PERSONS, TRIPS = survey_tables()
MONDAY = pd.Timestamp("2023-05-15")
AXES = ["lat", "lng"]


@pytest.fixture(scope="module")
def usual():
    return made_up_survey()


def read(trips=TRIPS, persons=PERSONS, **settings):
    with collect_notes() as notes:
        survey = read_survey(trips, SourceSettings(persons=persons, **settings))
    return survey, " ".join(notes)


def diary(*trips, **settings):
    """One person's trips, each "departure arrival purpose" and perhaps a mode, beside a plain day."""
    rows = [(0, *trip.split(), "car")[:5] for trip in trips]
    rows += [(1, "08:10", "08:20", "work", "car"), (1, "17:10", "17:20", "home", "car")]
    table = pd.DataFrame(rows, columns=["uid", "departure", "arrival", "purpose", "mode"])
    survey, notes = read(table.assign(**settings), None)
    return survey.trips.query("person == 0"), survey.people["whole"][0], notes


def assert_same(survey, other):
    assert_frame_equal(survey.people, other.people)
    assert_frame_equal(survey.trips, other.trips)
    assert survey.lacks == other.lacks


def minutes(clocks):
    return (pd.to_timedelta(clocks + ":00").dt.total_seconds() // 60).astype(int)


def with_times(write):
    return TRIPS.assign(**{end: write(minutes(TRIPS[end])) for end in ("departure", "arrival")})


def dates(rows):
    return MONDAY + pd.to_timedelta(rows["uid"].map(PERSONS["weekday"]).map(WEEKDAYS.index), "D")


def test_the_two_tables_hold_what_the_files_say(usual):
    people, trips = usual.people, usual.trips
    assert not usual.lacks
    assert people["whole"].all()
    assert_frame_equal(people[["household", "age", *AXES]], PERSONS[["household", "age", *AXES]])
    assert [WEEKDAYS[day] for day in people["weekday"]] == [*PERSONS["weekday"]]
    assert np.allclose(people["weight"], PERSONS["weight"] / PERSONS["weight"].mean())
    assert [*trips["person"]] == [*TRIPS["uid"]]
    assert [PURPOSES[code] for code in trips["purpose"]] == [*TRIPS["purpose"]]
    assert [MODES[code] for code in trips["mode"]] == [*TRIPS["mode"]]
    assert [*trips["arrival"]] == [*minutes(TRIPS["arrival"]) * 60]
    assert_frame_equal(trips[AXES], TRIPS[AXES])


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: table.to_csv(path, index=False),
        lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="utf-16"),
        lambda table, path: path.write_text("Travel survey\n\n" + table.to_csv(index=False, sep="\t")),
    ],
)
def test_files_read_as_frames_do(tmp_path, usual, save):
    save(TRIPS, tmp_path / "t.csv")
    save(PERSONS, tmp_path / "p.csv")
    assert_same(read(tmp_path / "t.csv", tmp_path / "p.csv")[0], usual)


def test_the_order_of_rows_and_repeats_make_no_difference(usual):
    trips = pd.concat([TRIPS, TRIPS.head(3)]).sample(frac=1, random_state=0)
    survey, notes = read(trips, PERSONS.sample(frac=1, random_state=0))
    assert_same(survey, usual)
    assert "left out 3 rows repeating" in notes


def test_a_line_of_units_is_no_person(usual):
    units = pd.DataFrame({"uid": ["id"], "age": "years", "lat": "degrees"})
    survey, notes = read(TRIPS, pd.concat([units, PERSONS]))
    assert_same(survey, usual)
    assert "1 row with nothing but an id" in notes


def test_persons_may_be_numbered_within_households(usual):
    numbers = PERSONS.groupby("household").cumcount() + 1
    persons = PERSONS.drop(columns=["uid", "household"]).assign(
        HOUSEID=PERSONS["household"], PERSONID=numbers
    )
    trips = TRIPS.drop(columns="uid").assign(
        hh_id=TRIPS["uid"].map(PERSONS["household"]), person_no=TRIPS["uid"].map(numbers).map("{:02}".format)
    )
    assert_same(read(trips, persons)[0], usual)
    with pytest.raises(InputError, match="no column of households"):
        read(trips.drop(columns="hh_id"), persons)
    with pytest.raises(InputError, match=r"already has a row.*household"):
        read(trips, persons.drop(columns="HOUSEID"))
    with pytest.raises(InputError, match="may cover several people or days"):
        read(trips.drop(columns="hh_id"), None)


def test_columns_names_those_of_either_table(usual):
    trips = TRIPS.rename(columns={"uid": "WHO", "purpose": "Q7", "lat": "N2", "lng": "E2"})
    persons = PERSONS.rename(columns={"uid": "KEY", "weight": "W", "lat": "N", "lng": "E"})
    columns = {"uid": "WHO", "persons_uid": "KEY", "purpose": "Q7", "weight": "W"}
    columns |= {"lat": "N2", "lng": "E2", "home_lat": "N", "home_lng": "E"}
    assert_same(read(trips, persons, columns=columns)[0], usual)
    with pytest.raises(InputError, match="no column 'Q8'"):
        read(trips, persons, columns=columns | {"mode": "Q8"})


@pytest.mark.parametrize(
    ("trips", "persons", "message"),
    [
        (TRIPS.drop(columns="purpose"), PERSONS, "no column of purposes"),
        (TRIPS.drop(columns="departure"), PERSONS, "no column of departure times"),
        (TRIPS.drop(columns="lng"), PERSONS, "goes with 'lat'"),
        (TRIPS, PERSONS.drop(columns="uid"), "persons has no column of people"),
        (TRIPS.head(0), PERSONS, "no rows"),
        (TRIPS.assign(uid=TRIPS["uid"] + 1000), PERSONS, "'1000' is not in The table of persons"),
        (TRIPS.assign(uid=TRIPS.index), None, "may number the trips"),
        (TRIPS.assign(departure="early"), PERSONS, "row 1: 'early'.*not a time of day"),
        (TRIPS.assign(departure=TRIPS["arrival"], arrival=TRIPS["departure"]), PERSONS, "100% of the days"),
        (with_times(lambda m: m // 30), PERSONS, "periods rather than hours"),
        (TRIPS.assign(lat=TRIPS["lat"] * 1e5), PERSONS, "metres"),
        (TRIPS, PERSONS.assign(lat=PERSONS["lng"], lng=PERSONS["lat"]), "swapped"),
        (TRIPS, PERSONS.assign(weight=0), "every weight is 0"),
        (TRIPS, PERSONS.assign(weekday=PERSONS["uid"] % 3), "may count from Sunday or from Monday"),
    ],
)
def test_a_misread_survey_is_refused(trips, persons, message):
    with pytest.raises(InputError, match=message):
        read(trips, persons)


@pytest.mark.parametrize(
    "write",
    [
        lambda m: m,
        lambda m: m * 60,
        lambda m: m / 60,
        lambda m: m / 1440,
        lambda m: m // 60 * 100 + m % 60,
        lambda m: (m // 60 * 100 + m % 60).map("{:04}".format),
        lambda m: (m // 60 * 100 + m % 60) * 100,
        lambda m: m // 60 + m % 60 / 100,
        lambda m: (MONDAY + pd.to_timedelta(m, "min")).dt.strftime("%I:%M %p"),
        lambda m: (MONDAY + pd.to_timedelta(m, "min")).dt.strftime("%Hh%M"),
        lambda m: (MONDAY + pd.to_timedelta(m, "min")).dt.time,
        lambda m: pd.Timestamp("1899-12-30") + pd.to_timedelta(m, "min"),
        lambda m: pd.to_timedelta(m, "min"),
    ],
)
def test_times_of_day_however_written(usual, write):
    assert_same(read(with_times(write))[0], usual)


def test_hours_beside_minutes_and_durations_in_place_of_arrivals(usual):
    start = minutes(TRIPS["departure"])
    trips = TRIPS.drop(columns=["departure", "arrival"]).assign(
        depart_hour=start // 60, depart_minute=start % 60, duration=minutes(TRIPS["arrival"]) - start
    )
    assert_same(read(trips)[0], usual)


@pytest.mark.parametrize(
    "write",
    [
        lambda times: times,
        lambda times: times.dt.strftime("%d/%m/%Y %H:%M"),
        lambda times: times.dt.tz_localize("Europe/Paris").dt.tz_convert("UTC"),
        lambda times: times.dt.strftime("%Y-%m-%dT%H:%M+02:00"),
    ],
)
def test_full_times_give_the_weekday(usual, write):
    trips = with_times(lambda m: write(dates(TRIPS) + pd.to_timedelta(m, "min")))
    assert_same(read(trips, PERSONS.drop(columns="weekday"))[0], usual)


@pytest.mark.parametrize(
    "night", [("23:50", "00:20", "01:10", "01:30"), ("23:50", "24:20", "25:10", "25:30")]
)
def test_times_wrap_at_midnight(night):
    trips, whole, _ = diary("{} {} leisure".format(*night), "{2} {3} home".format(*night))
    assert whole
    assert (trips[["departure", "arrival"]] / 60).to_numpy().tolist() == [[1430, 1460], [1510, 1530]]


def test_trips_before_dawn_that_open_a_diary_go_to_its_end():
    trips, whole, _ = diary("03:30 03:50 work", "12:05 12:30 home", trip_no=[1, 2, 1, 2])
    assert whole
    assert [*trips["departure"] / 60] == [725, 1650]


def test_sequence_numbers_give_the_order():
    trips, whole, _ = diary("09:05 09:05 home", "09:05 09:05 shop", trip_no=[2, 1, 1, 2])
    assert whole
    assert [PURPOSES[code] for code in trips["purpose"]] == ["shop", "home"]
    assert not diary("08:05 08:30 work", "05:05 05:30 home", trip_no=[1, 2, 1, 2])[1]


def test_numbers_that_do_not_follow_the_times_are_passed_over(usual):
    assert_same(read(TRIPS.assign(trip_id=np.random.default_rng(0).permutation(len(TRIPS))))[0], usual)


@pytest.mark.parametrize(
    "legs",
    [
        ("08:05 08:10 change_mode walk", "08:15 08:40 change_mode bus", "08:40 08:45 work walk"),
        ("08:05 08:45 work walk", "08:05 08:45 work bus"),
    ],
)
def test_legs_become_one_trip_by_its_main_mode(legs):
    trips, whole, notes = diary(*legs, "17:05 17:30 home car")
    assert whole
    assert "further legs" in notes
    expected = [485 * 60, 525 * 60, PURPOSES.index("work"), MODES.index("transit")]
    assert [*trips[["departure", "arrival", "purpose", "mode"]].iloc[0]] == expected
    assert len(trips) == 2


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("purpose", "", "a missing purpose"),
        ("purpose", "Don't know", "a missing purpose"),
        ("departure", "", "a missing time"),
        ("arrival", "99:99", "a missing time"),
        ("arrival", "06:00", "times out of order"),
        ("arrival", "19:00", "times out of order"),
    ],
)
def test_a_hole_spoils_one_day_and_keeps_its_person(column, value, cause):
    trips = TRIPS.copy()
    trips.loc[0, column] = value
    survey, notes = read(trips)
    assert [*np.flatnonzero(~survey.people["whole"])] == [0]
    assert len(survey.trips) == len(TRIPS)
    assert f"1 of 350 days have a hole: 1 with {cause} (first at row" in notes


def test_a_wrong_time_is_not_sorted_into_another_day():
    trips = TRIPS.copy()
    trips.loc[1, ["departure", "arrival"]] = ["05:10", "05:40"]  # in the afternoon
    assert not read(trips)[0].people["whole"][0]


def test_a_missing_place_or_mode_spoils_no_day():
    trips = TRIPS.copy()
    trips.loc[0, [*AXES, "mode"]] = [-9, -9, ""]
    trips.loc[1, AXES] = np.nan
    survey, _ = read(trips)
    assert survey.people["whole"].all()
    assert survey.trips["mode"][0] == NONE
    assert survey.trips.loc[0, AXES].isna().all()
    assert [*survey.trips.loc[1, AXES]] == [*PERSONS.loc[0, AXES]]


@pytest.mark.parametrize(
    ("trips", "persons", "lacks"),
    [
        (TRIPS.drop(columns="mode"), PERSONS, {"modes"}),
        (TRIPS.assign(mode=np.nan), PERSONS, {"modes"}),
        (TRIPS.drop(columns="arrival"), PERSONS, {"travel times"}),
        (TRIPS.assign(arrival=TRIPS["arrival"].where(TRIPS.index % 2 == 0)), PERSONS, {"travel times"}),
        (TRIPS.drop(columns=AXES), PERSONS, {"places"}),
        (TRIPS, PERSONS.drop(columns=["household", "age"]), {"households", "ages"}),
        (TRIPS, PERSONS.assign(age=PERSONS["age"] // 10), {"ages"}),
        (TRIPS, PERSONS.drop(columns="weekday"), {"weekends"}),
        (TRIPS, PERSONS.assign(weekday=np.where(PERSONS["uid"] < 29, "Monday", "Sunday")), {"weekdays"}),
        (TRIPS, PERSONS[PERSONS["uid"].isin(TRIPS["uid"])], {"days at home"}),
    ],
)
def test_what_a_survey_lacks(trips, persons, lacks):
    survey, _ = read(trips, persons)
    assert survey.lacks == lacks
    assert survey.people["whole"].all()


def test_one_table_of_travellers_gives_homes_from_their_trips():
    trips = TRIPS.join(PERSONS[["age", "weight"]], on="uid").drop(index=1)  # the first never comes home
    trips[["origin_lat", "origin_lng"]] = trips.groupby("uid")[AXES].shift().fillna({"lat": 48.5, "lng": 2.5})
    survey, _ = read(trips, None)
    expected = PERSONS.loc[TRIPS["uid"].unique(), ["age", *AXES]].reset_index(drop=True)
    expected.loc[0, AXES] = [48.5, 2.5]
    assert_frame_equal(survey.people[["age", *AXES]], expected)
    assert survey.lacks == {"households", "weekends", "days at home"}


@pytest.mark.parametrize("duration", [np.nan, 25])
def test_whole_hours_are_spread_in_order(duration):
    day = pd.DataFrame({"hour": [8, 8, 9, 17], "purpose": ["escort", "shop", "work", "home"]})
    trips = pd.concat([day.assign(person_day=number, duration=duration) for number in range(200)])
    trips = pd.concat([trips, pd.DataFrame({"person_day": range(200, 250)})])
    survey, _ = read(trips, None)
    times = survey.trips["departure"].to_numpy().reshape(200, 4)
    assert (times // HOUR == [8, 8, 9, 17]).all()
    assert (np.diff(times) >= np.nan_to_num(duration) * 60).all()
    assert np.mean(times[:, 3] % HOUR) == pytest.approx(HOUR / 2, rel=0.15)
    assert np.std(times[:, 3]) > 900
    assert len(survey.people) == 250
    assert survey.people["whole"].all()
    assert "days at home" not in survey.lacks
    assert ("travel times" in survey.lacks) == np.isnan(duration)
    assert_same(survey, read(trips, None)[0])


@pytest.mark.parametrize("shape", ["polygons", "points", "table"])
def test_zones_place_what_has_no_coordinates(usual, shape):
    places = pd.concat([PERSONS[AXES], TRIPS[AXES]]).drop_duplicates(ignore_index=True)
    zones = places.assign(zone=places.index.map("{:04}".format))
    trips, persons = (
        table.merge(places.assign(zone=places.index), how="left").drop(columns=AXES)
        for table in (TRIPS, PERSONS)
    )
    unplaced, notes = read(trips, persons)
    assert "places" in unplaced.lacks
    assert "set zones" in notes
    if shape != "table":
        points = gpd.points_from_xy(zones.pop("lng"), zones.pop("lat"))
        shapes = shapely.buffer(points, 0.001) if shape == "polygons" else points
        zones = gpd.GeoDataFrame(zones, geometry=shapes, crs=4326).to_crs(2154)
    assert_same(read(trips, persons, zones=zones)[0], usual)
    with pytest.raises(InputError, match="not in zones, nor are most others"):
        read(trips.assign(zone=trips["zone"] + 5000), persons, zones=zones)


@pytest.mark.parametrize(
    "names",
    [
        ["Lunes", "Martes", "Miércoles", "Jueves", "Viernes", "Sábado", "Domingo"],
        ["Mo", "Di", "Mi", "Do", "Fr", "Sa", "So"],
        [0, 1, 2, 3, 4, 5, 6],
        [1, 2, 3, 4, 5, 6, 7],
        [2, 3, 4, 5, 6, 7, 1],
        [1, 2, 3, 4, 5, 6, 0],
        [f"2023-05-{day}" for day in range(15, 22)],
        [*range(20230515, 20230522)],
        [*range(45061, 45068)],
    ],
)
@pytest.mark.parametrize("column", ["weekday", "day"])
def test_weekdays_as_names_numbers_or_dates(usual, names, column):
    days = PERSONS["weekday"].map(dict(zip(WEEKDAYS, names, strict=True)))
    survey, notes = read(TRIPS, PERSONS.drop(columns="weekday").assign(**{column: days}))
    assert_same(survey, usual)
    assert (f"day {names[0]} of the week is read as Monday" in notes) == (names[0] in (0, 1, 2))


@pytest.mark.parametrize(
    ("band", "first", "last"),
    [
        ("25-34", 25, 34),
        ("de 5 a 11 años", 5, 11),
        ("Under 5", 0, 4),
        ("65+", 65, 79),
        ("[20, 30)", 20, 29),
        ("3. 18 to 24", 18, 24),
        ("41.0", 41, 41),
        ("999", NONE, NONE),
        ("-7", NONE, NONE),
    ],
)
def test_ages_are_drawn_within_their_bands(band, first, last):
    persons = PERSONS.assign(age=np.where(PERSONS["uid"] < 250, band, "50"))
    assert set(read(TRIPS, persons)[0].people["age"][:250]) == set(range(first, last + 1))


def test_weights_with_gaps_and_separators():
    weights = (PERSONS["weight"] * 5).map("{:,.1f}".format).mask(PERSONS["household"].duplicated(), "")
    survey, notes = read(TRIPS, PERSONS.assign(weight=weights))
    assert np.allclose(survey.people["weight"], PERSONS["weight"] / PERSONS["weight"].mean())
    assert not notes
    survey, notes = read(TRIPS, PERSONS.assign(weight=PERSONS["weight"].mask(PERSONS["uid"] == 0)))
    assert survey.people["weight"][0] == pytest.approx(1)
    assert "1 of the days have no weight" in notes


class TestSeveralDays:
    """Three days of each person. On the second, every fifth person stays at home."""

    trips = pd.concat([TRIPS.assign(day=day)[(TRIPS["uid"] % 5 > 0) | (day != 2)] for day in (1, 2, 3)])
    dated = trips.drop(columns="day").assign(date=dates(trips) + pd.to_timedelta(trips["day"] - 1, "D"))

    def check(self, survey):
        people = survey.people.sort_values(["respondent", "household"])
        first = PERSONS["weekday"].map(WEEKDAYS.index).to_numpy()
        assert (people["weekday"].to_numpy().reshape(-1, 3) == (first[:, None] + [0, 1, 2]) % 7).all()
        counts = survey.trips["person"].value_counts().reindex(people.index, fill_value=0)
        expected = pd.crosstab(self.trips["uid"], self.trips["day"]).reindex(PERSONS["uid"], fill_value=0)
        assert (counts.to_numpy().reshape(-1, 3) == expected).all(axis=None)
        assert people["household"].value_counts().max() == 4
        assert people["whole"].all()
        assert not survey.lacks

    def test_the_persons_list_each_day(self):
        names = [
            PERSONS["weekday"].map(lambda name, n=n: (WEEKDAYS * 2)[WEEKDAYS.index(name) + n])
            for n in range(3)
        ]
        persons = pd.concat([PERSONS.assign(day=n + 1, weekday=names[n]) for n in range(3)])
        self.check(read(self.trips, persons)[0])

    @pytest.mark.parametrize("trips", [trips, dated])
    def test_days_without_a_trip_are_days_at_home(self, trips):
        survey, notes = read(trips, PERSONS)
        self.check(survey)
        assert "taken to last 3 days" in notes

    def test_without_persons_days_at_home_are_unknown(self):
        survey, _ = read(self.trips, None)
        assert "days at home" in survey.lacks
        assert np.allclose(survey.people.groupby("respondent")["weight"].sum().std(), 0)

    @pytest.mark.parametrize("date", ["2023-05-15", "2023-05-16"])
    def test_a_trip_after_midnight_ends_the_day_before(self, date):
        rows = [("2023-05-15", "20:05", "leisure"), (date, "00:35", "home")]
        rows += [("2023-05-16", "08:05", "work"), ("2023-05-16", "17:05", "home")]
        survey, _ = read(pd.DataFrame(rows, columns=["date", "departure", "purpose"]).assign(uid=1), None)
        assert [*survey.trips["person"]] == [0, 0, 1, 1]
        assert [*survey.people["weekday"]] == [0, 1]


def test_which_records_are_a_survey(tmp_path):
    with collect_notes() as notes:
        assert is_survey(survey_files(tmp_path)["records"], SourceSettings())
    assert "going by its columns" in notes[0]
    visits = TRIPS.drop(columns=["departure", "arrival"]).assign(datetime=dates(TRIPS))
    assert not is_survey(visits, SourceSettings())
    hourly = visits.assign(hour=8)
    assert not is_survey(hourly.rename(columns={"datetime": "timestamp"}), SourceSettings())
    assert not is_survey(
        hourly.rename(columns={"datetime": "at"}), SourceSettings(columns={"datetime": "at"})
    )
    assert not is_survey(
        TRIPS.rename(columns={"departure": "time"}).assign(date="2023-05-15"), SourceSettings()
    )
    assert not is_survey(tmp_path / "none.csv", SourceSettings())
    assert not is_survey(TRIPS, SourceSettings(kind="payment"))
    assert is_survey(visits, SourceSettings(kind="survey"))
    assert is_survey(visits, SourceSettings(persons=PERSONS))
    with pytest.raises(InputError, match='persons needs kind = "survey"'):
        is_survey(TRIPS, SourceSettings(kind="vehicle", persons=PERSONS))


@pytest.mark.parametrize("reader", [read_source, read_inferring])
@pytest.mark.parametrize("settings", [{}, {"kind": "survey"}, {"persons": PERSONS}])
def test_what_needs_records_refuses_a_survey(reader, settings):
    with pytest.raises(InputError, match=r"a travel survey\. This needs records"):
        reader(TRIPS, SourceSettings(**settings))


def test_a_scenario_file_finds_the_persons_beside_it(tmp_path, usual):
    survey_files(tmp_path)
    (tmp_path / "s.toml").write_text('records = "trips.csv"\npersons = "persons.csv"\n[purposes]\n1 = "home"')
    scenario = Scenario.load(tmp_path / "s.toml")
    assert_same(read_survey(scenario.records, scenario), usual)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("city", "days", "trips", "home", "lacks"),
    [
        ("santiago", 60_054, 113_591, 52_414, set()),
        ("montevideo", 4243, 12_414, 5538, {"households", "weekends", "days at home"}),
        ("seattle", 15_114, 37_790, 14_434, {"households", "weekends", "places", "travel times"}),
    ],
)
def test_real_surveys(real_data, city, days, trips, home, lacks):
    folder = real_data / "surveys" / city
    settings = {"persons": folder / "persons.csv.gz", "zones": folder / "zones.geojson"}
    settings = SourceSettings(**settings if city == "santiago" else {})
    assert is_survey(folder / "trips.csv.gz", settings)
    survey = read_survey(folder / "trips.csv.gz", settings)
    assert (len(survey.people), survey.lacks) == (days, lacks)
    assert survey.people["whole"].mean() > 0.98
    # A few rows are legs of one trip.
    assert len(survey.trips) == pytest.approx(trips, rel=0.001)
    assert (survey.trips["purpose"] == 0).sum() == pytest.approx(home, rel=0.001)
    whole = survey.trips[survey.trips["person"].map(survey.people["whole"])]
    assert whole["departure"].between(DAWN, DAWN + DAY, "left").all()
    assert not (whole["departure"] < whole.groupby("person")["arrival"].shift()).any()
