"""Contacts in households, workplaces, classes and venues."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario, analysis
from stsepr_mesa.analysis import Stays, age_mixing, contact_time, contacts, copresence, daily_network
from stsepr_mesa.analysis.venues import Venues
from stsepr_mesa.cli import main
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.data.stay_parts import StayParts
from stsepr_mesa.runs.folder import write_run
from tests.analysis.test_measures import AUTUMN, rows_of, table

CITY = Scenario.load("santiago", people=2000, start="2012-07-02", days=7)  # from a Monday
CENTRE = (-70.70, -33.48, -70.58, -33.40)


def in_venues(stays, people):
    return Venues(StayParts.read(stays), people).of(stays)


def finished(scenario):
    model = MobilityModel(scenario, engine="compiled")
    model.run_to_end()
    return model


def lived(scenario):
    model = finished(scenario)
    return Stays.read(model.stays()), model.population()


@cache
def week():
    return lived(CITY)


def met_a_day(stays, people):
    network = daily_network(stays, people=people).drop_duplicates(["date", "uid_a", "uid_b"])
    return 2 * network.groupby("date").size() / len(people)


def export(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["export", *map(str, arguments)])
    return stop.value.code


@pytest.mark.slow
@pytest.mark.parametrize("city", ["santiago", "nyc"])
def test_people_meet_8_to_20_others_on_a_weekday_whatever_the_sample(city):
    thin, full = (
        lived(Scenario.load(city, people=size, start="2012-07-02", days=3)) for size in (400, 20_000)
    )
    assert (thin[1].query("role == 'worker'")["work"].value_counts() == 1).mean() > 0.8
    few, many = met_a_day(*thin), met_a_day(*full)
    assert few.between(8, 20).all()
    assert many.between(8, 20).all()
    assert few.mean() == pytest.approx(many.mean(), rel=0.25)


def test_each_contact_lies_in_a_stay_of_both_with_that_purpose():
    stays, people = week()
    met, own = contacts(stays, people=people), people.set_index("uid")
    columns = {"uid": stays.people[stays.person], "on": stays.tiles.index[stays.tile], **stays.labels}
    table = pd.DataFrame({"start": stays.times(stays.start), "left": stays.times(stays.end), **columns})
    for uid, tile in [("uid_a", "tile"), ("uid_b", "tile_b")]:
        found = pd.merge_asof(
            met.sort_values("start"), table.sort_values("start"), on="start", left_by=uid, right_by="uid"
        )
        assert (found["end"] <= found["left"]).all()
        assert (found[tile] == found["on"]).all()
        assert (
            found["setting"].astype(str) == found["purpose"].astype(str).replace("education", "school")
        ).all()
    home = met.query("setting == 'home'")
    assert own.loc[home["uid_a"], "household"].tolist() == own.loc[home["uid_b"], "household"].tolist()
    sizes = people["household"].value_counts()
    assert len(home.drop_duplicates(["uid_a", "uid_b"])) == (sizes * (sizes - 1) // 2).sum()
    totals = contact_time(stays, people=people)
    assert totals["contacts"].sum() == 2 * len(met)
    assert totals["contact_seconds"].sum() == pytest.approx(2 * met["seconds"].sum())


def test_whoever_returns_to_a_tile_for_a_purpose_returns_to_their_venue():
    stays = in_venues(*week())
    visits = pd.DataFrame({"person": stays.person, "tile": stays.tile, **stays.extra})
    returns = visits.query("purpose != 'home'").groupby(["person", "tile", "purpose"])["venue"]
    assert (returns.size() > 1).sum() > 1000
    assert returns.nunique().max() == visits.groupby("venue")["purpose"].nunique().max() == 1


def crowd(tiles, each, purpose, lat=51.0):
    """So many people on each tile of a row, from 9 to 10 on a Monday."""
    rows = [(f"{tile}{number}", tile, 9, 10) for tile in tiles for number in range(each)]
    stays = table(rows).assign(purpose=purpose, lat=lat)
    people = stays[["uid"]].assign(household=stays["uid"], work_lat=stays["lat"], work_lng=stays["lng"])
    return stays, people.assign(role="student" if purpose == "education" else "worker", age=8)


@pytest.mark.parametrize(("purpose", "size"), [("work", 16), ("education", 24), ("shop", 20)])
def test_a_busy_tile_holds_many_groups_and_shares_none(purpose, size):
    stays, people = crowd("ABCD", 500, purpose)
    met = contacts(stays, people=people)
    assert (met["tile"] == met["tile_b"]).all()
    assert 2000 / met["venue"].nunique() == pytest.approx(size, rel=0.15)


def test_a_household_that_goes_out_together_stays_together():
    stays, people = crowd("A", 500, "leisure")
    people["household"] = np.arange(500) // 2
    venues = in_venues(Stays.read(stays), people)
    by_household = pd.Series(venues.extra["venue"], venues.people).groupby(
        people.set_index("uid")["household"]
    )
    assert set(by_household.nunique()) == {1}
    assert by_household.first().nunique() > 15


@pytest.mark.parametrize("purpose", ["work", "shop"])
def test_lone_people_meet_those_on_the_tiles_nearby(purpose):
    stays, people = crowd("A", 1600, purpose)
    north, east = np.divmod(np.arange(1600), 40)
    stays = stays.assign(tile=np.arange(1600), lat=51 + 0.01 * north, lng=0.01 * east)
    with collect_notes() as notes:
        met = contacts(stays, people=people.assign(work_lat=stays["lat"], work_lng=stays["lng"]))
    steps = np.hypot(*(axis[met["tile"]] - axis[met["tile_b"]] for axis in (north, east)))
    assert steps.mean() < 4  # two tiles at random are 21 apart
    assert 12 < 2 * len(met) / 1600 < 25
    assert "too few people to fill" in notes[0]


@pytest.mark.parametrize("purpose", ["work", "shop"])
def test_no_group_spans_two_cities(purpose):
    stays, people = crowd("AB", 3, purpose, lat=[51.0] * 3 + [53.0] * 3)
    assert rows_of(contacts(stays, people=people), "tile", "tile_b") == [("A", "A")] * 3 + [("B", "B")] * 3


def test_mixing_shows_the_school_diagonal_and_the_parents_bands():
    stays, people = week()
    mixing = age_mixing(stays, people=people).query("days == 'weekday'")
    matrix = {
        name: rows.pivot(index="age", columns="contact_age", values="contacts")
        for name, rows in mixing.groupby("setting", observed=True)
    }
    for age in (5, 10):
        assert sum(matrix.values()).loc[age].idxmax() == matrix["school"].loc[age].idxmax() == age
        assert matrix["school"].loc[age, 20:].sum() < 0.1
        at_home = matrix["home"].loc[age]
        assert at_home.loc[age + 20 : age + 35].mean() > 2 * at_home.loc[age + 45 :].mean()
    sizes = mixing.groupby("age")["people"].first()
    pairs = sum(matrix.values()).mul(sizes, axis=0).to_numpy()
    assert pairs == pytest.approx(pairs.T)
    network = daily_network(stays, people=people)
    assert pairs.sum() == pytest.approx(2 * (network["date"].dt.day_of_week < 5).sum() / 5)


def test_a_network_splits_nights_at_midnight_and_adds_up_a_days_meetings(monkeypatch):
    monkeypatch.setattr(copresence, "_PART_PAIRS", 1)
    rows = [("a", "A", 0, 8), ("a", "A", 20, 49), ("b", "A", 0, 49), ("neighbour", "A", 0, 49)]
    stays = table(rows, AUTUMN, "Europe/London").assign(purpose="home")  # a Sunday of 25 hours
    people = pd.DataFrame({"uid": ["b", "neighbour", "a"], "household": [1, None, 1], "age": [41, 99, 7]})
    network = daily_network(stays, people=people)
    assert rows_of(network, *network) == [
        (pd.Timestamp(AUTUMN), "a", "b", "home", 13),
        (pd.Timestamp("2024-10-28"), "a", "b", "home", 24),
    ]
    mixing = age_mixing(stays, people=people).query("age == 5 and contacts > 0")
    assert rows_of(mixing, "days", "contact_age", "contacts", "hours") == [
        ("weekday", 40, 1, 24),
        ("weekend", 40, 1, 13),
    ]


def test_a_what_if_has_the_contacts_of_its_baseline_until_it_begins():
    later = {"from": "2012-07-03T12:00"}
    changed = CITY.replace(
        days=4,
        closures=[{"purpose": "leisure", **later}],
        reduced_activity=[{"purpose": "work", "share": 0.5, "activity": 0, **later}],
    )
    monday = [
        daily_network(stays, people=people)
        .query("date == '2012-07-02'")
        .sort_values(["uid_a", "uid_b", "setting", "hours"])
        for stays, people in (week(), lived(changed))
    ]
    assert monday[0].to_numpy().tolist() == monday[1].to_numpy().tolist()


@pytest.mark.parametrize("area", [None, CENTRE])
def test_places_that_open_later_are_not_overrun(area):
    closed = [{"purpose": name, "area": area, "until": "2012-07-05"} for name in ("shop", "leisure", "other")]
    assert met_a_day(*lived(CITY.replace(closures=closed)))[
        "2012-07-05":"2012-07-06"
    ].mean() == pytest.approx(met_a_day(*week())["2012-07-05":"2012-07-06"].mean(), rel=0.15)


def test_without_the_people_table_nobody_meets_a_neighbour_and_a_note_says_why():
    with collect_notes() as notes:
        met = contacts(week()[0])
    assert set(met["setting"]) == {"work", "school", "shop", "leisure", "other"}
    assert "people=model.population()" in notes[0]
    with pytest.raises(InputError, match="is not in the people table"):
        contacts(week()[0], people=week()[1][1:])


@pytest.mark.slow
def test_a_runs_exports_drive_starsim(tmp_path, monkeypatch):
    monkeypatch.setenv("STARSIM_INSTALL_FONTS", "0")  # or it rewrites matplotlib's list of fonts
    import starsim

    write_run(finished(CITY.replace(people=1000)), tmp_path)
    assert export(tmp_path, "--what", "contacts,daily_network,age_mixing", "--out", tmp_path / "out") == 0
    for name in ("contacts", "daily_network", "age_mixing"):
        made = getattr(analysis, name)(Stays.read(tmp_path))
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / f"out/{name}.parquet"), made)
    network, people = (
        pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("out/daily_network", "people")
    )

    def epidemic(network):
        disease = starsim.SIR(beta=starsim.perday(0.01), dur_inf=starsim.days(6), init_prev=0.02, p_death=0.1)
        sim = starsim.Sim(
            **analysis.to_starsim(network, people), diseases=disease, dur=starsim.days(40), verbose=0
        )
        sim.init()
        assert sim.people.age.tolist() == people["age"].tolist()
        seeded = np.array(sim.diseases.sir.infected.uids)
        sim.run()
        return sim, seeded, np.flatnonzero(~np.isnan(sim.diseases.sir.ti_infected.raw[: len(people)]))

    sim, seeded, infected = epidemic(network)
    assert len(infected) > 10 * len(seeded)
    at_work = network.query("setting == 'work'").groupby("date").size().tolist()
    assert sim.results.work.n_edges[:14].tolist() == pytest.approx(at_work * 2, rel=0.1)
    _, seeded, infected = epidemic(network.query("setting == 'home'"))
    assert len(infected) > len(seeded)
    assert set(people["household"][infected]) == set(people["household"][seeded])


@pytest.mark.slow
def test_a_version_1_folder_has_contacts_by_tile_and_says_so(tmp_path, capsys):
    run = Path(__file__).parents[1] / "stored" / "run-1"
    assert export(run, "--what", "contacts,daily_network", "--out", tmp_path / "out") == 0
    assert "any two people on one tile" in " ".join(capsys.readouterr().err.split())
    met, network = (
        pd.read_parquet(tmp_path / f"out/{name}.parquet") for name in ("contacts", "daily_network")
    )
    assert set(met["setting"]) == set(network["setting"]) == {"tile"}
    assert network["hours"].sum() == pytest.approx(met["seconds"].sum() / 3600)
    assert export(run, "--what", "age_mixing", "--out", tmp_path / "ages") == 2
    assert "needs a people table" in capsys.readouterr().err
