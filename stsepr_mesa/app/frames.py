"""What changes with each tick. Only this module of the app reads the model's arrays."""

from typing import Any

import numpy as np

from stsepr_mesa.model import MobilityModel

CHART_HOURS = 7 * 24


def frame(model: MobilityModel) -> dict[str, Any]:
    """Everyone's tile and latest action as bytes, and the collector's latest week."""
    world, now = model.simulation.world, model.now
    return {
        "tick": model.simulation.tick,
        "graph": model.simulation.friendships.changes,
        "running": model.running,
        "date": f"{now:%A} {now.day} {now:%B %Y}",
        "time": f"{now:%H:%M}",
        "zone": now.tzname() or "",
        "week_hour": now.weekday() * 24 + now.hour,
        "tiles": world.people["tile"].astype("<i4").tobytes(),
        "actions": world.activities["action"][world.people["cursor"] - 1].astype(np.uint8).tobytes(),
        "series": {
            name: np.array(counts[-CHART_HOURS:], "<f4").tobytes()
            for name, counts in model.collector.model_vars.items()
        },
    }
