"""Checkpoints of version 1, whose arrays do not fit the engine: they are replayed, or give up moves."""

import hashlib
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import without_notes
from stsepr_mesa.engine.log import Log, Window
from stsepr_mesa.engine.tables import move_table
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.scenario import BUNDLED
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation

# The defaults of the release that wrote version 1.
THEN = {"keep_ids": True, "min_people": 1}
# By the digest of each profile that it bundled: for each tile, the square that stands for it on today's map.
_BUNDLED_TILES = BUNDLED / "version-1-tiles.npz"


def was_bundled(digest: str | None) -> bool:
    """Whether it is that of a profile of that release, whose name now stands for a pooled one."""
    with np.load(_BUNDLED_TILES) as bundled:
        return digest in bundled.files


class Version1:
    """The header and the arrays of such a file."""

    def __init__(self, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.header, self.arrays, self.tick = header, arrays, int(arrays["position"][0])
        first = arrays["people"]["first"]
        count = arrays["people"]["cursor"] - first
        columns = {name: arrays["moves"][name] for name in ("tile", "action")} | {
            "start": arrays["moves"]["time"]
        }
        self.log = Log.of([Window(first, count, columns)], np.zeros(len(first), np.int32))

    def is_replayed_by(self, model: MobilityModel) -> bool:
        """Step a new model to the same hour, and say whether it made the very same moves."""
        if not np.array_equal(self.arrays["people"]["home"], model.simulation.world.people["home"]):
            return False
        while model.simulation.tick < self.tick:
            model.step()
        log = model.simulation.log
        same = (
            np.array_equal(log.column(name), self.log.column(name)) for name in self.log.windows[0].columns
        )
        return np.array_equal(log.lengths, self.log.lengths) and all(same)

    def trajectories(self, model: MobilityModel) -> pd.DataFrame:
        """The moves in the file. If the map that they were made on is lost, they have tile numbers alone."""
        setup, people = model.simulation.setup, len(self.log.lengths)
        tiles = self._tiles(model)
        if len(setup.people) != people:
            setup = replace(setup, people=pd.DataFrame({"uid": np.arange(people).astype(str)}))
        window, network = self.log.packed(), model.inputs.roads
        roads = None if tiles is None or network is None else network.travel_times(tiles)
        if roads:
            there = self.log.column("tile")
            here = np.roll(there, 1)
            here[firsts(self.log.lengths)] = there[firsts(self.log.lengths)]
            seconds = (
                roads.access[here]
                + roads.seconds[roads.junction[here], roads.junction[there]]
                + roads.access[there]
            )
            window.columns["travel"] = np.ceil(seconds * (here != there)).astype(np.int32)
        log = Log.of([window], np.full(people, np.clip(self.tick * HOUR, setup.clock.start, setup.clock.end)))
        run: Any = SimpleNamespace(
            log=log, setup=replace(setup, tiles=tiles or setup.tiles, roads=roads), pool=model.simulation.pool
        )
        if tiles is None:
            return move_table(run, numbered=True, names=["datetime", "leaving_datetime", "tile", "action"])
        return move_table(run)

    def _tiles(self, model: MobilityModel) -> Tessellation | None:
        tiles, digest = model.tiles, self.header["inputs"].get("profile")
        if was_bundled(digest) and isinstance(tiles, SquareTiles):
            with np.load(_BUNDLED_TILES) as bundled:
                return SquareTiles(tiles.grid, bundled[digest])
        if model.scenario.records is not None:
            then = model.scenario.replace(**THEN, trust=["dates", "people", "places"], days=1 / 24)
            tiles = without_notes(lambda: MobilityModel(then.baseline(), engine="compiled").tiles)
        return tiles if self._has_so_many(len(tiles), model.clock.end) else None

    def _has_so_many(self, tiles: int, end: int) -> bool:
        """The header has a digest of the homes, the first ties, the diaries' ends and the number of tiles."""
        if "bonds" in self.header["arrays"]:  # the first ties may be gone
            return bool(self.log.column("tile").max() < tiles)
        owner = np.repeat(np.arange(len(self.log.lengths)), self.arrays["people"]["degree"])
        edges = np.column_stack([owner, self.arrays["ties"]["contact"]])
        drawn = hashlib.sha256()
        for array in (
            self.arrays["people"]["home"],
            edges[owner < edges[:, 1]],
            self.arrays["people"]["stop"],
            [tiles, end],
        ):
            drawn.update(np.ascontiguousarray(array, "<i4").data)
        return drawn.hexdigest() == self.header["population"]
