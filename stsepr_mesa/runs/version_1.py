"""Checkpoints of version 1, whose arrays do not fit the engine: they are replayed, or give up their moves."""

import hashlib
import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import InputError, without_notes
from stsepr_mesa.data.output import output_file
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.tables import ACTION_NAMES
from stsepr_mesa.fitting.fitters import needed_fits
from stsepr_mesa.fitting.inputs import load_inputs
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.populate import populate
from stsepr_mesa.scenario import BUNDLED
from stsepr_mesa.schedulers.given import PythonScheduler
from stsepr_mesa.space.squares import SquareTiles

# What the release that wrote version 1 always did.
_THEN = {"keep_ids": True, "min_people": 1}


def stand_ins(digest: str | None, profile: Any) -> np.ndarray | None:
    """If `profile` is bundled, and had this digest in that release: a square for each tile number of then.

    Those tiles could show where single people were. So the file has, for each, the grid key of the nearest
    tile of a pooled map: first for the profile's own, then for those that sts-epr-plus added around them.
    """
    if not isinstance(profile, Path) or profile.resolve().parent != BUNDLED.resolve():
        return None
    with np.load(BUNDLED / "version-1-tiles.npz") as stored:
        return stored.get(f"{profile.name} {digest}")


class Version1:
    """Such a file, from its header and its arrays."""

    def __init__(self, path: Path, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.path, self.header, self.tick = path, header, int(arrays["position"][0])
        self.people, self.ties = arrays["people"], arrays["ties"]
        self.made = self.people["cursor"] - self.people["first"]
        rows = np.repeat(self.people["first"] - firsts(self.made), self.made) + np.arange(self.made.sum())
        self.start, self.tile, self.action = (
            arrays["moves"][name][rows] for name in ("time", "tile", "action")
        )

    def restore(self, model: MobilityModel) -> None:
        """Continue if today's rules make the same moves. If they do not, write out the file's own."""
        if self._is_replayed_by(twin := deepcopy(model)):
            model.restore(twin.simulation.state(), [])
            return
        table, caveat = self._trajectories(model)
        path = self.path.with_name(f"{self.path.name}-trajectories.parquet")
        with output_file(path, overwrite=True) as draft:
            table.to_parquet(draft, index=False)
        scenario, advice = model.scenario, "Start"
        if model.inputs.ids is not None and scenario.replace(**_THEN).to_json() != scenario.to_json():
            exact = " ".join(f"--set {key}={json.dumps(value)}" for key, value in _THEN.items())
            advice = f"That release kept real ids and places, so the run may resume with {exact}. Or start"
        raise InputError(
            f"{self.path} is from an earlier release, whose draws differ from this one's, so it cannot be "
            f"continued. The moves that it holds are now in {path}{caveat}. {advice} again with --overwrite."
        )

    def _is_replayed_by(self, model: MobilityModel) -> bool:
        """Step a new model to the same hour, and say whether it made the very same moves."""
        run = model.simulation
        if not np.array_equal(self.people["home"], run.world.people["home"]):
            return False
        for _ in range(self.tick):
            model.step()
        return np.array_equal(run.log.lengths, self.made) and all(
            np.array_equal(run.log.column(name), getattr(self, name)) for name in ("start", "tile", "action")
        )

    def _trajectories(self, model: MobilityModel) -> tuple[pd.DataFrame, str]:
        """The moves as that release showed them, and the words for anything that falls short of that."""
        setup, caveat = _setup_then(model), ""
        squares = stand_ins(self.header["inputs"].get("profile"), model.scenario.profile)
        is_lost = model.scenario.records is not None and not self._began_as(setup)
        if squares is not None and isinstance(setup.tiles, SquareTiles):
            tiles, network = SquareTiles(setup.tiles.grid, squares), model.inputs.roads
            setup = replace(setup, tiles=tiles, roads=network.travel_times(tiles) if network else None)
            caveat = ". The bundled map is now pooled, so a place that it lacks is put at its nearest tile"
        clock, last = setup.clock, np.cumsum(self.made) - 1
        arrival, leaving = self.start, np.roll(self.start, -1)
        if setup.roads and not is_lost:
            origin = np.roll(self.tile, 1)
            origin[firsts(self.made)] = self.people["home"]
            exact = setup.roads._replace(access=setup.roads.access.astype(float))
            arrival = arrival + np.ceil(exact.between(origin, self.tile)).astype(np.int32)
        leaving[last] = np.maximum(np.clip(self.tick * HOUR, clock.start, clock.end), arrival[last])
        ids = pd.RangeIndex(len(self.made)).astype(str) if is_lost else pd.Index(setup.people["uid"])
        columns = {
            "uid": ids.repeat(self.made),
            "datetime": clock.timestamps(np.minimum(arrival, leaving)),  # a stand-in may be further away
            "leaving_datetime": clock.timestamps(leaving),
        }
        if is_lost:
            columns["tile"] = self.tile.astype(int)
            caveat = ", with people and tiles by number, since the records no longer give the same map"
        else:
            places = {"lat": setup.tiles.lat, "lng": setup.tiles.lng, "tile": setup.tiles.ids}
            columns |= {name: values[self.tile] for name, values in places.items()}
        return pd.DataFrame(
            columns | {"action": pd.Categorical.from_codes(self.action, ACTION_NAMES)}
        ), caveat

    def _began_as(self, setup: Setup) -> bool:
        """The header has a digest of the homes, the first ties, the diaries' ends, the tiles and the end."""
        owner, contact = np.repeat(np.arange(len(self.made)), self.people["degree"]), self.ties["contact"]

        def digest(edges: np.ndarray) -> str:
            parts = self.people["home"], edges, self.people["stop"], [len(setup.tiles), setup.clock.end]
            return hashlib.sha256(b"".join(np.asarray(part, "<i4").tobytes() for part in parts)).hexdigest()

        # Ties that change are no longer the first ones, which must then be made again.
        first_ties = np.column_stack([owner, contact])[owner < contact], setup.edges
        return len(setup.people) == len(self.made) and self.header["population"] in map(digest, first_ties)


def _setup_then(model: MobilityModel) -> Setup:
    """With the real ids, a map of all the records, unpooled, and no circles among generated friends."""
    setup, then = model.simulation.setup, model.scenario.baseline().replace(**_THEN)
    if model.inputs.ids is None:
        return setup
    if then.records is not None:
        then = then.replace(trust=["dates", "people", "places"])
    own = setup.scheduler.scheduler if isinstance(setup.scheduler, PythonScheduler) else None
    inputs = without_notes(lambda: load_inputs(then, needed_fits(then, scheduled=own is None)))
    if graph := inputs.profile.graph:
        inputs = replace(inputs, profile=replace(inputs.profile, graph=graph._replace(clustering=None)))
    return without_notes(lambda: populate(then, inputs, own))
