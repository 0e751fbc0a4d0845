"""What changes with each tick: where everyone is, their latest trips, and the charts' week."""

import re
from typing import Any

import numpy as np

from stsepr_mesa.app.lives import Lives, lives_since
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.metrics.days.measures import ACTIVITIES
from stsepr_mesa.model import MobilityModel

CHART_HOURS = 7 * 24
PLAYED_HOURS = 3  # of a longer stride, the browser plays only the end


class Frames:
    """One model's frames. It remembers the hours that it has counted, and counts each once.

    The charts show the latest week. Once the run is over, they go back to the week from the tick `focus`.
    """

    def __init__(self, model: MobilityModel, focus: int | None = None) -> None:
        self.model, self._tick = model, 0
        self._last = model.clock.ticks if focus is None else min(focus + CHART_HOURS, model.clock.ticks)
        self._doing = np.zeros((model.clock.ticks, len(ACTIVITIES)), int)

    def latest(self) -> dict[str, Any]:
        """With large arrays as bytes. Someone who is on their way has their destination's tile."""
        model, run = self.model, self.model.simulation
        new = range(max(self._tick, min(run.tick, self._last) - CHART_HOURS), run.tick)
        lives = lives_since(run, min(new.start * HOUR, run.now))
        self._tick, self._doing[new.start : new.stop] = run.tick, lives.hourly(new)
        last, world, now = np.diff(lives.person, append=-1) != 0, run.world, model.now
        since = max(new.start, run.tick - PLAYED_HOURS)
        end = run.tick if model.running else min(self._last, run.tick)
        week, charted = slice(max(end - CHART_HOURS, 0), end), model.clock.tick_starts[end]
        series = model.collector.model_vars
        return {
            "tick": run.tick,
            "since": since,
            "graph": run.friendships.changes,
            "running": model.running,
            "date": f"{now:%A} {now.day} {now:%B %Y}",
            "time": f"{now:%H:%M}",
            "zone": re.sub("^(?=[+-])", "UTC", now.tzname() or ""),  # some zones have no name, only "-03"
            "week_hour": charted.weekday() * 24 + charted.hour,
            "charted": f"until {charted.day} {charted:%B}" * (end < run.tick),
            "tiles": _packed(lives.tile[last], "<i4"),
            "purposes": _packed(lives.purpose[last], "u1"),
            "actions": _packed(world.activities["action"][world.people["cursor"] - 1], "u1"),
            "trips": _trips(lives, since),
            "series": {name: _packed(counts[week], "<f4") for name, counts in series.items()},
            "doing": {name: _packed(self._doing[week, at], "<f4") for at, name in enumerate(ACTIVITIES)},
        }


def _trips(lives: Lives, since: int) -> dict[str, bytes]:
    """Those that were under way at any time from that tick on, with their times in hours after it."""
    rows = np.flatnonzero(lives.arrival >= since * HOUR)
    return {
        "person": _packed(lives.person[rows], "<i4"),
        "origin": _packed(lives.tile[rows - 1], "<i4"),
        "destination": _packed(lives.tile[rows], "<i4"),
        "before": _packed(lives.purpose[rows - 1], "u1"),
        "departure": _packed(lives.departure[rows] / HOUR - since, "<f4"),
        "arrival": _packed(lives.arrival[rows] / HOUR - since, "<f4"),
    }


def _packed(values: Any, kind: str) -> bytes:
    return np.asarray(values).astype(kind).tobytes()
