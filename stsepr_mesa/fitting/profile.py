"""What is learnt from records, and its file. A profile holds aggregates only, and nothing per person."""

import json
import zoneinfo
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from stsepr_mesa.engine.habits import Attraction, Habits
from stsepr_mesa.fitting.where import WherePlaces
from stsepr_mesa.messages import InputError
from stsepr_mesa.metrics.summary import Reference
from stsepr_mesa.scenario import MAX_DAYS
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.bursty import RecordTiming
from stsepr_mesa.timing.calls import CallHabits
from stsepr_mesa.timing.markov import Transitions
from stsepr_mesa.timing.timegeo import WEEK_SLOTS, WeeklyHabits

FORMAT = "stsepr-profile"
VERSION = 1

_TILINGS: dict[str, Any] = {"squares": SquareTiles, "places": Places}
_FITS: dict[str, Any] = {
    "diary": Transitions,
    "timegeo": WeeklyHabits,
    "calls": CallHabits,
    "where": WherePlaces,
    "bursty": RecordTiming,
    "habits": Habits,
    "attraction": Attraction,
}


@dataclass(frozen=True)
class Profile:
    tiles: Tessellation
    relevance: np.ndarray | None
    people: int
    start: datetime
    days: float
    timezone: str | None
    degree_counts: np.ndarray | None  # how many people have 0, 1, 2, ... friends
    fits: dict[str, Any]  # by scheduler or rule, what it learnt: a NamedTuple of arrays
    reference: Reference | None  # the real data's histograms and noise floors

    def save(self, path: Path) -> None:
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "people": self.people,
            "start": self.start.isoformat(),
            "days": self.days,
            "timezone": self.timezone,
            "tiles": self.tiles.to_json(),
            "relevance": self.relevance,
            "degree_counts": self.degree_counts,
            "fits": {name: fit._asdict() for name, fit in self.fits.items()},
            "reference": self.reference and self.reference.to_json(),
        }
        text = json.dumps(stored, default=np.ndarray.tolist, allow_nan=False, separators=(",", ":"))
        Path(path).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] != FORMAT:
                raise ValueError("it is another kind of file")
            if stored["version"] > VERSION:
                raise InputError(
                    f"{path} is a version {stored['version']} profile, and this release reads up to "
                    f"version {VERSION}. Upgrade stsepr-mesa."
                )
            profile = cls(
                tiles=_TILINGS[stored["tiles"]["kind"]].from_json(stored["tiles"]),
                relevance=_optional_array(stored["relevance"]),
                people=int(stored["people"]),
                start=datetime.fromisoformat(stored["start"]),
                days=float(stored["days"]),
                timezone=stored["timezone"],
                degree_counts=_optional_array(stored["degree_counts"]),
                fits={
                    name: _FITS[name](**{key: np.array(values) for key, values in fit.items()})
                    for name, fit in stored["fits"].items()
                },
                reference=stored["reference"] and Reference.from_json(stored["reference"]),
            )
            profile._check()
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"The profile {path} cannot be read: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is not a whole profile ({error}). `stsepr fit` writes a new one."
            ) from None
        return profile

    def _check(self) -> None:
        """Compiled code trusts these sizes and signs."""
        if self.people < 1 or not 0 < self.days <= MAX_DAYS:
            raise ValueError(f"it has {self.people} people and {self.days:g} days")
        if self.timezone is not None:
            zoneinfo.ZoneInfo(self.timezone)
        if self.relevance is not None and not (
            self.relevance.shape == (len(self.tiles),) and self.relevance.min() >= 0 < self.relevance.max()
        ):
            raise ValueError("its relevance does not fit its tiles")
        if not all(np.isfinite(part).all() for fit in self.fits.values() for part in fit):
            raise ValueError("it holds a value that is not a number")
        if "diary" in self.fits:
            hour, at_home, stay, times = np.array(self.fits["diary"])
            if (
                min(
                    hour.min(), at_home.min(), stay.min(), times.min() - 1, 23 - hour.max(), 1 - at_home.max()
                )
                < 0
            ):
                raise ValueError("its diary is out of range")
        if "where" in self.fits:
            where = self.fits["where"]
            for rows in (where.homes, where.workplaces, where.third_places, where.hourly):
                if len(rows) and not 0 <= rows[:, -2].min() <= rows[:, -2].max() < len(self.tiles):
                    raise ValueError("its places are not on its tiles")
        if "calls" in self.fits and self.fits["calls"].call_time.shape[1:] != (24,):
            raise ValueError("its day is not 24 hours long")
        if "timegeo" in self.fits and self.fits["timegeo"].rhythm.shape != (2, WEEK_SLOTS):
            raise ValueError("its rhythm is not a week long")


def _optional_array(values: list[float] | None) -> np.ndarray | None:
    return None if values is None else np.array(values)
