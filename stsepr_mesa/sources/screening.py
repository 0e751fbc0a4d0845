"""Checks on a whole table of records, for faults that no single row shows.

Notes reach reports, which get passed around, so they hold only counts. Ids and rows go to the console alone.
"""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.messages import logger, note
from stsepr_mesa.data.cleaning import microseconds
from stsepr_mesa.sources.bots import is_bot
from stsepr_mesa.sources.clock import note_busy_nights
from stsepr_mesa.sources.geography import check_places
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.sources.strays import is_stray

_NAMED = 5


def screen(
    records: pd.DataFrame, settings: SourceSettings | None = None, name: str = "the table"
) -> pd.DataFrame:
    """Records in order of person and time, without bots and stray dates. Implausible places are refused."""
    settings = settings or SourceSettings.model_validate({})
    if settings.kind != "vehicle":  # among fixes, a busy id is only a tracker that logs more often
        records = without_bots(records, settings)
    if "dates" not in settings.trust and not settings.each_alone:
        records = _without_strays(records)
    if "places" not in settings.trust:
        check_places(records, settings, name)
    note_busy_nights(records["datetime"])
    return records.reset_index(drop=True)


def without_bots(records: pd.DataFrame, settings: SourceSettings) -> pd.DataFrame:
    """The records of all ids but those that are far too busy to be a person."""
    bot = bot_rows(records, settings)
    if settings.each_alone or not bot.any():
        return records
    counts = records["uid"][bot].value_counts()
    note(
        f"Left out {_many(len(counts), 'id')} with {bot.sum():,} records, far more than a busy person makes. "
        'To keep such ids, set trust = "people".'
    )
    named = [f"{uid!r} ({count:,} records)" for uid, count in counts.head(_NAMED).items()]
    logger.warning("Taken for a bot: %s.", _listed(named, len(counts)))
    return records[~bot]


def bot_rows(records: pd.DataFrame, settings: SourceSettings) -> np.ndarray:
    """Which records `without_bots` would leave out."""
    if "people" in settings.trust:
        return np.zeros(len(records), dtype=bool)
    person = records["uid"].factorize()[0]
    return is_bot(person, _days(records))[person]


def _without_strays(records: pd.DataFrame) -> pd.DataFrame:
    stray = is_stray(_days(records))
    if not stray.any():
        return records
    if "hop" in records:  # a trip is two rows, which go together
        stray = np.repeat(stray[::2] | stray[1::2], 2)
    rows, thing = (records[stray].iloc[::2], "trip") if "hop" in records else (records[stray], "record")
    note(
        f"Left out {_many(len(rows), thing)} dated far from all the others. "
        'To keep such dates, set trust = "dates".'
    )
    numbered = records.index.name == "row"
    named = [
        f"row {row}, " * numbered + f"{uid!r} at {time:%Y-%m-%d %H:%M:%S}"
        for row, uid, time in rows[["uid", "datetime"]].head(_NAMED).itertuples()
    ]
    logger.warning("Taken for a stray date: %s.", _listed(named, len(rows)))
    return records[~stray]


def _days(records: pd.DataFrame) -> np.ndarray:
    return (microseconds(records["datetime"]) // (DAY * 10**6)).astype(np.int32)


def _many(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _listed(named: list[str], count: int) -> str:
    return "; ".join(named) + (f"; and {count - len(named):,} more" if count > len(named) else "")
