"""What is understood of a file of zones or commutes, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from shapely import box

from stsepr_mesa import InputError, Scenario, fit
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.fitting.profile import Profile
from tests.census.towns import as_points, census_of, town
from tests.helpers import KM

FOUR = town(2, population=[100, 200, 300, 400])
PAIRS = pd.DataFrame({"home": ["z0", "z1", "z2", "z3"], "work": ["z1", "z1", "z0", "z0"], "n": [5, 6, 7, 8]})
MATRIX = [[0, 5, 0, 0], [0, 6, 0, 0], [7, 0, 0, 0], [8, 0, 0, 0]]


@pytest.mark.parametrize("form", ["points.csv", "wkt.csv", "zones.gpkg", "zones.geojson"])
def test_every_form_of_file_gives_the_same_counts(tmp_path, form):
    zones, path = (
        FOUR.rename(columns={"population": "Total Pop 2020"}).assign(EMP=[1, 2, 3, 4]),
        tmp_path / form,
    )
    if form.endswith("csv"):
        (as_points(zones) if form == "points.csv" else zones.to_wkt()).to_csv(path, index=False)
    else:
        zones.to_crs(3857 if form.endswith("gpkg") else 4326).to_file(path)
    census = census_of(path)
    assert census.zones.ids.tolist() == ["z0", "z1", "z2", "z3"]
    assert {name: counts.tolist() for name, counts in census.counts.items()} == {
        "population": [100, 200, 300, 400],
        "jobs": [1, 2, 3, 4],
    }
    assert census.zones.lng == pytest.approx(as_points(FOUR)["lng"].to_numpy())


@pytest.mark.parametrize(
    "columns",
    [
        {"age_0_17": 20, "age_18_64": 70, "age_65_plus": 10},
        {"65+": 10, "Under 18": 20, "18-64": 70},
        {"Aged 0 to 18 years": 20, "Aged 18 to 65 years": 70, "Aged 65 years and over": 10},
        {"age_0": 20, "age_18": 70, "age_65": 10},
        {"pop_under_18": 20, "pop65plus": 10},
        {"m_0_17": 8, "f_0_17": 12, "m_18_64": 30, "f_18_64": 40, "m_65_plus": 5, "f_65_plus": 5},
    ],
)
def test_bands_of_age_are_read_from_their_names(columns):
    census = census_of(FOUR.assign(**{name: share * np.arange(1, 5) for name, share in columns.items()}))
    assert census.first_ages.tolist() == [0, 18, 65]
    assert census.ages[1].tolist() == [40, 140, 20]


@pytest.mark.parametrize(
    "columns",
    [{"age_0_17": 0.2, "age_18_64": 0.7, "age_65_plus": 0.1}, {"pct_under_18": 20, "% 65 and over": "10%"}],
)
def test_ages_may_be_shares(columns):
    assert census_of(FOUR.assign(**columns)).ages[1] == pytest.approx([40, 140, 20])


def test_ages_alone_give_the_population():
    zones = FOUR.drop(columns="population").assign(age_0_39=[1, 2, 3, 4], age_40_plus=10)
    assert census_of(zones).counts["population"].tolist() == [11, 12, 13, 14]


def test_venues_are_added_up_by_purpose_and_other_columns_are_left_alone():
    others = {
        "retail_jobs": 9,
        "park": "Hyde",
        "health": 9,
        "income_2020": 9,
        "poi_bench": 9,
        "pop_density": 9,
    }
    census = census_of(FOUR.assign(shops=1, poi_shop_shoes=2, n_cafes=4, schools=8, poi_health=16, **others))
    assert {name: counts[0] for name, counts in census.counts.items()} == {
        "population": 100,
        "shop": 3,
        "leisure": 4,
        "education": 8,
        "other": 16,
    }


def test_unusual_columns_can_be_named():
    zones = FOUR.rename(columns={"zone": "LSOA21CD", "population": "P1"}).assign(
        a=1, b=2, shops=50, kids_0_17=9
    )
    chosen = {"zone": "LSOA21CD", "population": "P1", "shop": ["a", "b"], "ages": "kids_0_17"}
    census = census_of(zones, zone_columns=chosen)
    assert (census.zones.ids[0], census.population, census.counts["shop"][0]) == ("z0", 1000, 3)
    assert census.ages[0].tolist() == [9, 91]


def test_the_parts_of_a_zone_are_counted_once():
    island = FOUR[:1].set_geometry([box(10 - 2 * KM, 0, 10 - KM, KM)], crs=4326)
    census = census_of(pd.concat([FOUR, island]))
    assert census.counts["population"].tolist() == [100, 200, 300, 400]
    assert census.zones.geometry()[0].geom_type == "MultiPolygon"


def test_empty_cells_slivers_and_small_disagreements_are_no_errors():
    zones = FOUR.assign(
        population=[None, 200, 300, 400], age_0_39=[0, 99, 152, 200], age_40_plus=[0, 99, 150, 203]
    )
    with collect_notes() as notes:
        census = census_of(zones.set_geometry(zones.scale(1.02, 1.02)))
    assert census.population == 900
    assert notes == [
        "The table: 'population' is empty in 1 of 4 rows (first at row 1), where it counts as 0."
    ]


def test_a_row_of_totals_is_no_zone():
    total = pd.DataFrame({"zone": ["Total"], "population": [1000]})
    assert census_of(pd.concat([as_points(FOUR), total])).population == 1000


WHOLE = FOUR[:1].assign(zone="all", population=1000).set_geometry([FOUR.union_all()], crs=4326)
FAR = town(1, zone=["far"], population=[0], jobs=[70]).pipe(lambda far: far.set_geometry(far.translate(1, 0)))


@pytest.mark.parametrize(
    ("zones", "settings", "message"),
    [
        (
            FOUR.rename(columns={"population": "P1"}),
            {},
            "no column 'population'. Its columns are 'zone', 'P1'",
        ),
        (
            as_points(FOUR).assign(lat=[0.1, None, 0.2, 0.3]),
            {},
            "row 2: the zone has 200 residents, but no pos",
        ),
        (FOUR.assign(population=0), {}, "has no residents"),
        (FOUR.assign(population=[1, -666, 3, 4]), {}, "row 2: 'population' is '-666'"),
        (FOUR.assign(jobs=["1", "2", "many", "4"]), {}, "row 3: 'jobs' is 'many'"),
        (FOUR.assign(zone=["a", "b", "a", "c"]), {}, "row 3: the zone 'a' already has other counts"),
        (FOUR.assign(zone=["a", "", "b", "c"]), {}, "row 2: the zone has counts, but no id"),
        (pd.concat([FOUR, WHOLE]), {}, "5 zones overlap. 100% of 'z.' lies in 'all'"),
        (FOUR.assign(households=[50, 500, 90, 90]), {}, "more households than residents. 'z1' has 500"),
        (FOUR.assign(age_0_39=50, age_40_plus=80), {}, "In 'z3' they add up to 130 of 400"),
        (FOUR.assign(age_0_17=5, age_0_4=1), {}, "'age_0_4' and 'age_0_17' overlap"),
        (FOUR.assign(emp2010=1, emp2020=2), {}, "may both count jobs"),
        (FOUR.set_geometry(FOUR.boundary), {}, "all polygons or all points"),
        (
            pd.concat([FOUR.assign(jobs=1), FAR]),
            {"boundary": FOUR},
            "0 residents and 70 jobs.* outside the map",
        ),
        (FOUR, {"zone_columns": {"job": "x"}}, "'job' is none of"),
        (FOUR, {"zone_columns": {"jobs": "x"}}, "has no column 'x'"),
        (FOUR, {"commutes": PAIRS.assign(home="y" + PAIRS["home"])}, "ids such as 'yz0'.* such as 'z0'"),
        (FOUR, {"commutes": PAIRS.rename(columns={"n": "SA01"})}, "no column that counts commuters"),
        (FOUR, {"commutes": PAIRS.set_axis(["a", "b", "n"], axis=1)}, "needs the columns 'home' and 'work'"),
        (None, {"profile": "nyc", "commutes": PAIRS}, "commutes needs zones"),
    ],
)
def test_bad_zones_get_a_clear_message(zones, settings, message):
    with pytest.raises(InputError, match=message):
        census_of(zones, **settings)


@pytest.mark.parametrize(
    "table",
    [
        PAIRS,
        PAIRS.set_axis(["h_geocode", "w_geocode", "S000"], axis=1),
        PAIRS.loc[PAIRS.index.repeat(PAIRS["n"]), ["home", "work"]],
        pd.DataFrame(MATRIX, pd.Index(FOUR["zone"], name="from"), FOUR["zone"].tolist()),
    ],
    ids=["pairs", "lodes", "a row a worker", "matrix"],
)
def test_commutes_come_in_several_forms(tmp_path, table):
    table.to_csv(tmp_path / "od.csv", index=table.index.name is not None)
    assert census_of(FOUR, commutes=tmp_path / "od.csv").commutes.toarray().tolist() == MATRIX


def test_commutes_match_ids_that_lost_their_zeros_and_tell_what_they_lack():
    table = pd.DataFrame({"origin": [1, 2, 2], "destination": [2, 2, 99], "flow": [3, 6, 1]})
    with collect_notes() as notes:
        census = census_of(FOUR.assign(zone=["01", "02", "03", "04"]), commutes=table)
    assert census.commutes.toarray()[:2].tolist() == [[0, 3, 0, 0], [0, 6, 0, 0]]
    assert "10.0% of the commuters, who live or work outside the zones, such as '99'" in notes[0]
    assert "no commutes from 2 zones with 70.0% of the residents" in notes[1]


def test_a_profile_keeps_the_census_and_a_damaged_one_is_refused(tmp_path):
    path = tmp_path / "town.profile.json"
    fit(Scenario(zones=FOUR.assign(under_18=12.5, jobs=7), commutes=PAIRS)).save(path)
    census = Profile.load(path).census
    assert (census.commutes.toarray().tolist(), census.ages[0].tolist()) == (MATRIX, [12.5, 87.5])
    path.write_text(path.read_text("utf-8").replace("[7,7,7,7]", "[7,7,7]"), "utf-8")
    with pytest.raises(InputError, match="counts are damaged"):
        Profile.load(path)
