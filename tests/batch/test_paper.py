"""The paper's experiments on its own data. One run of each, on the tile sizes that its tables use."""

import pandas as pd
import pytest

from stsepr_mesa import InputError
from stsepr_mesa.batch.paper import claims
from stsepr_mesa.batch.paper.experiment import Estimate
from stsepr_mesa.batch.paper.reproduce import reproduce, tile_counts
from stsepr_mesa.batch.plan import Batch
from stsepr_mesa.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(real_data, tmp_path_factory):
    out, load = tmp_path_factory.mktemp("paper"), Batch.load

    def fewer_sizes(source, **options):
        return load(source, **options, sweep={"tile_size": [250, 1000, 2000]} if "york" in source else {})

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):  # noqa: PT012
        patch.setattr(Batch, "load", fewer_sizes)
        main(
            ["reproduce", "--data", str(real_data), "--replicates", "1", "--workers", "2", "--out", str(out)]
        )
    return out / "comparison"


@pytest.fixture(scope="module")
def divergences(folder):
    return pd.read_csv(folder / "scores.csv").query("score == 'kl'").set_index(["measure", "subject"])


def test_the_bundled_batches_are_the_papers():
    assert len(Batch.load("paper/new-york")) == 4 * 5 * 5
    london = [each.scenario for each in Batch.load("paper/london").combinations]
    assert {(each.model, each.grid_crs, each.tile_size) for each in london} == {("sts-epr", "EPSG:3857", 250)}


def test_on_jump_length_gravity_beats_distance_beats_plain_geosim(divergences):
    jumps = divergences.loc["jump_length", "ours"]
    assert jumps["geosim-gravity"] < jumps["geosim-d"] < jumps["geosim"]


def test_between_tiles_sts_epr_jumps_as_well_as_geosim_gravity(folder):
    chosen = "measure == 'jump_length' and tile_size == 250"
    jumps = pd.read_csv(folder / "rereadings.csv").query(chosen).set_index("subject")["kl"]
    assert 10 * max(jumps["sts-epr"], jumps["geosim-gravity"]) < jumps["geosim-d"]


def test_only_sts_epr_has_the_daily_rhythm(divergences):
    hours = divergences.loc["activity_per_hour"]
    flat = hours.loc[["geosim", "geosim-d", "geosim-gravity"]]
    assert flat["ours"].tolist() == pytest.approx(flat["published"].tolist(), abs=0.005)
    assert hours.loc["sts-epr", "ours"] < 0.01


def test_in_london_the_diary_brings_the_rhythm_and_the_tessellation_the_radii(divergences):
    hours, radii = (
        divergences.loc[measure, "ours"] for measure in ("activity_per_hour", "radius_of_gyration")
    )
    assert 5 * hours[["diary only", "full knowledge"]].max() < hours[["nothing", "tessellation only"]].min()
    assert radii[["tessellation only", "full knowledge"]].max() < radii[["nothing", "diary only"]].min()


def test_the_report_gives_each_claim_its_verdict(folder):
    verdicts = pd.read_csv(folder / "claims.csv").set_index("claim")["verdict"]
    assert verdicts["Activity per hour: only STS-EPR has the daily rhythm"] == claims.HOLDS
    assert verdicts["Records per person: STS-EPR makes about as many as real people"] == claims.FAILS
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert f"{(verdicts == claims.HOLDS).sum()} of {len(verdicts)} claims hold" in page
    assert "give the boroughs with --boundary" in page


def test_table_2(real_data):
    counts = tile_counts(real_data, real_data / "boundaries" / "nybb_16a.zip")
    assert counts["land"][0] == 23_740
    assert counts["land"].tolist() == pytest.approx(counts["published_land"].tolist(), rel=0.005)
    assert counts["relevant"].tolist() == pytest.approx(counts["published_relevant"].tolist(), rel=0.05)
    with pytest.raises(InputError, match="New York's boroughs"):
        tile_counts(real_data, real_data / "boundaries" / "london_boroughs.geojson")


def test_missing_data_says_how_to_get_it(tmp_path):
    with pytest.raises(InputError, match="--download"):
        reproduce(tmp_path / "out", data=tmp_path)


@pytest.mark.parametrize(
    ("second", "verdict"),
    [(1.3, claims.HOLDS), (1.2, claims.UNDECIDED), (0.8, claims.UNDECIDED), (0.7, claims.FAILS)],
)
def test_an_order_must_stand_out_from_noise(second, verdict):
    assert claims.ordered({"a": Estimate(1, 0.1, 0)}, {"b": Estimate(second, 0.1, 0)})[0] == verdict
