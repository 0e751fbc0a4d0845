"""Sliders, keys, refusals and failures, in real Chromium."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.app.actions import (
    enter,
    eventually,
    field,
    picture,
    press,
    shows,
    unfold,
    use_model,
)
from tests.app.browser import running_app

pytestmark = pytest.mark.slow

# To the page, a request that is held back is one whose rebuild takes long.
HOLD = """() => {
  const [send, held] = [WebSocket.prototype.send, []];
  WebSocket.prototype.send = function (message) { held.push([this, message]); };
  window.held = () => held.length;
  window.release = () => {
    WebSocket.prototype.send = send;
    for (const [socket, message] of held) socket.send(message);
  };
}"""
REACHABLE = """() => {
  const controls = ".stsepr-page :is(button, input, select, summary, [tabindex='0'])";
  const all = [...document.querySelectorAll(controls)];
  window.unreached = new Set(all.filter((each) => !each.disabled && each.checkVisibility()));
  document.addEventListener("focusin", ({ target }) => unreached.delete(target));
  unreached.delete(document.activeElement);
  return unreached.size;
}"""
# The first widget's script takes three seconds to load.
STALL = """{
  const create = URL.createObjectURL;
  URL.createObjectURL = (blob) => {
    URL.createObjectURL = create;
    window.stalled = true;
    const wait = "await new Promise((done) => setTimeout(done, 3000));";
    return create(new Blob([wait, blob], { type: blob.type }));
  };
}"""
FAULTS = """
from stsepr_mesa.app.workspace import Workspace
change = Workspace.change
def faulty(self, side, key, value):
    if key == "seed":
        raise IndexError("planted")
    change(self, side, key, value)
    self.notes = [None] * (key == "alpha")
