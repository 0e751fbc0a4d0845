"""More stays than memory holds, gone through some whole people, tiles or days at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.core.sorter import Columns, Sorter
from stsepr_mesa.core.spill import Spill
from stsepr_mesa.data import files
from stsepr_mesa.data import stays as whole
from stsepr_mesa.data.stays import Stays, Trajectories, by_car, read_part, table_parts

_OWN = ("person", "tile", "start", "end")


def _columns(stays: Stays) -> Columns:
    extra = {name: getattr(column, "codes", column) for name, column in stays.extra.items()}
    return {name: getattr(stays, name) for name in _OWN} | extra


def _like(model: Stays, columns: Mapping[str, np.ndarray]) -> Stays:
    extra = {
        name: pd.Categorical.from_codes(columns[name], dtype=column.dtype, validate=False)
        if isinstance(column, pd.Categorical)
        else columns[name]
        for name, column in model.extra.items()
    }
    person, tile, start, end = (columns[name] for name in _OWN)
    return Stays(person, tile, start, end, model.people, model.tiles, model.timezone, extra)


def concatenated(parts: Sequence[Stays]) -> Stays:
    """The rows of some parts of one table, one after another."""
    each = [_columns(part) for part in parts]
    return _like(parts[0], {name: np.concatenate([columns[name] for columns in each]) for name in each[0]})


class SortedStays:
    """Parts of one table, each with a key for its rows, sorted on disk as by a `Sorter`."""

    def __init__(self, keyed: Iterable[tuple[Stays, np.ndarray]], scratch: Path | None) -> None:
        self._sorter = Sorter(scratch)
        for stays, key in keyed:
            self._sorter.add(key, _columns(stays))
            self._model = stays.where(np.arange(0))

    def __iter__(self) -> Iterator[Stays]:
        return (_like(self._model, part) for part in self._sorter.parts(whole.PART_ROWS))

    def between(self, cuts: np.ndarray) -> Iterator[Stays]:
        """The stays from each of some keys up to the next."""
        return (_like(self._model, part) for part in self._sorter.between(cuts))


@dataclass(frozen=True)
class StayParts:
    """Yields `Stays` of whole people, in order. People and tiles have the same numbers in every part."""

    parts: Callable[[], Iterable[Stays]]
    outline: Stays  # everyone's ids, all the tiles and labels, and two rows with the extremes of time
    words: Mapping[str, pd.Series]  # by label: the values that occur
    folder: Path | None = None  # of the run
    scratch: Path | None = None  # where rows are sorted

    @classmethod
    def read(cls, source: Trajectories, scratch: Path | None = None) -> Self:
        """A run's folder waits on disk. Anything else that `Stays.read` takes is one part."""
        if isinstance(source, str | Path) and files.existing(source).is_dir():
            folder = files.existing(source)
            return replace(cls.of_tables(table_parts(folder), str(source), scratch), folder=folder)
        stays = Stays.read(source)
        words = {name: _in_use(column) for name, column in stays.labels.items()}
        return cls(lambda: [stays], _outline(stays), words, stays.folder, scratch)

    @classmethod
    def of_tables(cls, tables: Iterable[pd.DataFrame], name: str, scratch: Path | None) -> Self:
        """From the parts of one table, which then wait on disk. Messages call it by `name`."""
        spill, held, outlines, ids = Spill(scratch), [], [], list[pd.Index]()
        tiles, categories, words = pd.DataFrame(), dict[str, pd.Index](), dict[str, pd.Series]()
        for part in (read_part(table, name) for table in tables if len(table)):
            # For now, tiles and labels are numbered in the order in which they appear.
            tiles = pd.concat([tiles, part.tiles[~part.tiles.index.isin(tiles.index)]]) if ids else part.tiles
            columns = _columns(part) | {"tile": _positions(tiles.index, part.tiles.index)[part.tile]}
            for label, column in part.labels.items():
                categories[label] = (
                    categories.get(label, column.categories).append(column.categories).unique()
                )
                columns[label] = column.set_categories(categories[label]).codes
                words[label] = pd.concat([words.get(label), _in_use(column)]).drop_duplicates()
            held.append({key: spill.put(values) for key, values in columns.items()})
            outlines.append(replace(_outline(part), tiles=pd.DataFrame(), extra={}))
            ids.append(part.people)
        if not ids:
            raise InputError(f"{name} has no rows.")
        everyone = ids[0].append(ids[1:])
        number, people = everyone.factorize(sort=True)
        labels = {label: pd.Categorical.from_codes([NONE] * 2, each) for label, each in categories.items()}
        outline = replace(
            _outline(concatenated(outlines)), people=people, tiles=tiles.sort_index(), extra=labels
        )
        outline.check_period(name)
        tile_number = _positions(outline.tiles.index, tiles.index)

        def renumbered() -> Iterator[tuple[Stays, np.ndarray]]:
            for columns, own in zip(held, np.split(number, np.cumsum([*map(len, ids)])[:-1]), strict=True):
                part = _like(outline, {key: values[:] for key, values in columns.items()})
                person = own.astype(np.int32)[part.person]
                yield replace(part, person=person, tile=tile_number[part.tile]), person

        by_person = SortedStays(renumbered(), scratch)
        return cls(lambda: (part.in_order(name) for part in by_person), outline, words, None, scratch)

    def __iter__(self) -> Iterator[Stays]:
        return iter(self.parts())

    @property
    def people(self) -> pd.Index:
        """Everyone's ids, in order."""
        return self.outline.people

    @property
    def tiles(self) -> pd.DataFrame:
        """The `lat` and `lng` of each visited tile, by its id."""
        return self.outline.tiles

    @property
    def has_modes(self) -> bool:
        """Whether any trip's mode is known."""
        return by_car(self.words.get("mode")) is not None

    def driven(self, part: Stays) -> np.ndarray:
        """Which of a part's stays were reached by car. Where no mode is known, all are."""
        return np.asarray(part.labels["mode"].isin(["car"])) if self.has_modes else np.ones(len(part), bool)

    def each(self, change: Callable[[Stays], Stays]) -> Self:
        """With a change that is made to each part as it is read."""
        return replace(self, parts=lambda: map(change, self))

    def lasting_by(self, key: Callable[[Stays], np.ndarray]) -> Iterable[Stays]:
        """The stays that last, some whole values of a key at a time, sorted by it, person and time."""
        lasting = (part.where(part.end > part.start) for part in self)
        return SortedStays(((part, key(part)) for part in lasting), self.scratch)

    def between(self, cuts: np.ndarray) -> Iterator[tuple[Stays, Stays]]:
        """From each of some times until the next: the stays cut to fit, and those that begin then, uncut.

        The times must span all the stays.
        """
        by_start = SortedStays(
            ((part, np.searchsorted(cuts[1:-1], part.start, "right")) for part in self), self.scratch
        )
        going_on = list[Stays]()
        for (since, until), begun in zip(pairwise(cuts), by_start.between(np.arange(len(cuts))), strict=True):
            during = concatenated([*going_on, begun])
            during = during.where(np.argsort(during.person, kind="stable"))
            going_on = [during.where(during.end > until)]
            yield during.cut(since, until), begun

    def by_day(self) -> Iterator[Stays]:
        """The stays of each of `outline.midnights()`, cut to fit."""
        return (day for day, _ in self.between(self.outline.midnights()[1]))


def _outline(stays: Stays) -> Stays:
    first, last = stays.start.min(), stays.start.max()
    two = stays.where(np.zeros(2, int))
    return replace(two, start=np.array([first, last]), end=np.array([stays.end.max(), last]))


def _in_use(column: pd.Categorical) -> pd.Series:
    return pd.Series(column.unique().dropna()).astype("str")


def _positions(among: pd.Index, ids: pd.Index) -> np.ndarray:
    return among.get_indexer(ids).astype(np.int32)
