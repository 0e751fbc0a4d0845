"""The tables in a run's folder: writing them, and finding them again."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stsepr_mesa.data.output import write_csv
from stsepr_mesa.data.output.parquet import typed
from stsepr_mesa.data.stays import STAYS, TRAJECTORIES
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.populate import NOT_ANONYMOUS
from stsepr_mesa.space.tessellation import Tessellation

PROFILE, FRIENDSHIPS = "profile.json", "friendships.parquet"
_ROWS_AT_ONCE = 500_000

Progress = Callable[[int, int], None]


def _write_parts(
    parts: Iterable[pd.DataFrame], path: Path, warning: str | None = None, **options: Any
) -> int:
    """A thread encodes one part while the next is made. Returns the number of rows."""
    rows, writer, writing = 0, None, None
    with ExitStack() as closing, ThreadPoolExecutor(1) as thread:
        for frame in parts:
            part = typed(pa.Table.from_pandas(frame, preserve_index=False, nthreads=1))
            if warning:
                part = part.replace_schema_metadata(part.schema.metadata | {b"warning": warning})
            writer = writer or closing.enter_context(pq.ParquetWriter(path, part.schema, **options))
            if writing:
                writing.result()
            writing, rows = thread.submit(writer.write_table, part), rows + len(part)
        if writing:
            writing.result()
    return rows


def _write_lives(model: MobilityModel, parts: Iterable[pd.DataFrame], path: Path) -> int:
    # A dictionary of times is wasted work. So are statistics, as every part spans the period and the map.
    repeating = ["uid", "lat", "lng", "tile", "action", "purpose", "mode"]
    warning = NOT_ANONYMOUS if model.replays_history else None
    return _write_parts(parts, path, warning, use_dictionary=repeating, write_statistics=False)


def write_trajectories(model: MobilityModel, path: Path, progress: Progress | None = None) -> int:
    """Some people at a time, so that the whole table is never in memory. Returns the number of rows."""
    return _write_lives(model, model.collector.moves_in_parts(_ROWS_AT_ONCE, progress=progress), path)


def write_stays(model: MobilityModel, path: Path, progress: Progress | None = None) -> int:
    """As `write_trajectories`, for the stays."""
    return _write_lives(model, model.collector.stays_in_parts(_ROWS_AT_ONCE, progress), path)


class Rows(NamedTuple):
    """How many rows a run's two long tables have."""

    records: int
    stays: int


def write_tables(model: MobilityModel, folder: Path, progress: Progress | None = None) -> Rows:
    """All the tables of a run's folder."""

    def half(number: int) -> Progress | None:
        return progress and (lambda done, total: progress(number * total + done, 2 * total))

    records = write_trajectories(model, folder / TRAJECTORIES, half(0))
    stays = write_stays(model, folder / STAYS, half(1))
    _write_parts(model.friendships_in_parts(_ROWS_AT_ONCE), folder / FRIENDSHIPS, use_dictionary=["kind"])
    model.population().to_parquet(folder / "people.parquet", index=False)
    write_csv(model.collector.get_model_vars_dataframe().reset_index(), folder / "series.csv")
    return Rows(records, stays)


class StoredRun(NamedTuple):
    """The parts of a run's folder that exports read."""

    trajectories: Path
    friendships: Path | None  # a version 1 folder lacks them if they were the real ones
    tiles: Tessellation


def stored_run(path: Path) -> StoredRun | None:
    """The run that a folder, or the trajectories in it, belong to."""
    folder = path.parent if path.name == TRAJECTORIES else path
    if not all((folder / name).exists() for name in (TRAJECTORIES, PROFILE, "run.json")):
        return None
    friendships = folder / FRIENDSHIPS
    tiles = Profile.load(folder / PROFILE).tiles
    return StoredRun(folder / TRAJECTORIES, friendships if friendships.exists() else None, tiles)
