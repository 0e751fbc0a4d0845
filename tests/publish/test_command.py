"""`stsepr publish`, as an owner uses it."""

import hashlib
import json

import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.cli import main
from stsepr_mesa.publish.owner import Source
from stsepr_mesa.runs.folder import run_facts
from tests.publish.owners import PERIOD, TOWN, of_rides, of_survey, of_visits, outline, records_of, visits
from tests.publish.test_sensitivity import fixes
from tests.rides import metro
from tests.surveys import survey_files, survey_tables

PUBLIC = ["--boundary", "outline.geojson", "--start", "2024-01-01", "--days", "14", "--tile-size", "500"]


def stsepr(*arguments):
    with pytest.raises(SystemExit) as end:
        main([str(each) for each in arguments])
    return end.value.code


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outline().to_file("outline.geojson")
    odd = records_of([("user0", 5, *TOWN), ("user0", 5, *TOWN), ("user1", -90_000, *TOWN)])
    pd.concat([visits(), odd]).to_csv("secret-name.csv", index=False)
    pd.DataFrame({"a": ["user1"], "b": ["user2"]}).to_csv("secret-ties.csv", index=False)
    return tmp_path


@pytest.mark.slow
def test_a_release_holds_nothing_of_the_files_and_generates_more(office, capsys):
    command = [
        "publish",
        "--epsilon",
        2,
        "--records",
        "secret-name.csv",
        "--friends",
        "secret-ties.csv",
        *PUBLIC,
    ]
    assert stsepr(*command) == 0
    said, release, private = (
        capsys.readouterr(),
        office / "results/release",
        office / "results/release-private",
    )
    assert "Friendships are left out" in said.err
    assert "spends more" in said.out
    digest = hashlib.sha256((office / "secret-name.csv").read_bytes()).hexdigest()
    for file in release.iterdir():
        text = file.read_bytes()
        assert [
            word for word in ("secret-", "user117", digest, "Left out", str(office)) if word.encode() in text
        ] == []
    privacy = json.loads((release / "privacy.json").read_text("utf-8"))
    assert (privacy["epsilon"], privacy["delta"], privacy["unit"]) == (2, 1e-6, "person")
    assert sum(each["rho"] for each in privacy["statistics"]) == pytest.approx(privacy["rho"])
    page = (release / "report.html").read_text("utf-8")
    assert all(each["name"] in page for each in privacy["statistics"])
    assert "Publishing again" in page
    assert "PRIVATE" in (private / "report.html").read_text("utf-8")
    assert private.stat().st_mode & 0o077 == 0

    more = MobilityModel(Scenario(profile=release / "profile.json", people=30, days=3), engine="compiled")
    assert more.run()["uid"].nunique() == 30
    assert "ε = 2" in run_facts(more)["Profile"]
    assert stsepr("export", release, "--what", "flows", "--out", "flows.csv") == 0

    assert stsepr(*command, "--no-report", "--out", "again") == 0  # with the same seed
    assert (
        json.loads((office / "again/privacy.json").read_text("utf-8"))["statistics"] != privacy["statistics"]
    )
    assert not (office / "again-private").exists()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["rides", "survey"])
def test_rides_and_surveys_are_published_and_compared(form, office):
    if form == "rides":
        metro.trips().to_csv("trips.csv", index=False)
        metro.STATIONS.to_csv("stations.csv", index=False)
        options = ["--stations", "stations.csv", *PUBLIC[2:6]]
    else:
        options = ["--persons", survey_files(office)["persons"], *PUBLIC[:2], *PUBLIC[6:]]
    assert (
        stsepr("publish", "--epsilon", 1, "--records", "trips.csv", *options, "--people", 200, "--out", "out")
        == 0
    )
    assert ("hop" in pd.read_parquet("out/trajectories.parquet")) == (form == "rides")
    assert ("household" in (office / "out/privacy.json").read_text("utf-8")) == (form == "survey")
    assert (office / "out-private/scores.csv").exists()