Workspace.change = faulty
"""


def test_a_slider_that_is_moved_during_a_rebuild_keeps_its_last_value(page):
    people = page.locator(".setting-people")
    track = people.get_by_role("slider").bounding_box()

    def x(stop):  # of 14, among which the first value, 150, is there only until the slider moves
        return track["x"] + 8 + (track["width"] - 16) * stop / 13

    page.evaluate(HOLD)
    page.mouse.click(x(2), track["y"] + 9)
    page.wait_for_function("held() > 0")
    page.mouse.down()
    page.mouse.move(x(6), track["y"] + 9, steps=3)
    page.evaluate("release()")
    expect(page.locator(".extent")).to_contain_text("50 people")
    expect(page.locator(".extent")).not_to_contain_text("150 people")
    expect(people.locator("output")).to_have_text("500")
    page.mouse.up()
    expect(page.locator(".extent")).to_contain_text("500 people")

    rho = field(page, "rho (ρ)")
    page.evaluate(HOLD)
    for number, key in enumerate(("Home", "End")):
        rho.press(key)
        page.wait_for_function(f"held() > {number}")
    page.evaluate("release()")
    expect(page.locator(".nameplate")).to_have_text("sts-epr, rho = 1")
    expect(rho).to_have_attribute("aria-valuetext", "1")
    expect(rho).to_be_focused()


def test_tab_reaches_everything_and_keys_work_it(page):
    def walk():
        for _ in range(page.evaluate(REACHABLE) + 10):
            page.keyboard.press("Tab")
        assert page.evaluate("[...unreached].map((each) => each.outerHTML)") == []

    for section in page.locator(".sidebar .section > summary").all():
        section.press("Enter")
    graph = page.locator("canvas.graph")
    for steps in range(1, 150):  # to someone who has a friend
        page.get_by_role("tab", name="Network").press("Enter")
        expect(page.locator(".network")).to_contain_text("All 150 people")
        for _ in range(steps):
            graph.press("ArrowRight")
        uid = graph.get_attribute("title")
        graph.press("Enter")
        page.get_by_role("tab", name="Person").press("Enter")
        expect(page.locator(".card h2 span")).to_have_text(f"Person {uid}")
        if page.locator(".friends button").count():
            break
    walk()
    friend = page.locator(".friends button").first
    name = friend.locator("span").inner_text()
    friend.press("Space")
    expect(page.locator(".card h2 span")).to_have_text(f"Person {name}")
    expect(page.locator(".card :focus")).to_have_count(1)

    page.get_by_role("tab", name="Realism").press("Enter")
    explanation = page.locator(".measure details p").first
    page.locator(".measure summary").first.press("Enter")
    expect(explanation).to_be_visible()
    expect(explanation).not_to_be_empty()

    page.get_by_role("tab", name="Network").press("Enter")
    ruler = page.locator(".ruler").inner_text()
    for key in ("ArrowLeft", "-", "-", "-", "-"):
        before = picture(page, "canvas.tiles")
        page.locator("canvas.people").press(key)
        eventually(page, lambda before=before: picture(page, "canvas.tiles") != before)
    expect(page.locator(".ruler")).not_to_have_text(ruler)
    page.get_by_role("button", name="Fit the map").press("Enter")
    page.get_by_role("button", name="Close an area").press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".intervention")).to_have_count(1)
    expect(page.get_by_role("button", name="Close an area")).to_be_focused()


def test_an_id_is_found_again_and_with_a_space_and_brought_into_view(page):
    enter(page, "Find an id", "54 ")
    expect(page.locator(".card h2 span")).to_have_text("Person 54")
    expect(page.locator(".diary time").first).to_have_text("Tue 10 Apr, 00:00")
    people = page.locator("canvas.people")
    page.get_by_role("tab", name="Person").focus()
    people.focus()
    for _ in range(150):
        page.keyboard.press("ArrowUp")
    eventually(page, lambda: not shows(people, "#ffe14d"))
    people.click(position={"x": 200, "y": 200})
    expect(page.locator(".card")).to_contain_text("Click a dot")
    field(page, "Find an id").press("Enter")
    expect(page.locator(".card h2 span")).to_have_text("Person 54")
    eventually(page, lambda: shows(people, "#ffe14d"))
    expect(page.locator(".marks")).to_contain_text("person 54homelast staysmost visited")


def test_leaving_asks_first_once_there_is_work_to_lose(page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.locator("h1").click()  # browsers ask only on a page that has been used
    page.reload()
    expect(page.locator(".extent")).to_contain_text("day 1")
    assert asked == []
    for count, work in enumerate((lambda: press(page, "Step"), lambda: field(page, "Seed").press("End")), 1):
        work()
        expect(page.locator(".time")).to_contain_text("01:00" if count == 1 else "00:00")
        expect(page.locator(".status")).to_be_empty()
        page.evaluate("setTimeout(() => location.reload())")
        eventually(page, lambda count=count: asked == ["beforeunload"] * count)
    expect(page.locator(".setting-seed output")).to_have_text("100")


def test_a_refusal_is_on_screen_and_readable_in_a_narrow_window(page):
    page.set_viewport_size({"width": 744, "height": 700})
    use_model(page, "geosim")
    unfold(page, "More settings")
    before = field(page, "Min wait").input_value()
    enter(page, "Min wait", "0")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"“Min wait” .* 0\.0167\."))
    expect(field(page, "Min wait")).to_have_value(before)


def test_no_failure_replaces_the_page_and_the_street_map_is_credited(open_tab, app, hosts, tmp_path):
    with (tmp_path / "log").open("w") as log, running_app(str(app.start), log=log, prelude=FAULTS) as url:
        hosts.clear()
        hosts.add(urlsplit(url).netloc)
        page = open_tab(url)
        link = page.locator(".credit a")  # the box stays unticked, so that nothing is fetched
        expect(link).to_have_attribute("href", "https://www.openstreetmap.org/copyright")
        field(page, "Seed").press("End")
        expect(page.get_by_role("alert")).to_contain_text("nothing was changed. IndexError: planted")
        expect(page.locator(".setting-seed output")).to_have_text("0")
        field(page, "alpha (α)").press("End")
        expect(page.locator(".sidebar").get_by_role("alert")).to_contain_text("TypeError")
        for button, time in (("Step", "01:00"), ("Reset", "00:00")):
            press(page, button)
            expect(page.locator(".time")).to_contain_text(time)
        press(page, "Show the settings again")
        expect(page.locator(".setting-alpha output")).to_have_text("1")
        page.close()
    assert "IndexError: planted" in (tmp_path / "log").read_text()


def test_a_page_that_loads_slowly_still_works(open_tab):
    page = open_tab(first=STALL)
    assert page.evaluate("stalled")
    field(page, "rho (ρ)").press("End")
    expect(page.get_by_role("button", name="Restore rho (ρ)")).to_be_visible()
