"""The page in real Chromium: playing, comparing, and what the server answers."""

import http.client
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.catalogue import CATALOGUE
from tests.app.actions import (
    A_DOT,
    PATIENCE,
    apply,
    choose,
    chosen,
    download,
    eventually,
    field,
    finish,
    picture,
    press,
    shows,
    unfold,
    upload,
    use_model,
)

pytestmark = pytest.mark.slow


def test_play_pause_step_and_two_tabs(open_tab):
    page, other = open_tab(), open_tab()
    page.bring_to_front()
    press(page, "Step")
    expect(page.locator(".time")).to_contain_text("01:00")
    before = [picture(page, canvas) for canvas in (".people", ".chart canvas")]
    page.get_by_label("Speed", exact=True).select_option("1")
    press(page, "Play")
    expect(page.locator(".time")).not_to_contain_text(re.compile("0[12]:00"))
    page.get_by_label("Find an id").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Person 5")).to_be_visible()  # answered while it plays
    press(page, "Pause")
    assert picture(page, ".people") != before[0]
    assert picture(page, ".chart canvas") != before[1]

    other.bring_to_front()
    press(other, "Step")
    expect(other.locator(".time")).to_contain_text("01:00")
    expect(other.locator(".date")).to_have_text("Tuesday 10 April 2012")


def test_reset_keeps_settings_and_the_downloads_repeat_the_run(page):
    page.locator(".setting-rho").get_by_role("slider").press("ArrowRight")
    expect(page.locator(".nameplate")).to_have_text("sts-epr, rho = 0.61")
    unfold(page, "Mechanisms")
    page.get_by_text("Speed limit", exact=True).click()
    expect(page.locator(".nameplate")).to_have_text("sts-epr, rho = 0.61, speed = 5")
    unfold(page, "Download")
    finish(page)
    first = pd.read_parquet(download(page, "Trajectories (Parquet)"))
    press(page, "Reset")
    expect(page.locator(".extent")).to_contain_text("day 1 of 7")
    expect(page.locator(".setting-rho output")).to_have_text("0.61")
    finish(page)
    pd.testing.assert_frame_equal(pd.read_parquet(download(page, "Trajectories (Parquet)")), first)
    scenario = Scenario.load(download(page, "Scenario file"))
    pd.testing.assert_frame_equal(MobilityModel(scenario, engine="compiled").run(), first)
    assert len(pd.read_csv(download(page, "Trajectories (CSV)"))) == len(first)
    assert "Jump length" in download(page, "Report").read_text(encoding="utf-8")
    press(page, "Restore rho (ρ)")
    expect(page.locator(".setting-rho output")).to_have_text("0.6")


def test_a_person_is_picked_on_the_map_and_in_the_network(page):
    people = page.locator("canvas.people")
    people.click(position=eventually(page, lambda: people.evaluate(A_DOT)))
    expect(page.locator(".decision")).to_have_text("Started at home.")
    finish(page)
    expect(page.locator(".decision")).not_to_have_text("Started at home.")
    expect(page.locator(".places li").first).to_be_visible()
    picked = page.locator(".card h2 span").inner_text()

    page.get_by_role("tab", name="Network").click()
    expect(page.locator(".network")).to_contain_text("All 150 people")
    graph = page.locator("canvas.graph")
    spot = eventually(page, lambda: graph.evaluate(A_DOT))
    graph.click(position=spot)
    uid = graph.get_attribute("title")
    assert uid
    assert picked != f"Person {uid}"
    page.get_by_role("tab", name="Person").click()
    expect(page.locator(".card h2 span")).to_have_text(f"Person {uid}")
    friend = page.locator(".friends button span").first
    name = friend.inner_text()
    friend.click()
    expect(page.locator(".card h2 span")).to_have_text(f"Person {name}")


def test_the_map_pans_zooms_and_fetches_streets_only_when_asked(page, streets, hosts):
    def redraws(action):
        before = picture(page, "canvas.tiles")
        action()
        eventually(page, lambda: picture(page, "canvas.tiles") != before)

    def drag():
        page.mouse.move(600, 300)
        page.mouse.down()
        page.mouse.move(660, 340)
        page.mouse.up()

    eventually(page, lambda: page.locator("canvas.people").evaluate(A_DOT))
    ruler = page.locator(".ruler").inner_text()
    redraws(drag)
    redraws(lambda: page.mouse.wheel(0, -500))
    expect(page.locator(".ruler")).not_to_have_text(ruler)
    redraws(lambda: page.get_by_label("Shade tiles by").select_option("occupancy"))

    assert streets.asked == []
    hosts.add(streets.host)
    # Another host's image cannot be read back from a canvas, so watch for its being drawn.
    page.locator("canvas.streets").evaluate(
        "canvas => { canvas.getContext('2d').drawImage = (image) => (window.painted = image.naturalWidth); }"
    )
    page.get_by_label("Streets (online)").check()
    eventually(page, lambda: streets.asked)
    zoom, x, y = map(int, re.findall(r"\d+", streets.asked[0]))
    assert (x / 2**zoom, y / 2**zoom) == pytest.approx((0.2945, 0.3759), abs=0.002)  # New York
    page.wait_for_function("window.painted")
    expect(page.locator(".credit")).to_have_text(f"Streets: {streets.host}")


