"""What one browser tab holds: its settings, its uploads and its models."""

import os
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path, PureWindowsPath
from typing import Any

from stsepr_mesa.app.portrait import portrait
from stsepr_mesa.app.realism import measurement
from stsepr_mesa.core.messages import InputError, collect_notes, note
from stsepr_mesa.data.output import writing
from stsepr_mesa.data.settings_files import overlay
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.fitting.fitters import needed_fits
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.interventions import INTERVENTIONS
from stsepr_mesa.interventions.base import Box
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.scenario import BUNDLED, SCENARIO_FILES, Scenario

MAX_UPLOAD_BYTES = 200_000_000
MAX_PEOPLE = 50_000
MAX_PERSON_DAYS = 5_000_000
MAX_TILES = 100_000
PLAYABLE = 2000  # the most people with which a bundled city opens, since Python steps each of their trips

SHARED = ("people", "days", "seed")  # runs side by side have the same people and the same luck
READING = ("timezone", "tile_size", "day_first", "columns", "keep_ids")  # how uploaded records are read
OWN_RECORDS = "Your records"
_HEADLESS = "`stsepr run` has no such limit."

Settings = dict[str, Any]
Loaded = tuple[Inputs, list[str]]  # with the notes made in reading them


@dataclass(frozen=True)
class Choices:
    """All that the user has chosen. A change makes a new one, so a refusal can keep the old."""

    city: str
    shared: Settings
    sides: tuple[Settings, ...]  # any settings in which the runs may differ
    uploads: dict[str, Path] = field(default_factory=dict)
    reading: Settings = field(default_factory=dict)
    interventions: Settings = field(default_factory=dict)  # with any, the one side runs beside its baseline


class Workspace:
    """A change builds new models. If it raises `InputError`, the settings and models stay as they were."""

    def __init__(self, start: str) -> None:
        """`start` is a bundled name or a scenario file."""
        names = sorted(path.name.removesuffix(".profile.json") for path in BUNDLED.glob("*.profile.json"))
        self.cities = {name: _playable(SCENARIO_FILES.read(name)) for name in names}
        settings, city = Scenario.load(start).given, Path(start).name
        if start in names:  # its size is the city's own, and does not follow the user to another
            settings = self.cities[start].copy()
        shared = {key: settings.pop(key) for key in SHARED if key in settings and start not in names}
        own = {key: settings.pop(key) for key in ("model", *Parameters.model_fields) if key in settings}
        planned = {key: [each.model_dump() for each in settings.pop(key, ())] for key in INTERVENTIONS}
        self.cities[city] = settings
        self._planned = {city: {key: listed for key, listed in planned.items() if listed}}
        self.choices = Choices(city, shared, (own,), interventions=self._planned[city])
        self.models: list[MobilityModel] = []
        self.notes: list[str] = []
        self._read: dict[str, Loaded] = {}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def reset(self) -> None:
        """Build the models again, at their start."""
        self._adopt(self.choices)

    def warm_up(self) -> None:
        """Raise what is wrong with the settings, and compile the rules and panels by running a day."""
        self.reset()
        model = self.models[0]
        for _ in range(24):
            model.step()
        measurement(model)()
        portrait(max(model.people, key=lambda person: len(person.friends)))

    def change(self, side: int, key: str, value: Any) -> None:
        """Set one setting, or with None restore its default. Another model brings its own parameters."""
        now = self.choices
        if key in SHARED:
            self._adopt(replace(now, shared=_with(now.shared, key, value)))
        elif key in READING:
            changed = replace(now, reading=_with(now.reading, key, value))
            if "records" in now.uploads or (now.uploads and key == "keep_ids"):
                self._adopt(changed)
            self.choices = changed
        else:
            sides, side = list(now.sides), min(side, len(now.sides) - 1)
            dropped = Parameters.model_fields if key == "model" else ()
            sides[side] = _with({k: v for k, v in sides[side].items() if k not in dropped}, key, value)
            self._adopt(replace(now, sides=tuple(sides)))

    def choose_city(self, city: str) -> None:
        """Drop the uploads, and bring back any interventions that the city's file has."""
        self._adopt(replace(self.choices, city=city, uploads={}, interventions=self._planned.get(city, {})))

    def close_area(self, side: int, area: Box) -> None:
        """Close it from the second day on. Of two runs that were being compared, `side` is kept."""
        now, model = self.choices, self.models[side]
        start, end = model.clock.timestamps([model.clock.start, model.clock.end]).tz_localize(None)
        midnight = start.normalize().to_pydatetime() + timedelta(days=1)
        closure = {"area": area, "from": midnight if midnight < end else None}
        planned = now.interventions | {"closures": [*now.interventions.get("closures", ()), closure]}
        self._adopt(replace(now, sides=(now.sides[min(side, len(now.sides) - 1)],), interventions=planned))

    def amend(self, key: str, number: int, changes: Settings | None) -> None:
        """Change one intervention, or with None remove it."""
        listed = list(self.choices.interventions[key])
        listed[number : number + 1] = [] if changes is None else [listed[number] | changes]
        self._adopt(
            replace(self.choices, interventions=_with(self.choices.interventions, key, listed or None))
        )

    def compare(self, side_by_side: bool) -> None:
        """Have two copies of the first run's settings, or only that one."""
        self._adopt(replace(self.choices, sides=self.choices.sides[:1] * (2 if side_by_side else 1)))

    def upload(self, key: str, name: str, content: bytes | None) -> None:
        """Use a file as the `records` or `friends`. No content stands for a file over the limit."""
        name = PureWindowsPath(name).name  # which splits at both kinds of slash
        if content is None:
            raise InputError(f"{name} is over the app's limit of {MAX_UPLOAD_BYTES / 1e6:g} MB. {_HEADLESS}")
        if any(path.name == name for other, path in self.choices.uploads.items() if other != key):
            raise InputError(f"The records and the friendships are both called {name}. Rename one.")
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="stsepr-app-")
        folder = Path(tempfile.mkdtemp(dir=self._folder.name))
        try:
            with writing(name):
                (folder / name).write_bytes(content)
            uploaded = self._with_upload(key, folder / name)
            self._adopt(replace(uploaded, shared=_with(uploaded.shared, "people", None)))
        except InputError as error:
            shutil.rmtree(folder)
            raise InputError(str(error).replace(f"{folder}{os.sep}", "")) from None

    def remove(self, key: str) -> None:
        """Delete the uploaded `records` or `friends`, and run without them."""
        self._adopt(self._with_upload(key, None))

    def _with_upload(self, key: str, path: Path | None) -> Choices:
        """Other records have other places and dates, so they end the interventions."""
        now = self.choices
        planned = {} if key == "records" else now.interventions
        return replace(now, uploads=_with(now.uploads, key, path), interventions=planned)

    def close(self) -> None:
        """Let go of the models, and delete every upload."""
        self.models, self._read = [], {}
        if self._folder:
            self._folder.cleanup()

    @property
    def place(self) -> str:
        """The name of the city, or of the uploaded records."""
        return Path(self.choices.uploads.get("records", self.choices.city)).stem

    @property
    def labels(self) -> list[str]:
        """Each run's model, and the settings that were changed from the model's own."""
        names = [
            ", ".join([model.scenario.model, *(f"{k} = {_short(v)}" for k, v in own.items() if k != "model")])
            for model, own in zip(self.models, self.choices.sides, strict=False)
        ]
        return [f"Baseline: {names[0]}", "What if"] if self.choices.interventions else names

    def _adopt(self, choices: Choices) -> None:
        def plain(text: str) -> str:
            for path in choices.uploads.values():
                text = text.replace(str(path), path.name)
            return text

        place = choices.reading if "records" in choices.uploads else self.cities[choices.city]
        if choices.uploads and choices.reading.get("keep_ids"):  # for friendships alone too
            place = place | {"keep_ids": True}
        common = overlay(place, choices.uploads | choices.shared)
        models = []
        notes: list[str] = []
        read: dict[str, Loaded] = {}
        try:
            scenarios = [Scenario(**overlay(common, own | choices.interventions)) for own in choices.sides]
            for scenario in [scenarios[0].baseline()] * bool(choices.interventions) + scenarios:
                key = _inputs_key(scenario)
                read[key] = inputs, reading_notes = read.get(key) or self._read.get(key) or _load(scenario)
                with collect_notes() as building_notes:
                    models.append(MobilityModel(_within_limits(scenario, inputs), inputs=inputs))
                notes += reading_notes + building_notes
        except InputError as error:
            raise InputError(plain(str(error))) from None
        for path in set(self.choices.uploads.values()) - set(choices.uploads.values()):
            shutil.rmtree(path.parent)
        self.choices, self.models, self._read = choices, models, read
        self.notes = list(dict.fromkeys(map(plain, notes)))


