"""Runs whose exact trajectories are held fixed, so that moving code is seen to change no result.

After a change that is meant to alter draws, refresh them: `python -m tests.baseline.cases`. The profile is
frozen, so a change to a fit alters none of them.
"""

import hashlib
import json
import logging
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.catalogue import CATALOGUE
from tests.helpers import EXACT, KM, ring_of_friends, wanderers

HERE = Path(__file__).parent
DIGESTS = HERE / "digests.json"
# Ten weeks span several windows of schedules, and a change of the clocks.
TOWN = {"profile": HERE / "town.profile.json", "people": 40, "start": "2024-02-20T08:30", "days": 70}
AREA = (9.0, 45.0, 9.06, 45.05)
SPRING = {"from": "2024-03-10", "until": "2024-04-20"}


def streets():
    graph = nx.MultiDiGraph(nx.grid_2d_graph(4, 4), crs="epsg:4326")
    for (east, north), node in graph.nodes.items():
        node.update(x=9 + east * 4.7 * KM, y=45 + north * 3.3 * KM)
    nx.set_edge_attributes(graph, "15", "maxspeed")
    return nx.convert_node_labels_to_integers(graph)


def _replaying():
    return {
        **TOWN,
        "profile": None,
        "people": None,
        "records": wanderers(),
        "friends": ring_of_friends(),
        **EXACT,
    }


CASES = {
    name: (_replaying() if row.replays_history else TOWN) | {"model": name} for name, row in CATALOGUE.items()
}
CASES |= {
    name: TOWN | {"model": "sts-epr"} | changes
    for name, changes in {
        "hours": {"scheduler": "hours", "work_hours": (22, 6), "flexitime": 5, "opening_hours": (18, 3)},
        "hourly waits": {"scheduler": "waiting-time-diary"},
        "random diary": {"scheduler": "random-diary"},
        "short memory": {"model": "memory-epr", "memory_days": 40, "alpha": 0.3},
        "slow diary": {"speed": 0.3, "by_degree": True, "social_fallback": "return"},
        "slow waits": {"model": "geosim-gravity", "speed": 0.3},
        "roads": {"roads": streets()},
        "waits on roads": {"model": "d-epr", "roads": streets()},
        "loyal": {"loyalty": 1.7, "rho": None},
        "ties": {"tie_formation": 0.2, "tie_fade_days": 9, "tie_kinds": True},
        "plain plus": {
            "model": "sts-epr-plus",
            "repeats": False,
            "varied_range": False,
            "wait_limits_distance": False,
        },
        "map": {
            "closures": [{"area": AREA, **SPRING}],
            "relevance_changes": [{"area": (9.06, 45.0, 9.2, 45.1), "factor": 9, "until": "2024-03-20"}],
            "distance_limits": [{"km": 4, "from": "2024-04-10"}],
        },
        "restraint": {
            "model": "sts-epr-plus",
            "curfews": [{"hours": (11, 14), **SPRING}, {"hours": (13, 3), "from": "2024-04-15"}],
            "reduced_activity": [{"share": 0.6, "activity": 0.5}, {"activity": 0.8, **SPRING}],
        },
    }.items()
}


def digest(name):
    """Of all that a run gives but the tiles' centres, whose last digits differ between machines."""
    model = MobilityModel(Scenario(**CASES[name]), engine="compiled")
    tables = (
        model.run().drop(columns=["lat", "lng"]),
        model.friendships,
        model.datacollector.get_model_vars_dataframe(),
    )
    numbers = [
        pd.factorize(column)[0] if column.dtype.kind not in "iM" else column.array.astype(np.int64)
        for table in tables
        for _, column in table.items()
    ]
    return (
        f"{len(tables[0])} records, {hashlib.sha256(np.concatenate(numbers).astype('<i8')).hexdigest()[:16]}"
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    DIGESTS.write_text(json.dumps({name: digest(name) for name in sorted(CASES)}, indent=1) + "\n", "utf-8")