def test_fingers_pick_pan_and_pinch(page):
    people, touch = page.locator("canvas.people"), page.context.new_cdp_session(page)

    def swipe(*fingers):
        for kind, at in (("touchStart", 0), ("touchMove", 1)):
            points = [{"x": path[at], "y": 250, "id": number} for number, path in enumerate(fingers)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    people.tap(position=eventually(page, lambda: people.evaluate(A_DOT)))
    expect(page.locator(".decision")).to_be_visible()
    before, ruler = picture(page, "canvas.tiles"), page.locator(".ruler").inner_text()
    swipe((500, 600))
    eventually(page, lambda: picture(page, "canvas.tiles") != before)
    swipe((580, 400), (620, 800))
    expect(page.locator(".ruler")).not_to_have_text(ruler)
    expect(page.locator(".decision")).to_be_visible()  # lifting the fingers was no click


def test_two_models_side_by_side_against_the_real_data(page):
    page.get_by_text("Compare side by side").click()
    expect(page.locator(".nameplate")).to_have_count(2)
    choose(page, "Model", "geosim")
    expect(page.locator(".nameplate")).to_have_text(["Asts-epr", "Bgeosim"])
    for chart in page.locator(".chart").all():
        assert chart.bounding_box()["width"] > 300
    expect(page.locator(".chart figcaption")).to_have_text(["Asts-epr", "Bgeosim"])
    page.get_by_role("tab", name="Realism").click()
    finish(page)
    for line, name in enumerate(("sts-epr", "geosim"), 1):
        model = MobilityModel(Scenario.load("nyc", model=name, people=150, days=7), engine="compiled")
        model.run_to_end()
        expect(page.locator(".summary p").nth(line)).to_contain_text(
            f"17 April, 00:00. {model.compare().headline}"
        )
    expect(page.locator(".measure")).to_have_count(len(model.compare().counted))

    use_model(page, "sts-epr")
    field(page, "gamma (γ)").press("Home")
    expect(page.locator(".nameplate")).to_have_text(["Asts-epr, gamma = 0.21", "Bsts-epr, gamma = 0"])
    choose(page, "Chart", "People at home")  # which gamma does not change, so that B lies on A
    finish(page)
    for colour in ("#3d6a98", "#d9622b"):
        eventually(page, lambda colour=colour: shows(page.locator(".chart canvas"), colour))


def test_every_model_and_city_can_be_chosen(page, own_files):
    choose(page, "Model", "buscope")
    expect(page.locator(".problem")).to_contain_text("Give records")
    expect(chosen(page, "Model")).to_have_text("sts-epr")
    upload(page, Records=own_files[0])
    apply(page)
    expect(chosen(page, "City")).to_have_text("Your data: my visits")
    for name, row in CATALOGUE.items():
        choose(page, "Model", name)
        expect(page.locator(".nameplate")).to_have_text(name)
        expect(page.locator(".setting[class*=setting-]")).to_have_count(3 + len(row.tunable))
    choose(page, "Model", "sts-epr")
    choose(page, "City", "London")
    expect(page.locator(".time")).to_contain_text("BST")


def test_a_fitted_parameter_can_be_set_and_fitted_again(page):
    choose(page, "Model", "timegeo")
    unfold(page, "More settings")
    setting = page.locator(".setting-n_w")
    for name in ("n_w", "beta1", "beta2"):
        expect(page.locator(f".setting-{name} .heading")).to_have_text(re.compile(r"fitted mean[1-9]"))
    fitted = setting.locator("output").inner_text()
    setting.get_by_role("slider").press("End")
    expect(page.locator(".nameplate")).to_have_text("timegeo, n_w = 20")
    press(page, "Restore n_w")
    expect(page.locator(".nameplate")).to_have_text("timegeo")
    expect(setting.locator("output")).to_have_text(fitted)


def test_a_mistake_made_in_the_scenario_file_since_the_start_is_shown(page, app):
    sound = app.start.read_text()
    app.start.write_text(sound + "rhoo = 0.5\n")
    try:
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("Did you mean 'rho'?")
    finally:
        app.start.write_text(sound)


SOCKET = "/jupyter/api/kernels/k/channels?session_id=s"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),  # a link to the app
        ("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ("/", {"Host": "rebound.example"}, 403),
        (SOCKET, UPGRADE | {"Origin": "http://elsewhere.example"}, 403),
        (SOCKET, UPGRADE | {"Origin": "http://127.0.0.1:1"}, 403),
        (SOCKET, UPGRADE | {"Origin": "null"}, 403),
        ("/_solara/cdn/absent@1.0.0/absent.js", {}, 404),
    ],
)
def test_the_server_answers_only_its_own_page(app, path, headers, status):
    connection = http.client.HTTPConnection(app.host, timeout=PATIENCE)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    assert response.status == status
    if status == 200:
        assert response.getheader("content-security-policy").startswith("default-src 'self'")
    assert "Outside request" not in app.log.read_text()


def test_the_default_model_shows_its_fitted_values_and_its_realism(page):
    choose(page, "Model", "sts-epr-plus")
    model = MobilityModel(Scenario.load("nyc", model="sts-epr-plus", people=150, days=7), engine="compiled")
    expect(page.locator(".setting-rho input")).to_have_attribute(
        "aria-valuetext", f"{round(model.parameters.rho, 2):g}, fitted"
    )
    assert 0 < int(field(page, "rho (ρ)").input_value()) < int(field(page, "rho (ρ)").get_attribute("max"))
    page.get_by_role("tab", name="Realism").click()
    finish(page)
    model.run_to_end()
    expect(page.locator(".summary")).to_contain_text(model.compare().headline)
