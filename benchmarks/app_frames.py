"""Frames a second in the app while it plays, against redrawing the same map with matplotlib.

It needs Chromium on PATH: python benchmarks/app_frames.py
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from playwright.sync_api import Page

from stsepr_mesa import MobilityModel, Scenario

sys.path.insert(0, str(Path(__file__).parents[1]))  # the tests know how to start the app and the browser
from tests.app.browser import chromium, running_app

# A frame counts only if the people were painted again in it.
COUNT_FRAMES = """async seconds => {
  const context = document.querySelector("canvas.people").getContext("2d");
  const hours = () => parseFloat(document.querySelector(".elapsed").style.width) / 100;
  const [times, before] = [[], hours()];
  context.clearRect = (...box) => {
    times.push(performance.now());
    CanvasRenderingContext2D.prototype.clearRect.apply(context, box);
  };
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  delete context.clearRect;
  return { times, progress: hours() - before };
}"""
# From asking for a person to seeing their card: a round trip through the busy server.
TIME_AN_ANSWER = """uid => new Promise((resolve) => {
  const [search, card] = [".find input", ".card"].map((name) => document.querySelector(name));
  const start = performance.now();
  new MutationObserver((_, observer) => {
    if (card.querySelector("h2 span")?.textContent !== `Person ${uid}`) return;
    observer.disconnect();
    resolve(performance.now() - start);
  }).observe(card, { childList: true });
  search.value = uid;
  search.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
})"""


def matplotlib_rate(model: MobilityModel, width: int, height: int) -> float:
    """The best case for a page of matplotlib: artists reused, and no step, encoding or transfer counted."""
    figure = Figure(figsize=(width / 100, height / 100), dpi=100)
    axes, tiles, canvas = figure.add_axes((0, 0, 1, 1)), model.space.tiles, FigureCanvasAgg(figure)
    tiles.plot(ax=axes, column="relevance")
    dots, seconds = axes.scatter([], [], s=3), []
    for _ in range(10):
        model.step()
        dots.set_offsets(tiles[["lng", "lat"]].to_numpy()[[person.tile for person in model.people]])
        start = time.perf_counter()
        canvas.draw()
        seconds.append(time.perf_counter() - start)
    return 1 / statistics.median(seconds)


def play(page: Page, speed: int, panel: str, seconds: float, ticks: int) -> tuple[float, str]:
    page.get_by_label("Speed", exact=True).select_option(str(speed))
    page.get_by_role("tab", name=panel).click()
    page.get_by_role("button", name="Play").click()
    counted = page.evaluate(COUNT_FRAMES, seconds)
    page.get_by_role("tab", name="Person").click()
    answer = statistics.median(page.evaluate(TIME_AN_ANSWER, str(uid)) for uid in range(9))
    page.get_by_role("button", name="Pause").click()
    rate, hours = len(counted["times"]) / seconds, counted["progress"] * ticks / seconds
    return rate, f"{rate:5.1f} frames/s, {hours:4.1f} hours/s, answers in {answer:3.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args()
    print(f"{options.people:,} people; {psutil.cpu_count()} cores, load {psutil.getloadavg()[0]:.2f}")
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "crowd.toml")
        scenario.write_text(f'base = "nyc"\npeople = {options.people}\n')
        model = MobilityModel(Scenario.load(scenario))
        with running_app(str(scenario)) as address, chromium() as browser:
            for width, height in ((1280, 720), (1920, 1080)):
                page = browser.new_page(viewport={"width": width, "height": height})
                page.goto(address)
                page.get_by_text("day 1 of").wait_for()
                box = page.locator("canvas.people").bounding_box()
                peer = matplotlib_rate(model, box["width"], box["height"])
                print(f"{width}×{height}: matplotlib draws the map alone at {peer:.1f} frames/s")
                for speed, panel in ((3, "Person"), (24, "Person"), (24, "Realism")):
                    rate, figures = play(page, speed, panel, options.seconds, model.clock.ticks)
                    print(f"  {speed:2} hours/s, {panel:7}: {figures}; {rate / peer:.1f} × matplotlib")
                page.close()


if __name__ == "__main__":
    main()
