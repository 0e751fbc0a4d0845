import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.metrics.days.comparison import compare_days
from stsepr_mesa.metrics.days.reference import DayReference
from stsepr_mesa.report.day_charts import day_chart, day_maps
from stsepr_mesa.report.days import commonest_chains, render_days_report, write_days_report
from stsepr_mesa.space.squares import SquareTiles
from tests.metrics.made_up_days import HOME_LAT, KM, LNG, outing, stays_of, survey_of, town


def comparison_of(real, synthetic, tiles=None, **options):
    return compare_days(DayReference.of(survey_of(real, **options), 5, tiles), stays_of(synthetic), tiles)


@pytest.mark.slow
def test_the_page_shows_every_measure_and_keeps_text_as_text(tmp_path):
    tiles = SquareTiles.over_points(HOME_LAT + np.arange(30) * KM, np.full(30, LNG), 1000)
    comparison = comparison_of(town(200), town(200, 1), tiles)
    write_days_report(comparison, tmp_path, title="<b>town", facts={"Seed": "<b>1"}, notes=["<b>mind"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 9  # the chains are a table, and there is a map
    for text in comparison.headline, "home → work → home", "these very households":
        assert text in page
    assert all(f"&lt;b&gt;{text}" in page for text in ("town", "1", "mind"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "scores.csv"), comparison.scores)


@pytest.mark.slow
def test_days_without_a_trip_can_be_drawn():
    page = render_days_report(comparison_of([[]] * 30, [[]] * 30, lacks=["places", "modes"]), title="Still")
    assert "home all day" in page
    assert 'id="distances"' not in page
    assert 'id="maps"' not in page


def test_too_little_to_tell_has_no_charts():
    page = render_days_report(comparison_of(town(50), town(3)), title="Few")
    assert "too little to tell" in page
    assert "<img" not in page


def test_chains_come_in_the_real_order_and_add_up():
    work, shop, leisure = (outing(purpose, 9, 12) for purpose in ("work", "shop", "leisure"))
    finding = comparison_of([shop] * 10 + [work] * 30, [shop] * 30 + [leisure] * 10).findings[2]
    assert commonest_chains(finding) == [
        ("home → work → home", 0.75, 0),
        ("home → shop → home", 0.25, 0.75),
        ("any other chain", 0, 0.25),
    ]


def test_the_stacked_day_has_each_side_in_its_own_panel():
    finding = comparison_of([outing("work", 8, 17)] * 20, [outing("shop", 8, 17)] * 20).findings[0]
    at_noon = {
        axes.get_title("left"): [
            layer.get_label() for layer in axes.collections if layer.get_paths()[0].contains_point((8, 0.5))
        ]
        for axes in day_chart(finding).axes[0].child_axes
    }
    assert at_noon == {"Real": ["work"], "Synthetic": ["shop"]}


def test_a_map_of_many_small_tiles_is_drawn_on_larger_ones():
    north, east = np.mgrid[:60, :60].reshape(2, -1) * KM / 4
    tiles = SquareTiles.over_points(HOME_LAT + north, LNG + east, 250)
    people = np.ones((2, len(tiles)))
    assert day_maps(tiles, people, people)[1].grid.size == 500
