"""Asking what if, and the answer, in real Chromium."""

import re

import numpy as np
import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect
from pyproj import Transformer

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.app.scene import scene
from tests.app.actions import (
    A_DOT,
    choose,
    chosen,
    download,
    draw_area,
    enter,
    eventually,
    field,
    finish,
    picture,
    press,
    shows,
    unfold,
    use_model,
)

pytestmark = pytest.mark.slow


def test_an_area_is_drawn_dated_watched_saved_and_cleared(page):
    def closed_on():
        return [shows(canvas, "#ff6b5e") for canvas in page.locator("canvas.people").all()]

    eventually(page, lambda: page.locator("canvas.people").evaluate(A_DOT))
    draw_area(page, (60, 50), (-60, -50))
    expect(page.locator(".nameplate")).to_have_text(["ABaseline: sts-epr", "BWhat if: Closure of the area"])
    expect(page.get_by_label("From", exact=True)).to_have_value("2012-04-11")
    enter(page, "Until", "2012-04-01")
    expect(page.get_by_role("alert")).to_contain_text("Closure 1: “Until” must come after “From”")
    enter(page, "From", "2012-04-10 01:00")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert closed_on() == [False, False]
    press(page, "Step")
    eventually(page, lambda: closed_on() == [False, True])
    enter(page, "Until", "2012-04-15")
    expect(page.locator(".time")).to_contain_text("00:00")
    finish(page)
    eventually(page, lambda: closed_on() == [False, False])

    unfold(page, "Download")
    scenario = Scenario.load(download(page, "Scenario file"))
    shown = pd.read_parquet(download(page, "Trajectories (Parquet)"))
    model = MobilityModel(scenario, engine="compiled")
    pd.testing.assert_frame_equal(model.run(), shown)
    [closure] = scenario.closures
    assert (str(closure.from_), str(closure.until)) == ("2012-04-10 01:00:00", "2012-04-15 00:00:00")
    # The box was drawn around the middle of the first view, and 120 pixels by 100.
    west, south, east, north = closure.area
    x, y = np.mean(scene(model, "")["view"], axis=1)
    middle = Transformer.from_crs(3857, 4326, always_xy=True).transform(x, y)
    assert ((west + east) / 2, (south + north) / 2) == pytest.approx(middle, abs=0.001)
    assert (east - west) * np.cos(np.radians(south)) / (north - south) == pytest.approx(1.2, abs=0.02)
    press(page, "Baseline")
    expect(page.locator(".sides .chosen")).to_have_text(["Baseline"])
    assert Scenario.load(download(page, "Scenario file")).closures == ()

    draw_area(page, (-40, -40), (40, 40))
    expect(page.locator(".intervention")).to_have_count(2)
    press(page, "Remove: Closure 1")
    expect(page.locator(".intervention")).to_have_count(1)
    expect(page.get_by_label("From", exact=True)).to_have_value("2012-04-11")
    press(page, "Remove: Closure 1")
    expect(page.locator(".nameplate")).to_have_text(["sts-epr"])


def test_a_closure_is_answered_in_figures_and_on_the_map_and_named_in_its_files(page):
    eventually(page, lambda: page.locator("canvas.people").evaluate(A_DOT))
    draw_area(page, (-130, -110), (60, 60))
    expect(page.locator(".answer")).to_contain_text("Press Finish")
    enter(page, "Until", "2012-04-13")
    field(page, "From").fill("2012-04-14")  # past Until, which goes along
    page.keyboard.press("Tab")
    expect(field(page, "Until")).to_have_value("2012-04-16")
    expect(page.get_by_role("alert")).to_have_count(0)
    finish(page)

    unfold(page, "Download")
    scenario = Scenario.load(download(page, "Scenario file"))
    area, visits = shapely.box(*scenario.closures[0].area), []
    for each in scenario.baseline(), scenario:
        model = MobilityModel(each, engine="compiled")
        model.run_to_end()
        stays = model.stays()
        moved = stays["tile"].diff() != 0
        away = stays["tile"] != stays["uid"].map(model.population().set_index("uid")["home"])
        during = stays["datetime"].dt.day.isin([14, 15])
        inside = shapely.contains_xy(area, stays["lng"], stays["lat"])
        visits.append((moved & away & during & inside).sum())
    assert visits[0] > visits[1] == 0
    expect(page.locator(".verdict")).to_contain_text(f"{visits[0]:,} visits were displaced")
    expect(page.get_by_role("row", name="inside").get_by_role("cell")).to_have_text(
        [f"{visits[0]}", "0", f"−{visits[0]}"]
    )
    expect(chosen(page, "Shade tiles by")).to_have_text("change in visits")
    tiles = page.locator("canvas.tiles").last
    eventually(page, lambda: shows(tiles, "#6f9fcb") and shows(tiles, "#ec9560"))
    expect(field(page, "People in A by")).to_be_checked()
    with_people = picture(page, "canvas.people")
    field(page, "People in A by").uncheck()
    eventually(page, lambda: picture(page, "canvas.people") != with_people)

    with page.expect_download() as saving:
        press(page, "Report")
    assert saving.value.suggested_filename == "what-if-closures-report.html"
    report = saving.value.path().read_text(encoding="utf-8")
    assert re.search(r"Closure of \[.*\], from 2012-04-14 until 2012-04-16", report)


def test_interventions_are_offered_by_purpose(page):
    unfold(page, "What if")
    press(page, "Close schools")
    expect(page.get_by_role("alert")).to_contain_text("nobody goes out for that")
    use_model(page, "sts-epr-plus")
    press(page, "Close schools")
    expect(page.locator(".nameplate").last).to_contain_text("schools")
    choose(page, "For", "work")
    expect(page.locator(".nameplate").last).to_contain_text("workplaces")
    finish(page)
    hours = page.get_by_role("row", name=re.compile("^work ")).get_by_role("cell")
    expect(hours.last).to_contain_text("−")
    assert float(hours.first.inner_text()) > 1 > float(hours.nth(1).inner_text())
    press(page, "Half work from home")
    field(page, "Share of people").press("End")
    expect(page.locator(".nameplate").last).to_contain_text("100% of people")
