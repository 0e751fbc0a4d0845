"""What was understood of the records, in a few lines for the console."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, timedelta

import pandas as pd

from stsepr_mesa.core.messages import logger
from stsepr_mesa.sources.geography import describe_place

_accounts: ContextVar[list[dict[str, str]] | None] = ContextVar("accounts", default=None)


def describe_period(start: date, days: float, zone: str | None) -> str:
    """Such as "2023-05-01 to 2023-05-07 (7 days), on the clock of Europe/Paris"."""
    last = start + timedelta(days=math.ceil(days) - 1)
    clock = f"on the clock of {zone}" if zone else "in local time as written, with no time zone"
    return f"{start:%Y-%m-%d} to {last:%Y-%m-%d} ({days:,g} day{'s' * (days != 1)}), {clock}"


def give_account(
    records: pd.DataFrame, name: str, kind: str, columns: Mapping[str, str], recorded_in: str | None
) -> None:
    """It names a file and a position, so it is no note: reports do not repeat it."""
    times, people = records["datetime"], records["uid"].nunique()
    first, last = times.min().date(), times.max().date()
    period = describe_period(first, (last - first).days + 1, times.dt.tz and str(times.dt.tz))
    things = "stops" if kind == "vehicle" else "records"
    lines = {
        "Columns": ", ".join(f"{role} = {column!r}" for role, column in columns.items()),
        "People": f"{people:,}, with {len(records):,} {things}",
        "Period": period + (f"; recorded in {recorded_in}" if recorded_in else ""),
        "Place": describe_place(records["lat"], records["lng"]),
    }
    say_account(f'Read {name} as kind = "{kind}".', lines)


def say_account(opening: str, lines: Mapping[str, str]) -> None:
    """Print an opening sentence, and under it the lines that have something to say."""
    said = {label: text for label, text in lines.items() if text}
    logger.warning("%s%s", opening, "".join(f"\n  {label + ':':<9}{text}" for label, text in said.items()))
    if (accounts := _accounts.get()) is not None:
        accounts.append(said)


@contextmanager
def collect_accounts() -> Iterator[list[dict[str, str]]]:
    """Gather the lines of each account that this thread gives, so that a page can show them."""
    accounts: list[dict[str, str]] = []
    token = _accounts.set(accounts)
    try:
        yield accounts
    finally:
        _accounts.reset(token)
