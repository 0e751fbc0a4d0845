"""Interventions for one purpose."""

from functools import cache

import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario, Trip
from stsepr_mesa.schedulers.base import Purpose
from tests.helpers import Timetable, line, on_map

CENTRE = (-70.70, -33.48, -70.58, -33.40)
CITY = Scenario.load("santiago", people=2000, start="2012-07-02", days=5)  # from a Monday
DATES = {"from": "2012-07-03T09:00", "until": "2012-07-06"}


def stays_of(scenario, engine="compiled", **options):
    model = MobilityModel(scenario, engine=engine, **options)
    model.run_to_end()
    stays = model.stays()
    wall = stays["datetime"].dt.tz_localize(None)
    return stays.assign(
        hours=(stays["leaving_datetime"] - stays["datetime"]) / pd.Timedelta(hours=1),
        day=(wall - pd.Timedelta(hours=4)).dt.day,
        during=(wall >= DATES["from"]) & (wall < DATES["until"]),
        after=wall >= DATES["until"],
        inside=stays["lng"].between(*CENTRE[::2]) & stays["lat"].between(*CENTRE[1::2]),
    )


@cache
def usual():
    return stays_of(CITY)


def hours(stays, which):
    return stays.query(f"day in (4, 5) and {which}")["hours"].sum()


@pytest.mark.parametrize("purpose", ["education", "work", "shop", "leisure", "other"])
@pytest.mark.parametrize("area", [None, CENTRE])
def test_a_closure_stops_its_purpose_and_no_other(purpose, area):
    stays = stays_of(CITY.replace(closures=[{"purpose": purpose, "area": area, **DATES}]))
    closed = "purpose == @purpose" + " and inside" * bool(area)
    assert len(usual().query(f"during and {closed}")) > 50
    assert stays.query(f"during and {closed}").empty
    assert len(stays.query(f"after and {closed}")) > 0.7 * len(usual().query(f"after and {closed}"))
    for other in {"education", "work", "shop", "leisure", "other"} - {purpose}:
        # Nobody spends the time that they have gained in the place where they happened to be.
        spent = (hours(each, f"purpose == {other!r}") for each in (stays, usual()))
        assert next(spent) == pytest.approx(next(spent), rel=0.08), other
    monday = [each.query("day == 2")[["uid", "datetime", "tile"]] for each in (stays, usual())]
    assert monday[0].to_numpy().tolist() == monday[1].to_numpy().tolist()


def test_pupils_of_closed_schools_stay_home_and_shoppers_go_elsewhere():
    closures = [{"purpose": purpose, "area": CENTRE, **DATES} for purpose in ("education", "shop")]
    stays = stays_of(CITY.replace(closures=closures))
    pupils, shoppers = "purpose == 'education' and not inside", "purpose == 'shop'"
    assert hours(stays, pupils) == pytest.approx(hours(usual(), pupils), rel=0.05)
    assert hours(stays, shoppers) == pytest.approx(hours(usual(), shoppers), rel=0.1)


@pytest.mark.parametrize("area", [None, CENTRE])
def test_the_same_share_of_workers_stay_home_throughout(area):
    sent_home = {"purpose": "work", "share": 0.4, "activity": 0, "area": area, **DATES}
    stays, there = stays_of(CITY.replace(reduced_activity=[sent_home])), " and inside" * bool(area)
    before, now = (
        each.query(f"day in (4, 5) and during and purpose == 'work'{there}").groupby("uid")["day"].nunique()
        for each in (usual(), stays)
    )
    days_left = now.reindex(before.index[before == 2], fill_value=0)
    assert (days_left == 0).mean() == pytest.approx(0.4, abs=0.08)
    assert (days_left == 1).mean() < 0.03  # a new draw each day would give 0.48
    spared = "purpose == 'work' and not inside" if area else "purpose == 'education'"
    assert hours(stays, spared) == pytest.approx(hours(usual(), spared), rel=0.05)


def working_days(*day, **interventions):
    diary = Timetable(*((24 * number + hour, why) for number in range(4) for hour, why in day))
    diary.has_work = True
    return on_map(line(range(9)), "sts-epr", people=300, days=4, **interventions), diary


def purposes_by_day(scenario, diary):
    stays = stays_of(scenario, scheduler=diary)
    return stays.groupby("uid").tail(-1).groupby(["uid", "day"])["purpose"].agg(lambda day: " ".join(day))


@pytest.mark.parametrize("area", [None, (9, -1, 11, 1)])
def test_work_is_given_up_for_whole_days(area):
    halved = [{"purpose": "work", "activity": 0.5, "area": area}]
    day = (9, Trip.WORK), (12, Trip.AWAY), (13, Trip.WORK), (17, Trip.HOME)
    spells = purposes_by_day(*working_days(*day, reduced_activity=halved)).str.count("work")
    assert set(spells) == {0, 2}
    assert (spells == 2).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("window", [1, 28])
def test_a_lost_outing_sends_people_home_unless_it_was_a_break(window, monkeypatch):
    monkeypatch.setattr("stsepr_mesa.engine.memory.Size.window", window)
    day = (9, Trip.WORK), (11.5, Purpose.SHOP), (13, Trip.WORK), (17, Purpose.SHOP), (19, Trip.HOME)
    scenario, diary = working_days(*day, closures=[{"purpose": "shop"}])
    stays = stays_of(scenario, scheduler=diary)
    assert set(stays["purpose"]) == {"home", "work"}
    assert set(stays.query("purpose == 'work'").groupby(["uid", "day"])["hours"].sum()) == {8}


@pytest.mark.slow
@pytest.mark.parametrize("city", ["santiago", "nyc"])
def test_the_engines_agree_and_records_keep_to_a_closure(city):
    area = CENTRE if city == "santiago" else (-74.02, 40.70, -73.95, 40.78)
    scenario = Scenario.load(
        city,
        people=200,
        days=4,
        closures=[{"purpose": "shop"}, {"purpose": "leisure", "area": area}],
        reduced_activity=[
            {"purpose": "work", "share": 0.5, "activity": 0.2},
            {"activity": 0.5, "area": area},
        ],
    )
    stays = stays_of(scenario)
    pd.testing.assert_frame_equal(stays, stays_of(scenario, "mesa"))
    inside = stays["lng"].between(*area[::2]) & stays["lat"].between(*area[1::2])
    assert "shop" not in set(stays["purpose"])
    assert "leisure" in set(stays["purpose"]) - set(stays.loc[inside, "purpose"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"closures": [{"purpose": "school"}]}, "'education'"),
        ({"closures": [{"purpose": "home"}]}, "'work'"),
        ({"closures": [{"purpose": "education"}], "model": "sts-epr"}, "nobody goes out for that"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        MobilityModel(Scenario.load("nyc", people=50, days=2, **settings))
