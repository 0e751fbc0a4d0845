"""Whole days on the page, in real Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from stsepr_mesa import MobilityModel, Scenario
from tests.app.actions import (
    choose,
    chosen,
    download,
    enter,
    eventually,
    finish,
    press,
    shows,
    unfold,
    use_model,
)

pytestmark = pytest.mark.slow

WORK, TRAVEL = "#d29bff", "#ffffff"


def test_a_city_goes_to_work_and_a_person_has_a_household_and_a_day(page):
    use_model(page, "sts-epr-plus")
    choose(page, "City", "Santiago")
    unfold(page, "Download")
    expect(page.locator(".date")).not_to_contain_text("10 April")
    model = MobilityModel(Scenario.load(download(page, "Scenario file")), engine="compiled")
    expect(page.locator(".colours span")).to_have_text(
        ["home", "work", "education", "shop", "leisure", "other", "travel"]
    )
    expect(chosen(page, "Chart")).to_have_text("What everyone is doing")
    for _ in range(20):
        press(page, "Step")
        model.step()
    expect(page.locator(".time")).to_contain_text("20:00")
    for colour in (WORK, TRAVEL):
        eventually(page, lambda colour=colour: shows(page.locator(".chart canvas"), colour))

    people, stays = model.population(), model.stays()
    at_home = stays.groupby("uid")["purpose"].last() == "home"
    workers = stays["uid"][(stays["purpose"] == "work") & stays["uid"].map(at_home)]
    person = people[people["uid"].isin(workers) & people["household"].duplicated(keep=False)].iloc[0]
    enter(page, "Find an id", person["uid"])
    others = people["uid"][(people["household"] == person["household"]) & (people["uid"] != person["uid"])]
    expect(page.locator(".household button span")).to_have_text(others.tolist())
    work = stays[(stays["uid"] == person["uid"]) & (stays["purpose"] == "work")].iloc[0]
    begins, ends = page.locator(".day .span[title$=work]").first.get_attribute("title")[:14].split(" to ")
    for shown, time in ((begins, work["datetime"]), (ends, work["leaving_datetime"])):
        assert abs(pd.Timedelta(f"{shown}:00") - (time - time.normalize())) < pd.Timedelta(minutes=1)
    records = model.trajectories().query("uid == @person.uid and action != 'start'")
    expect(page.locator(".day .record")).to_have_count(len(records))
    choose(page, "Colour people by", "action")
    expect(page.locator(".colours")).to_contain_text("start")

    choose(page, "City", "New York's census")
    expect(page.locator(".time")).to_contain_text(re.compile("00:00E[SD]T"))
    assert "Census" in download(page, "Report").read_text(encoding="utf-8")


def test_where_says_who_stayed_and_who_hopped(page):
    use_model(page, "where")
    finish(page)
    model = MobilityModel(Scenario.load("nyc", model="where", people=150, days=7), engine="compiled")
    last_two = model.run().groupby("uid")["tile"].agg(lambda tiles: tiles.iloc[-2:].diff().iloc[-1])
    for steps, words in ((last_two == 0, "Stayed in the same place."), (last_two.abs() > 0, "Hopped to the")):
        enter(page, "Find an id", steps.index[steps][0])
        expect(page.locator(".decision")).to_contain_text(words)


def test_friends_have_a_similarity_only_once_there_is_enough_to_tell(page):
    model = MobilityModel(Scenario.load("nyc", model="sts-epr", people=150, days=7))
    model.run_to_end()
    uid, friend, similarity = max(model.network.G.edges(data="weight"), key=lambda tie: tie[2])
    enter(page, "Find an id", uid)
    expect(page.get_by_role("heading", name="Friends")).to_contain_text("too little to tell")
    expect(page.locator(".friends small")).to_have_count(0)
    finish(page)
    expect(page.locator(".friends button").first).to_have_text(f"{friend}{similarity:.2f}")