def test_a_private_folder_in_the_way_stops_it_before_anything_is_spent(office, capsys):
    (office / "out-private").mkdir()
    (office / "out-private/mine.txt").write_text("mine")
    assert stsepr("publish", "--epsilon", 1, "--records", "secret-name.csv", *PUBLIC, "--out", "out") == 2
    assert "Measuring" not in capsys.readouterr().err
    assert not (office / "out").exists()


def test_a_dry_run_says_what_was_read_and_writes_nothing(office, capsys):
    assert stsepr("publish", "--epsilon", 1, "--records", "secret-name.csv", *PUBLIC, "--dry-run") == 0
    said = capsys.readouterr()
    assert "Nothing was spent" in said.out
    assert "uid = 'uid'" in said.err
    assert not (office / "results").exists()


def test_a_dry_run_finds_roads_that_cannot_be_read(office, capsys):
    (office / "roads.graphml").write_text("not a network", encoding="utf-8")
    words = "--records", "secret-name.csv", *PUBLIC, "--set", "roads=roads.graphml", "--dry-run"
    assert stsepr("publish", "--epsilon", 1, *words) != 0
    assert "roads.graphml" in capsys.readouterr().err


def without(scenario, *keys):
    return Scenario(**{key: value for key, value in scenario.given.items() if key not in keys})


def survey_with(**columns):
    persons, trips = survey_tables()
    return of_survey(persons.assign(**columns), trips)


def two_days_each():
    trips = pd.concat([survey_tables()[1].assign(weekday=day) for day in ("mon", "tue")])
    return without(of_survey(records=trips), "persons")


def towers():
    return visits(20).assign(cell=lambda table: table["lat"].round(2).astype(str), lng=TOWN[1])


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (lambda: without(of_visits(), "boundary"), "--boundary.*single people"),
        (lambda: without(of_survey(), "boundary"), "--boundary"),
        (lambda: without(of_visits(), "start"), "--start.*one person's"),
        (lambda: without(of_rides(), "days"), "--days"),
        (lambda: of_visits(towers(), kind="cellular"), "--stations.*single person"),
        (lambda: of_visits(keep_ids=True), "real ids"),
        (lambda: of_visits(homes=visits(2).head(1)), "where real people live"),
        (lambda: of_visits(timing_from="nyc"), "same people"),
        (lambda: of_visits(model="universal"), "Only sts-epr-plus"),
        (lambda: of_visits(tiling="adaptive"), "poi_layer"),
        (lambda: of_visits(start=PERIOD["start"].replace(2020)), "No record lies in the 14 days"),
        (lambda: of_visits(boundary=outline((10, 10))), "outside"),
        (
            lambda: of_visits(fixes().assign(lat=lambda table: table["lat"] + table.index / 1e6)),
            'kind = "vehicle"',
        ),
        (lambda: of_visits(visits(20).rename(columns={"uid": "track_id"})), "one id for all"),
        (lambda: survey_with(weekday=lambda table: table["household"] % 7), "Write names such as mon"),
        (lambda: survey_with(age=lambda table: table["age"] // 10), "taken for codes"),
        (two_days_each, "a row for each day"),
        (lambda: Scenario.load("nyc"), "give --records"),
    ],
)
def test_what_would_leak_is_refused_with_the_reason(scenario, message):
    with pytest.raises(InputError, match=message):
        Source.read(scenario())


@pytest.mark.slow
def test_a_survey_that_names_no_households_promises_nothing_for_them(office, capsys):
    persons = survey_files(office)["persons"]
    pd.read_csv(persons).drop(columns="household").to_csv(persons, index=False)
    options = ["--records", "trips.csv", "--persons", persons, *PUBLIC[:2], *PUBLIC[6:], "--no-report"]
    assert stsepr("publish", "--epsilon", 1, *options, "--people", 200, "--out", "out") == 0
    assert "for each real person" in capsys.readouterr().out
    assert "household" not in (office / "out/privacy.json").read_text("utf-8")
    assert pd.read_parquet("out/people.parquet")["household"].duplicated().mean() > 0.3
