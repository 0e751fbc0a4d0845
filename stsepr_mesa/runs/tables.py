"""The tables in a run's folder: writing them, and finding them again."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from stsepr_mesa.core.messages import Progress
from stsepr_mesa.data.output import write_csv
from stsepr_mesa.data.output.parquet import ParquetParts
from stsepr_mesa.data.stays import STAYS, TRAJECTORIES
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.populate import NOT_ANONYMOUS
from stsepr_mesa.space.tessellation import Tessellation

PROFILE, FRIENDSHIPS = "profile.json", "friendships.parquet"
_ROWS_AT_ONCE = 500_000
# Statistics are wasted work, as every part spans the period and the map. So is a large dictionary: it
# pays for a diary's whole hours, and is soon given up for times to the second.
_OF_LIVES = {"write_statistics": False, "dictionary_pagesize_limit": 2**18}


def _arrow(frame: pd.DataFrame, warning: str | None = None) -> pa.Table:
    part = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    return part.replace_schema_metadata(part.schema.metadata | {b"warning": warning}) if warning else part


def write_lives(
    model: MobilityModel,
    trajectories: Path | None = None,
    stays: Path | None = None,
    progress: Progress | None = None,
) -> list[int]:
    """One or both tables, side by side and some people at a time. Returns their numbers of rows."""
    collector, warning = model.collector, NOT_ANONYMOUS if model.replays_history else None
    tables: list[tuple[Path | None, Callable[..., Iterator[pd.DataFrame]]]]
    tables = [(trajectories, collector.moves_in_parts), (stays, collector.stays_in_parts)]
    wanted = {path: in_parts for path, in_parts in tables if path}
    with ExitStack() as closing:
        files = [closing.enter_context(ParquetParts(path, **_OF_LIVES)) for path in wanted]
        sources = [in_parts(_ROWS_AT_ONCE, progress=progress) for in_parts in wanted.values()]
        for frames in zip(*sources, strict=True):
            for file, frame in zip(files, frames, strict=True):
                file.write(_arrow(frame, warning))
    return [file.rows for file in files]


class Rows(NamedTuple):
    """How many rows a run's two long tables have."""

    records: int
    stays: int


def write_tables(model: MobilityModel, folder: Path, progress: Progress | None = None) -> Rows:
    """All the tables of a run's folder."""
    rows = Rows(*write_lives(model, folder / TRAJECTORIES, folder / STAYS, progress))
    with ParquetParts(folder / FRIENDSHIPS, use_dictionary=["kind"]) as file:
        for part in model.friendships_in_parts(_ROWS_AT_ONCE):
            file.write(_arrow(part))
    model.population().to_parquet(folder / "people.parquet", index=False)
    write_csv(model.collector.get_model_vars_dataframe().reset_index(), folder / "series.csv")
    return rows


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
