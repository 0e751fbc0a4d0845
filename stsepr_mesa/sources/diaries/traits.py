"""What a row tells of a person and their day: age, weight, date and day of the week."""

import re

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import note
from stsepr_mesa.data.layers import ungrouped
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.times import read_times
from stsepr_mesa.data.values import as_numbers, is_missing
from stsepr_mesa.sources.diaries.columns import text_of
from stsepr_mesa.sources.diaries.keywords import WEEKDAY_RULES
from stsepr_mesa.sources.diaries.labels import by_keywords, words
from stsepr_mesa.sources.settings import SourceSettings

_OLDEST = 115  # beyond it are codes such as 999
_OPEN_BAND = 14  # "65+" is read as 65 to 79
_SERIALS = (20_000, 60_000)  # a spreadsheet's numbers for 1954 to 2064, which count from 30 December 1899
_UNDER = r"<(?!=)|under|less|below|younger than|menos de|menor|moins de|unter"
_UP_TO = r"<=|≤|(or|and) (under|less|younger)|up to|hasta|o menos|bis"
_OVER = r"\+|>|≥|over|older|more|above|plus|mas|más|mayor|alter|älter"
_WORKING_DAY = r"(mid ?)?week ?day|midweek|work|laboral|habil|entre semana|werktag"


def read_traits(table: Table, settings: SourceSettings) -> pd.DataFrame:
    """`youngest`, `oldest`, `weight`, `date`, `weekday`, `weekday_code` and `day`, each NaN if unknown."""
    rows = _ages(table).assign(weight=_weights(table))
    return rows.join(_calendar(table, settings))


def _ages(table: Table) -> pd.DataFrame:
    text = text_of(table, "age")
    codes, labels = text.factorize()
    bands = np.array([_band(label) for label in labels], float)[codes]
    ages = pd.DataFrame(bands, text.index, ["youngest", "oldest"])
    if ages["youngest"].isna().all() and not is_missing(text).all():
        note(f"{table.name}: the column {table.chosen['age']!r} holds no ages in years, and is not used.")
    return ages


def _band(label: str) -> tuple[float, float]:
    """The first and last age of such as "34", "25-34", "under 5" and "65+"."""
    label = re.sub(r"^\d+[.):] +(?=\D*\d)", "", label.casefold())  # a code before its label
    numbers = [int(number) for number in re.findall(r"(\d{1,9})(?:[.,]\d+)?", label)]
    if not numbers or numbers[0] > _OLDEST or label.startswith("-"):
        return np.nan, np.nan
    first = numbers[0]
    if len(numbers) > 1 and first <= numbers[1]:
        last = numbers[1] - bool(re.search(r"\)$|<|under", label) and not re.search(r"\(", label))
        return first + bool(re.fullmatch(r"\(.*\]", label)), last if last < 99 else first + _OPEN_BAND
    if re.search(_UP_TO, label):
        return 0, first
    if re.search(_UNDER, label):
        return 0, max(first - 1, 0)
    return first, first + _OPEN_BAND * bool(re.search(_OVER, label))


def _weights(table: Table) -> pd.Series:
    if "weight" not in table.chosen:
        return pd.Series(np.nan, table.frame.index)
    cells = table.frame[table.chosen["weight"]]
    weights = as_numbers(cells if cells.dtype.kind in "fiu" else ungrouped(table, cells))
    table.check_readable(cells, weights, "a number")
    return weights.where(np.isfinite(weights) & (weights >= 0))


def _calendar(table: Table, settings: SourceSettings) -> pd.DataFrame:
    """A column called `day` may hold dates, names or a count, so the cells decide."""
    found = pd.DataFrame(np.nan, table.frame.index, ["date", "weekday", "weekday_code", "day"])
    for role in ("day", "weekday", "date"):
        text = text_of(table, role)
        filled = text[~is_missing(text)]
        if filled.empty:
            continue
        column = table.chosen[role]
        names = {label: by_keywords(words(label), WEEKDAY_RULES) for label in filled.unique()}
        if (
            filled.str.contains(r"\d[-/.]\d+[-/.]\d|[A-Za-z]{3}.*\d{4}|^(?:19|20)\d\d[01]\d[0-3]\d$").mean()
            > 0.5
        ):
            found["date"] = day_numbers(_dates(table, column, settings))
        elif as_numbers(filled).between(*_SERIALS).mean() > 0.5:
            found["date"] = np.floor(as_numbers(text).where(lambda days: days.between(*_SERIALS))) - 2
        elif as_numbers(filled).notna().mean() > 0.5:
            if role == "date":
                note(f"{table.name}: the column {column!r} holds no dates, so it gives no day of the week.")
            found["weekday_code" if role == "weekday" else "day"] = as_numbers(text)
        elif role == "weekday" or filled.map(names).notna().mean() > 0.5:
            found["weekday"] = text.map(names).astype(float)
            working = text.isin([label for label in names if re.match(_WORKING_DAY, words(label))])
            table.check_readable(table.frame[column], found["weekday"].mask(working, 0), "a day of the week")
        else:
            found["day"] = pd.Series(text.factorize(sort=True)[0], text.index).where(text != "")
    return found


def day_numbers(times: pd.Series) -> pd.Series:
    """Days since a Monday, so that the remainder by 7 is the day of the week."""
    return (times.dt.normalize() - pd.Timestamp("1900-01-01")).dt.days.astype(float)


def _dates(table: Table, column: str, settings: SourceSettings) -> pd.Series:
    if table.frame[column].dtype.kind != "M":
        text = table.text(column).str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
        table = Table(table.name, text.to_frame(column), parts=table.parts)
    return read_times(table, column, day_first=settings.day_first).dt.tz_localize(None)
