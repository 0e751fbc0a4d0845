"""What is learnt from records, and its file. A profile holds aggregates only, and nothing per person."""

import json
import zoneinfo
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from stsepr_mesa.core.checks import require, require_format
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.layout import Layout
from stsepr_mesa.data.output import output_file
from stsepr_mesa.fitting.fitters import FORMS
from stsepr_mesa.metrics.days.reference import DayReference
from stsepr_mesa.metrics.days.whereabouts import MOMENTS
from stsepr_mesa.metrics.summary import Reference
from stsepr_mesa.people.generating import GraphShape
from stsepr_mesa.scenario import MAX_DAYS
from stsepr_mesa.sources.settings import Kind
from stsepr_mesa.space.census import Census
from stsepr_mesa.space.kinds import TILINGS
from stsepr_mesa.space.relevance import PowerLaw
from stsepr_mesa.space.tessellation import Tessellation

FORMAT = "stsepr-profile"
VERSION = 2
USUAL_PERIOD = datetime(2024, 1, 1), 7.0  # where the data have no dates: a week from a Monday


@dataclass(frozen=True)
class Profile:
    """A map, a period and the fits: all that a run needs of the records."""

    tiles: Tessellation
    relevance: np.ndarray | None
    people: int
    start: datetime
    days: float
    timezone: str | None
    graph: GraphShape | None
    fits: dict[str, Any]  # by scheduler or rule, what it learnt: a NamedTuple of arrays
    reference: Reference | None  # the real data's histograms and noise floors
    min_people: int = 1  # the fewest real people behind any of its places
    journey_limit: float | None = None  # km; see `space.regions`
    relevance_law: PowerLaw | None = None  # of the records' counts, which pooling has since evened out
    kind: Kind = "check-ins"  # of the data
    complete: bool = False  # whether its records have leaving times that account for people's days
    borrowed: dict[str, str] = field(default_factory=dict)  # what a survey lacked, and the lender's name
    day_reference: DayReference | None = None  # a survey's histograms and noise floors
    census: Census | None = None  # zones, with any counts of residents, jobs and venues
    layout: Layout | None = None  # of the file of records
    guarantee: tuple[float, float] | None = None  # ε and δ, if it was fitted with differential privacy

    def save(self, path: Path) -> None:
        """Write it as JSON."""
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "people": self.people,
            "start": self.start.isoformat(),
            "days": self.days,
            "timezone": self.timezone,
            "tiles": self.tiles.to_json(),
            "relevance": self.relevance,
            "graph": self.graph and self.graph._asdict(),
            "min_people": self.min_people,
            "journey_limit": self.journey_limit,
            "relevance_law": self.relevance_law,
            "fits": {name: fit._asdict() for name, fit in self.fits.items()},
            "reference": self.reference and self.reference.to_json(),
            "kind": self.kind,
            "complete": self.complete,
            "borrowed": self.borrowed,
            "day_reference": self.day_reference and self.day_reference.to_json(),
            "census": self.census and self.census.to_json(),
            "layout": self.layout and self.layout.to_json(),
            "guarantee": self.guarantee,
        }
        text = json.dumps(stored, default=np.ndarray.tolist, allow_nan=False, separators=(",", ":"))
        with output_file(path, overwrite=True) as draft:  # over an earlier profile, and nothing else
            draft.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read and check a profile of this or an earlier version."""
        try:
            stored = json.loads(Path(path).read_bytes())
            require_format(stored, FORMAT, VERSION, path)
            stored = _from_version_1(stored) if stored["version"] == 1 else stored
            graph, law, limit = stored["graph"], stored["relevance_law"], stored["journey_limit"]
            profile = cls(
                tiles=TILINGS[stored["tiles"]["kind"]].from_json(stored["tiles"]),
                relevance=_optional_array(stored["relevance"]),
                people=int(stored["people"]),
                start=datetime.fromisoformat(stored["start"]),
                days=float(stored["days"]),
                timezone=stored["timezone"],
                graph=graph
                and GraphShape(np.array(graph["degree_counts"]), _optional_array(graph["clustering"])),
                fits={
                    name: FORMS[name](**{key: _array(values) for key, values in fit.items()})
                    for name, fit in stored["fits"].items()
                    if name in FORMS  # another may be of a scheduler that only the profile's maker has
                },
                reference=stored["reference"] and Reference.from_json(stored["reference"]),
                min_people=int(stored["min_people"]),
                journey_limit=limit and float(limit),
                relevance_law=law and PowerLaw(*map(float, law)),
                kind=stored.get("kind", "check-ins"),
                complete=bool(stored.get("complete")),
                borrowed={part: str(name) for part, name in stored.get("borrowed", {}).items()},
                day_reference=(days := stored.get("day_reference")) and DayReference.from_json(days),
                census=(census := stored.get("census")) and Census.from_json(census),
                layout=(layout := stored.get("layout")) and Layout.model_validate(layout),
                guarantee=(given := stored.get("guarantee")) and (float(given[0]), float(given[1])),
            )
            profile._check()
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"The profile {path} cannot be read: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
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
        if self.graph and self.graph.clustering is not None:
            require(self.graph, "clustering", self.graph.degree_counts.shape, high=1)
        if self.day_reference and self.day_reference.whereabouts is not None:
            require(self.day_reference, "whereabouts", (len(MOMENTS), len(self.tiles)))
        for fit in self.fits.values():
            fit.check(len(self.tiles))


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 pooled nothing, kept only a graph's degrees, and listed WHERE's counts as rows."""
    counts, fits, tiles = stored["degree_counts"], dict(stored["fits"]), stored["tiles"]
    if where := fits.get("where"):
        count = len(TILINGS[tiles["kind"]].from_json(tiles))
        fits["where"] = where | {"pool": list(range(count))}
        for name in ("homes", "workplaces", "third_places"):
            tile, people = np.array(where[name], np.int64).reshape(-1, 2).T
            fits["where"][name] = np.bincount(tile, people, count).tolist()
        hour, tile, records = np.array(where["hourly"]).T
        fits["where"]["hourly"] = np.bincount(tile * 24 + hour, records, count * 24).reshape(-1, 24).tolist()
    graph = counts and {"degree_counts": counts, "clustering": None}
    return stored | {
        "fits": fits,
        "graph": graph,
        "min_people": 1,
        "journey_limit": None,
        "relevance_law": None,
    }


def _array(values: Any) -> np.ndarray:
    """JSON keeps no type for an empty list. Only counts and keys are ever empty."""
    return np.array(values, np.int64 if values == [] else None)


def _optional_array(values: list[float] | None) -> np.ndarray | None:
    return None if values is None else np.array(values)
