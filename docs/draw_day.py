"""Draw the picture of a day that opens the manual: `python docs/draw_day.py`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from PIL import Image

from stsepr_mesa import MobilityModel, Scenario

PEOPLE, DAY = 40_000, pd.Timestamp("2024-01-03")
MOMENTS = {3: "Asleep", 7.5: "On the way", 11.5: "At work and school", 19: "Going home"}
WEST, EAST, SOUTH, NORTH = -70.82, -70.49, -33.65, -33.33
GROUND, INK = "#0e1420", "#e8ecf4"
COLOURS = {
    "home": "#41598f",
    "work": "#ffb13b",
    "education": "#3fe0b0",
    "shop": "#ff6f91",
    "leisure": "#c792ff",
    "other": "#9aa7b8",
    "travel": "#ffffff",
}


def simulate() -> pd.DataFrame:
    """Stays with their hours since `DAY` began, and the place and hour at which the trip there started."""
    model = MobilityModel(Scenario.load("santiago", people=PEOPLE, days=4), engine="compiled")
    model.run_to_end()
    stays = model.stays()
    for hours, time in (("arrives", "datetime"), ("leaves", "leaving_datetime")):
        stays[hours] = (stays[time].dt.tz_localize(None) - DAY) / pd.Timedelta(hours=1)
    stays[["lng", "lat"]] += np.random.default_rng(0).normal(0, 0.001, (len(stays), 2))  # off the grid
    return stays.join(stays.groupby("uid")[["lng", "lat", "leaves"]].shift().add_prefix("last_"))


def draw_map(axes: Axes, stays: pd.DataFrame, hour: float) -> None:
    """A dot for each person who is somewhere, and a streak for the last three minutes of each trip."""
    there = stays[(stays["arrives"] <= hour) & (hour < stays["leaves"])]
    there = there.sort_values("purpose", key=lambda purposes: purposes != "home", kind="stable")
    axes.scatter(there["lng"], there["lat"], s=0.9, c=[COLOURS[each] for each in there["purpose"]], lw=0)

    trips = stays[(stays["last_leaves"] <= hour) & (hour < stays["arrives"])]
    start, end = trips[["last_lng", "last_lat"]].to_numpy(), trips[["lng", "lat"]].to_numpy()
    left, arrives = trips[["last_leaves"]].to_numpy(), trips[["arrives"]].to_numpy()
    points = [start + (end - start) * ((at - left) / (arrives - left)).clip(0) for at in (hour - 0.05, hour)]
    axes.add_collection(LineCollection(np.stack(points, axis=1), color=COLOURS["travel"], lw=0.25, alpha=0.4))
    axes.set(xlim=(WEST, EAST), ylim=(SOUTH, NORTH), aspect=1 / np.cos(np.radians(SOUTH)))
    axes.set_title(f"{int(hour):02}:{round(hour % 1 * 60):02}   {MOMENTS[hour]}", fontsize=12)
    axes.axis("off")


def draw_hours(axes: Axes, stays: pd.DataFrame) -> None:
    """The share of people at each activity, through the day."""
    hours = np.linspace(0, 24, 145)
    counts = pd.DataFrame(
        stays.loc[(stays["arrives"] <= hour) & (hour < stays["leaves"]), "purpose"].value_counts().to_dict()
        for hour in hours
    )
    counts["travel"] = PEOPLE - counts.sum(axis=1)
    order = [*list(COLOURS)[1:], "home"]
    axes.stackplot(
        hours, counts[order].T / PEOPLE, colors=[COLOURS[each] for each in order], labels=order, lw=0
    )
    axes.vlines(list(MOMENTS), 0, 1, color=GROUND, lw=1)
    axes.set(xlim=(0, 24), ylim=(0, 1))
    axes.set_xticks(range(0, 25, 3), [f"{hour:02}:00" for hour in range(0, 25, 3)])
    axes.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
    axes.tick_params(length=0, colors=INK, labelsize=10)
    axes.spines[:].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=7, frameon=False, fontsize=11)


if __name__ == "__main__":
    stays = simulate()
    plt.rcParams["text.color"] = INK
    figure = plt.figure(figsize=(12, 6.5), dpi=140, facecolor=GROUND, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.1)
    figure.suptitle(f"A Wednesday in Santiago, lived by {PEOPLE:,} synthetic people", fontsize=16)
    grid = figure.add_gridspec(2, len(MOMENTS), height_ratios=(2.5, 1))
    for column, moment in enumerate(MOMENTS):
        draw_map(figure.add_subplot(grid[0, column]), stays, moment)
    draw_hours(figure.add_subplot(grid[1, :]), stays)
    figure.canvas.draw()
    picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    picture.quantize().save(Path(__file__).parent / "images/day.png")  # a palette takes a third of the bytes
