"""The tables in a run's folder: writing them, and finding them again."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from stsepr_mesa.core.messages import Progress
from stsepr_mesa.data.output import write_csv
from stsepr_mesa.data.output.parquet import ParquetParts
from stsepr_mesa.data.stays import STAYS, TRAJECTORIES
from stsepr_mesa.engine.tables import move_table, stay_table
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.populate import NOT_ANONYMOUS
from stsepr_mesa.space.tessellation import Tessellation

PROFILE, FRIENDSHIPS = "profile.json", "friendships.parquet"
_ROWS_AT_ONCE = 500_000
# Statistics are wasted work, as every part spans the period and the map. So is a large dictionary: it
# pays for a diary's whole hours, and is soon given up for times to the second.
_OF_LIVES = {"write_statistics": False, "dictionary_pagesize_limit": 2**18}
_NEVER_MISSING = {"uid", "datetime", "leaving_datetime", "lat", "lng", "tile"}


def _arrow(frame: pd.DataFrame, warning: str | None = None) -> pa.Table:
    """Arrow is spared searching for missing values, and marking them, where there are none."""
    schema = pa.Schema.from_pandas(frame, preserve_index=False)
    fields = [field.with_nullable(field.name not in _NEVER_MISSING) for field in schema]
    columns = [pa.array(frame[field.name], from_pandas=field.nullable) for field in fields]
    metadata = schema.metadata | ({b"warning": warning} if warning else {})
    return pa.table(columns, schema=pa.schema(fields, metadata))


def write_lives(
    model: MobilityModel,
    trajectories: Path | None = None,
    stays: Path | None = None,
    progress: Progress | None = None,
) -> list[int]:
    """One or both tables, side by side and some people at a time. Returns their numbers of rows."""
    warning = NOT_ANONYMOUS if model.replays_history else None
    tables: dict[Path | None, Callable[..., pd.DataFrame]] = {trajectories: move_table, stays: stay_table}
    with ExitStack() as closing:
        files = {
            closing.enter_context(ParquetParts(path, **_OF_LIVES)): tables[path] for path in tables if path
        }
        for people, log in model.collector.parts(_ROWS_AT_ONCE, progress):
            for file, table in files.items():
                file.write(_arrow(table(model.simulation, people, log=log), warning))
    return [file.rows for file in files]


class Rows(NamedTuple):
    """How many rows a run's two long tables have."""

    records: int
    stays: int


@contextmanager
def lives_begun(model: MobilityModel, folder: Path) -> Iterator[Callable[[Progress | None], Rows]]:
    """Another thread writes a finished run's two long tables, until this is left. Yields what awaits them."""
    watchers, left = list[Progress](), Event()

    def told(done: int, total: int) -> None:
        if left.is_set():
            raise CancelledError
        for watcher in watchers:
            watcher(done, total)

    def awaited(progress: Progress | None) -> Rows:
        watchers.extend(filter(None, [progress]))
        return Rows(*writing.result())

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write_lives, model, folder / TRAJECTORIES, folder / STAYS, told)
        try:
            yield awaited
        finally:
            left.set()


def write_short_tables(model: MobilityModel, folder: Path) -> None:
    """The friendships, the people, and the counts of each tick."""
    with ParquetParts(folder / FRIENDSHIPS, use_dictionary=["kind"]) as file:
        for part in model.friendships_in_parts(_ROWS_AT_ONCE):
            file.write(_arrow(part))
    model.population().to_parquet(folder / "people.parquet", index=False)
    write_csv(model.collector.get_model_vars_dataframe().reset_index(), folder / "series.csv")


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
