"""The main path in the system's Firefox, which Playwright cannot drive and Mozilla's Marionette can."""

import os
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.app.actions import A_DOT, PATIENCE, WINDOW

pytestmark = pytest.mark.slow

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
COLLECT_ERRORS = """
window.errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
"""


@pytest.fixture
def firefox(tmp_path):
    if not FIREFOX:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not on PATH")
    browser = Marionette(
        app="fxdesktop",
        bin=FIREFOX,
        port=0,
        headless=True,
        prefs={"network.dns.disabled": True},  # so that the browser's own services reach no host
        gecko_log=str(tmp_path / "firefox.log"),
        startup_timeout=PATIENCE,
        socket_timeout=PATIENCE,
    )
    try:
        browser.start_session({"timeouts": {"script": PATIENCE * 1000, "pageLoad": PATIENCE * 1000}})
        browser.set_window_rect(width=WINDOW["width"], height=WINDOW["height"] + 100)
        yield browser
    finally:
        browser.cleanup()


def test_a_slider_playing_a_person_a_closure_and_an_upload(firefox, app, own_files):
    def until(condition):
        wait = Wait(firefox, PATIENCE, ignored_exceptions=(NoSuchElementException, StaleElementException))
        return wait.until(lambda _: condition())

    def find(selector):
        return until(lambda: firefox.find_element(By.CSS_SELECTOR, selector))

    def says(selector, text):
        until(lambda: text in find(selector).text)

    def press(name):
        button = until(lambda: firefox.find_element(By.XPATH, f"//button[normalize-space()='{name}']"))
        until(button.is_enabled)
        button.click()

    def run(script, *arguments):
        return firefox.execute_script(script, arguments, sandbox=None)

    firefox.navigate(app.url)
    run(COLLECT_ERRORS)
    says(".extent", "150 people")
    until(lambda: find("canvas.people").get_property("width"))
    until(lambda: run(f"return ({A_DOT})(arguments[0])", find("canvas.people")))
    find(".setting-rho input").send_keys(Keys.END)
    says(".nameplate", "sts-epr, rho = 1")
    find("[aria-label=Speed]").send_keys("1 hour")
    press("Play")
    until(lambda: "00:00" not in find(".time").text)
    press("Pause")
    find(".find input").send_keys("54", Keys.ENTER)
    says(".card h2", "Person 54")

    press("Close an area")
    mouse, sketch = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}), find(".sketch")
    mouse.pointer_move(-130, -110, origin=sketch).pointer_down()
    mouse.pointer_move(60, 60, origin=sketch).pointer_up().perform()
    says(".answer", "Press Finish")
    press("Finish")
    says(".verdict", "visits were displaced")

    press("Use your data…")
    find(".upload-records input").send_keys(str(own_files[0]))
    says(".understood", "6, with 210 records")
    press("Apply")
    says(".extent", "6 people")
    assert run("return errors") == []
