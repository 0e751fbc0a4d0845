import io
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.app.actions import PATIENCE, WINDOW
from tests.app.browser import CHROMIUM, chromium, running_app


@pytest.fixture
def own_files(tmp_path):
    """Records and friendships of a few commuters. One id is markup, and one is a formula."""
    uids = ["<img src=x onerror=document.title='hacked'>", "=1+1", "007", "7", "NA", "Zoë"]
    rows = [
        f"{uid},2024-03-{day:02} {hour:02}:00,{48.85 + 0.004 * place:.4f},{2.35 + 0.005 * (person % 3):.4f}"
        for person, uid in enumerate(uids)
        for day in range(4, 11)
        for hour, place in ((0, person), (7, person), (9, 6 + person % 2), (13, 8 + day % 3), (19, person))
    ]
    records, friends = tmp_path / "my visits.csv", tmp_path / "friends.csv"
    records.write_text("\n".join(["uid,datetime,lat,lng", *rows]), encoding="utf-8")
    friends.write_text("\n".join(["source,target", *(f"{uids[0]},{uid}" for uid in uids[1:])]), "utf-8")
    return records, friends, uids


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def app(tmp_path_factory, streets):
    folder = tmp_path_factory.mktemp("app")
    start, temporary, log = folder / "small.toml", folder / "temporary", folder / "log"
    start.write_text('base = "nyc"\nmodel = "sts-epr"\npeople = 150\ndays = 7\n')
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
    """Every test of a page also fails on a console error, or on a request to another host."""
    context, errors, addresses = browser.new_context(viewport=WINDOW, has_touch=True), [], []
    context.set_default_timeout(PATIENCE * 1000)
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("request", lambda request: addresses.append(request.url))

    def opened(url=app.url, first=""):
        page = context.new_page()
        page.add_init_script(f"{first};")
        page.on("websocket", lambda socket: addresses.append(socket.url))
        page.goto(url)
        expect(page.locator(".extent")).to_have_text("150 people · day 1 of 7")
        return page

    yield opened
    context.close()
    assert errors == []
    assert {urlsplit(url).netloc for url in addresses if not url.startswith(("blob:", "data:"))} == hosts


@pytest.fixture
def page(open_tab):
    return open_tab()