def _playable(settings: Settings) -> Settings:
    return settings | {"people": PLAYABLE} if settings.get("people", 0) > PLAYABLE else settings


def _with(settings: Settings, key: str, value: Any) -> Settings:
    return {name: kept for name, kept in (settings | {key: value}).items() if kept is not None}


def _short(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _load(scenario: Scenario) -> Loaded:
    with collect_notes() as notes:
        return load_inputs(scenario), notes


def _inputs_key(scenario: Scenario) -> str:
    """The same for scenarios that need the same files and fits, so that a slider never waits for a fit."""
    free = {"model", *SHARED, *Parameters.model_fields, *INTERVENTIONS}
    return repr(
        [sorted(needed_fits(scenario)), *(pair for pair in vars(scenario).items() if pair[0] not in free)]
    )


def _within_limits(scenario: Scenario, inputs: Inputs) -> Scenario:
    profile = inputs.profile
    if scenario.people is None and profile.people > MAX_PEOPLE:
        note(
            f"The data have {profile.people:,} people. The app generates {MAX_PEOPLE:,}, which is its limit."
        )
        scenario = scenario.replace(people=MAX_PEOPLE)
    people, days = scenario.people or profile.people, scenario.days or profile.days
    for count, limit, what, remedy in (
        (people, MAX_PEOPLE, "people", "Use fewer"),
        (people * days, MAX_PERSON_DAYS, "person-days (people × days)", "Use fewer people or days"),
        (len(profile.tiles), MAX_TILES, "tiles", "Use larger tiles"),
    ):
        if count > limit:
            raise InputError(
                f"{count:,.0f} {what} are over the app's limit of {limit:,}. {remedy}; {_HEADLESS}"
            )
    return scenario
