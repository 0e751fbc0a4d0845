"""The page in real Chromium. Every test also fails on a console error or on a request to another host."""

import http.client
import io
import os
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from pyproj import Transformer

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.app.scene import scene
from stsepr_mesa.app.workspace import MAX_UPLOAD_BYTES
from stsepr_mesa.catalogue import CATALOGUE
from tests.app.browser import CHROMIUM, chromium, running_app

pytestmark = pytest.mark.slow

PATIENCE = 60  # seconds; only a failure waits this long
expect.set_options(timeout=PATIENCE * 1000)
# The middle of a solidly painted spot on the people's canvas, clear of the tools in its corners.
A_DOT = """canvas => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  for (let at = width * 150; at < data.length / 4; at++)
    if (data[4 * at + 3] > 200) return { x: at % width, y: Math.floor(at / width) };
}"""
SHOWS_CLOSED = """canvas => {
  if (!canvas.width) return false;
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).includes(0xff5e6bff); // the outline's #ff6b5e
}"""


@pytest.fixture(scope="module")
def streets():
    """A stand-in for a server of street tiles."""
    png, asked = io.BytesIO(), []
    Image.new("RGB", (256, 256), "red").save(png, "png")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(png.getvalue())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(host=f"127.0.0.1:{server.server_port}", asked=asked)
        server.shutdown()


@pytest.fixture(scope="module")
def app(tmp_path_factory, streets):
    folder = tmp_path_factory.mktemp("app")
    start, temporary, log = folder / "small.toml", folder / "temporary", folder / "log"
    start.write_text('base = "nyc"\nmodel = "sts-epr"\npeople = 200\ndays = 7\n')
    temporary.mkdir()
    arguments = str(start), "--basemap", f"http://{streets.host}/{{z}}/{{x}}/{{y}}.png"
    with (
        log.open("w") as stderr,
        running_app(*arguments, log=stderr, environment={"TMPDIR": str(temporary)}) as url,
    ):
        yield SimpleNamespace(url=url, host=urlsplit(url).netloc, temporary=temporary, log=log, start=start)
    assert not re.search("Outside request|Traceback", log.read_text()), log.read_text()
    assert not list(temporary.iterdir())


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def hosts(app):
    """Those that the test's pages may contact."""
    return {app.host}


@pytest.fixture
def open_tab(browser, app, hosts):
    context, errors, addresses = browser.new_context(viewport={"width": 1280, "height": 720}), [], []
    context.set_default_timeout(PATIENCE * 1000)
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("request", lambda request: addresses.append(request.url))

    def opened():
        page = context.new_page()
        page.on("websocket", lambda socket: addresses.append(socket.url))
        page.goto(app.url)
        expect(page.locator(".extent")).to_have_text("200 people · day 1 of 7")
        return page

    yield opened
    context.close()
    assert errors == []
    assert {urlsplit(url).netloc for url in addresses if not url.startswith(("blob:", "data:"))} == hosts


@pytest.fixture
def page(open_tab):
    return open_tab()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def unfold(page, section):
    page.locator("summary", has_text=section).click()


def choose(page, label, option):
    page.locator(".v-select", has_text=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def finish(page):
    press(page, "Finish")
    expect(page.locator(".extent")).to_contain_text("finished")


def download(page, label):
    with page.expect_download() as saving:
        press(page, label)
    return saving.value.path()


def picture(page, canvas):
    return page.locator(canvas).first.evaluate("canvas => canvas.toDataURL()")


def eventually(page, condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        page.wait_for_timeout(50)
    return result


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
    expect(page.locator(".network")).to_contain_text("All 200 people")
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
    page.get_by_label("Streets (online)").check()
    eventually(page, lambda: streets.asked)
    zoom, x, y = map(int, re.findall(r"\d+", streets.asked[0]))
    assert (x / 2**zoom, y / 2**zoom) == pytest.approx((0.2945, 0.3759), abs=0.002)  # New York


def test_two_models_side_by_side_against_the_real_data(page):
    page.get_by_text("Compare side by side").click()
    expect(page.locator(".nameplate")).to_have_count(2)
    choose(page, "Model", "geosim")
    expect(page.locator(".nameplate")).to_have_text(["Asts-epr", "Bgeosim"])
    page.get_by_role("tab", name="Realism").click()
    finish(page)
    for line, name in enumerate(("sts-epr", "geosim"), 1):
        model = MobilityModel(Scenario.load("nyc", model=name, people=200, days=7), engine="compiled")
        model.run_to_end()
        expect(page.locator(".summary p").nth(line)).to_contain_text(
            f"17 April, 00:00. {model.compare().headline}"
        )
    expect(page.locator(".measure")).to_have_count(len(model.compare().counted))


def test_every_model_and_city_can_be_chosen(page, own_files):
    choose(page, "Model", "buscope")
    expect(page.locator(".problem")).to_contain_text("Give records")
    expect(page.locator(".v-select", has_text="Model")).to_contain_text("sts-epr")
    unfold(page, "Your data")
    page.get_by_label("Records", exact=True).set_input_files(own_files[0])
    expect(page.locator(".v-select", has_text="City")).to_contain_text("Your records")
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
    expect(setting.locator("output")).to_have_text("fitted")
    setting.locator(".v-slider").click()
    expect(page.locator(".nameplate")).to_have_text("timegeo, n_w = 10")
    press(page, "Restore n_w")
    expect(page.locator(".nameplate")).to_have_text("timegeo")
    expect(setting.locator("output")).to_have_text("fitted")


def test_uploads_good_and_bad(page, app, own_files, tmp_path):
    records, friends, uids = own_files
    unfold(page, "Your data")
    bad, large = tmp_path / "<b>bad.csv", tmp_path / "large.csv"
    bad.write_text("colour,size\nred,3\n")
    with large.open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    for path, message in ((bad, bad.name), (large, "large.csv is over the app's limit of 200 MB")):
        page.get_by_label("Records", exact=True).set_input_files(path)
        expect(page.locator(".problem")).to_contain_text(message)
        expect(page.get_by_label("Records", exact=True)).to_be_enabled()
    expect(page.locator(".extent")).to_contain_text("200 people")

    header, *rows = records.read_text(encoding="utf-8").splitlines()
    padded = [f"{row},{'x' * 25_000}" for row in [*rows, "007,2024-03-05 03:00,0,0"]]  # several pieces
    records.write_text("\n".join([f"{header},remark", *padded]), encoding="utf-8")
    page.get_by_label("Records", exact=True).set_input_files(records)
    expect(page.locator(".extent")).to_contain_text("6 people")
    expect(page.locator(".problem")).to_have_count(0)
    expect(page.locator(".notes")).to_contain_text("(0, 0)")
    page.get_by_label("Friendships", exact=True).set_input_files(friends)
    expect(page.locator(".uploaded .name")).to_have_text([records.name, friends.name])
    page.locator(".uploaded button").first.click(trial=True)  # the next box does not cover it
    page.get_by_label("Time zone").fill("Mars/Olympus")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("not a time zone")
    expect(page.get_by_label("Time zone")).to_have_value("")

    page.get_by_label("Find an id").fill("007")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("Nobody in this run has the id 007")
    page.get_by_text("Keep the real ids").click()
    expect(page.locator(".friends button span")).to_have_text([uids[0]])
    page.locator(".friends button").click()
    expect(page.locator(".card h2 span")).to_have_text(f"Person {uids[0]}")
    expect(page.locator(".stsepr-page img")).to_have_count(0)

    assert [path.read_bytes() for path in app.temporary.rglob(records.name)] == [records.read_bytes()]
    page.goto("about:blank")
    eventually(page, lambda: not list(app.temporary.iterdir()))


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


def draw_area(page, first, last):
    """Corners are pixels from the middle of the first map."""
    press(page, "Close an area")
    frame = page.locator(".sketch").first.bounding_box()
    x, y = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
    page.mouse.move(x + first[0], y + first[1])
    page.mouse.down()
    page.mouse.move(x + last[0], y + last[1], steps=3)
    page.mouse.up()


def test_an_area_is_drawn_dated_watched_saved_and_cleared(page):
    def closed_on():
        return [canvas.evaluate(SHOWS_CLOSED) for canvas in page.locator("canvas.people").all()]

    def enter(label, text):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")

    eventually(page, lambda: page.locator("canvas.people").evaluate(A_DOT))
    draw_area(page, (60, 50), (-60, -50))
    expect(page.locator(".nameplate")).to_have_text(["ABaseline: sts-epr", "BWhat if"])
    expect(page.get_by_label("From", exact=True)).to_have_value("2012-04-11")
    enter("Until", "2012-04-01")
    expect(page.get_by_role("alert")).to_contain_text("until must come after from")
    enter("From", "2012-04-10 01:00")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert closed_on() == [False, False]
    press(page, "Step")
    eventually(page, lambda: closed_on() == [False, True])
    enter("Until", "2012-04-15")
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


def test_the_default_model_shows_its_fitted_values_and_its_realism(page):
    choose(page, "Model", "sts-epr-plus")
    model = MobilityModel(Scenario.load("nyc", model="sts-epr-plus", people=200, days=7), engine="compiled")
    expect(page.locator(".setting-rho .heading")).to_have_text(
        f"rho (ρ)fitted{round(model.parameters.rho, 2):g}"
    )
    page.get_by_role("tab", name="Realism").click()
    finish(page)
    model.run_to_end()
    expect(page.locator(".summary")).to_contain_text(model.compare().headline)
