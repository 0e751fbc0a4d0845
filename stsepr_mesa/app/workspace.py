"""What one browser tab holds: its settings, its uploads and its models."""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from stsepr_mesa.app.portrait import portrait
from stsepr_mesa.app.realism import measurement
from stsepr_mesa.core.messages import InputError, collect_notes, note
from stsepr_mesa.data.settings_files import overlay
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.fitting.fitters import needed_fits
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.fitting.profile import USUAL_PERIOD, Profile
from stsepr_mesa.interventions import INTERVENTIONS
from stsepr_mesa.interventions.base import InArea, Intervention
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.scenario import BUNDLED, SCENARIO_FILES, Scenario

MAX_UPLOAD_BYTES = 200_000_000
MAX_PEOPLE = 50_000
MAX_PERSON_DAYS = 5_000_000
MAX_TILES = 100_000
PLAYABLE = 2000  # the most people with which a bundled city opens, since Python steps each of their trips

SHARED = ("people", "days", "seed")  # runs side by side have the same people and the same luck
_MAPS = ("records", "zones")  # the files that say where a run is
_DATE: TypeAdapter[datetime | None] = TypeAdapter(datetime | None)
OWN_RECORDS = "Your data"
HEADLESS = "`stsepr run` has no such limit."

Settings = dict[str, Any]
Loaded = tuple[Inputs, list[str]]  # with the notes made in reading them


@dataclass(frozen=True)
class Choices:
    """All that the user has chosen. A change makes a new one, so a refusal can keep the old."""

    city: str
    shared: Settings
    sides: tuple[Settings, ...]  # any settings in which the runs may differ
    uploads: dict[str, Path] = field(default_factory=dict)
    reading: Settings = field(default_factory=dict)  # how the uploads are read and tiled
    interventions: Settings = field(default_factory=dict)  # with any, the one side runs beside its baseline


class Workspace:
    """A change builds new models. If it raises `InputError`, the settings and models stay as they were."""

    def __init__(self, start: str) -> None:
        """`start` is a bundled name or a scenario file."""
        names = sorted(path.name.removesuffix(".profile.json") for path in BUNDLED.glob("*.profile.json"))
        self.cities = {name: dict(_playable(name)) for name in names}
        settings, city = Scenario.load(start).given, Path(start).name
        if start in names:  # its size is the city's own, and does not follow the user to another
            settings = self.cities[start].copy()
        shared = {key: settings.pop(key) for key in SHARED if key in settings and start not in names}
        own = {key: settings.pop(key) for key in ("model", *Parameters.model_fields) if key in settings}
        planned = {key: [each.model_dump() for each in settings.pop(key, ())] for key in INTERVENTIONS}
        self.cities[city] = settings
        self._planned = {city: {key: listed for key, listed in planned.items() if listed}}
        self.choices = Choices(city, shared, (own,), interventions=self._planned[city])
        self._first = self.choices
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
        else:
            sides, side = list(now.sides), min(side, len(now.sides) - 1)
            dropped = Parameters.model_fields if key == "model" else ()
            sides[side] = _with({k: v for k, v in sides[side].items() if k not in dropped}, key, value)
            self._adopt(replace(now, sides=tuple(sides)))

    def choose_city(self, city: str) -> None:
        """Drop the uploads, and bring back any interventions that the city's file has."""
        planned = self._planned.get(city, {})
        self._adopt(replace(self.choices, city=city, uploads={}, reading={}, interventions=planned))

    def intervene(self, side: int, key: str, settings: Settings) -> None:
        """Add an intervention from the second day on. Of two runs that were compared, `side` is kept."""
        now, model = self.choices, self.models[side]
        start, end = model.clock.timestamps([model.clock.start, model.clock.end]).tz_localize(None)
        midnight = start.normalize().to_pydatetime() + timedelta(days=1)
        added = settings | {"from": midnight if midnight < end else None}
        planned = now.interventions | {key: [*now.interventions.get(key, ()), added]}
        self._adopt(replace(now, sides=(now.sides[min(side, len(now.sides) - 1)],), interventions=planned))

    def amend(self, key: str, number: int, changes: Settings | None) -> None:
        """Change one intervention, or with None remove it."""
        listed = list(self.choices.interventions[key])
        listed[number : number + 1] = [] if changes is None else [_amended(listed[number], changes)]
        self._adopt(
            replace(self.choices, interventions=_with(self.choices.interventions, key, listed or None))
        )

    def compare(self, side_by_side: bool) -> None:
        """Have two copies of the first run's settings, or only that one."""
        self._adopt(replace(self.choices, sides=self.choices.sides[:1] * (2 if side_by_side else 1)))

    def new_folder(self) -> Path:
        """A private one for an upload. It lasts until the upload is given up, or until `close`."""
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="stsepr-app-")
        return Path(tempfile.mkdtemp(dir=self._folder.name))

    def use_data(self, uploads: dict[str, Path], reading: Settings) -> None:
        """Run on these files, or with none on the city. Other records end the interventions."""
        now = self.choices
        same_place = all(uploads.get(key) == now.uploads.get(key) for key in _MAPS)
        self._adopt(
            replace(
                now,
                uploads=dict(uploads),
                reading=dict(reading) if uploads else {},
                shared=now.shared if uploads == now.uploads else _with(now.shared, "people", None),
                interventions=now.interventions if same_place else {},
            )
        )

    def settings_for(self, uploads: dict[str, Path], reading: Settings) -> Settings:
        """What the runs would share if they used these files."""
        return _place(self.city_settings, uploads, reading)

    def close(self) -> None:
        """Let go of the models, and delete every upload."""
        self.models, self._read = [], {}
        if self._folder:
            self._folder.cleanup()

    @property
    def city_settings(self) -> Settings:
        """Those of the chosen city or starting scenario, without its model's."""
        return self.cities[self.choices.city]

    @property
    def edited(self) -> bool:
        """Whether a new tab would lack anything that was chosen in this one."""
        return self.choices != self._first

    @property
    def place(self) -> str:
        """The name of the city, or of the uploaded records or zones."""
        uploads = self.choices.uploads
        return Path(next((uploads[key] for key in _MAPS if key in uploads), self.choices.city)).stem

    @property
    def labels(self) -> list[str]:
        """Each run's model, and the settings that were changed in it or in the run beside it."""
        sides, scenarios = self.choices.sides, [model.scenario for model in self.models]
        alike = len({scenario.model for scenario in scenarios}) == 1
        names = []
        for scenario, own in zip(scenarios, sides, strict=False):
            keys = dict.fromkeys(
                key for side in (sides if alike else [own]) for key in side if key != "model"
            )
            names.append(", ".join([scenario.model, *(_stated(scenario, key) for key in keys)]))
        if not self.choices.interventions:
            return names
        plan = "; ".join(map(_in_short, scenarios[1].interventions))
        return [f"Baseline: {names[0]}", f"What if: {plan}"]

    def _adopt(self, choices: Choices) -> None:
        city = self.cities[choices.city]
        common = _place(city, choices.uploads, choices.reading) | choices.shared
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
                notes += building_notes + reading_notes  # what is borrowed matters most, and comes first
        except InputError as error:
            raise InputError(without_folders(str(error), choices.uploads)) from None
        for path in set(self.choices.uploads.values()) - set(choices.uploads.values()):
            shutil.rmtree(path.parent)
        self.choices, self.models, self._read = choices, models, read
        self.notes = list(dict.fromkeys(without_folders(text, choices.uploads) for text in notes))


def has_map(uploads: dict[str, Path]) -> bool:
    """Whether the files are a place of their own, and no mere addition to the city."""
    return not uploads.keys().isdisjoint(_MAPS)


def without_folders(text: str, uploads: dict[str, Path]) -> str:
    """A message that names uploads as the user knows them."""
    for path in uploads.values():
        text = text.replace(f"{path.parent}{os.sep}", "")
    return text


def _place(city: Settings, uploads: dict[str, Path], reading: Settings) -> Settings:
    if has_map(uploads):
        return reading | uploads
    return city | {key: reading[key] for key in ("keep_ids", "encoding") if key in reading} | uploads


def _amended(old: Settings, changes: Settings) -> Settings:
    """A date that is moved past the other takes it along, so that the two can be typed in any order."""
    new = old | changes
    with suppress(ValidationError):  # the scenario says what is wrong with a date
        begins, ends, began, ended = (
            _DATE.validate_python(each.get(key)) for each in (new, old) for key in ("from", "until")
        )
        if not begins or not ends or begins.tzinfo or ends.tzinfo or begins < ends:
            return new
        if "from" in changes:
            new["until"] = begins + (ended - began) if began and ended else None
        elif began and ended:
            new["from"] = ends - (ended - began)
    return new


def _in_short(each: Intervention) -> str:
    """The map shows a box better than its corners do."""
    boxed = isinstance(each, InArea) and isinstance(each.area, tuple)
    return each.describe().replace(each.area_name, "the area") if boxed else each.describe()  # type: ignore[attr-defined]


@cache
def _playable(name: str) -> Settings:
    settings = SCENARIO_FILES.read(name)
    people = settings.get("people") or Profile.load(settings["profile"]).people
    return settings | {"people": PLAYABLE} if people > PLAYABLE else settings


def _with(settings: Settings, key: str, value: Any) -> Settings:
    return {name: kept for name, kept in (settings | {key: value}).items() if kept is not None}


def _stated(scenario: Scenario, key: str) -> str:
    value = getattr(scenario, key)
    if isinstance(value, bool) or (value is None and key in ("speed", "memory_days")):
        value = "on" if value else "off"
    return (
        f"{key} = {value:g}"
        if isinstance(value, float)
        else f"{key} = {'fitted' if value is None else value}"
    )


def _load(scenario: Scenario) -> Loaded:
    with collect_notes() as notes:
        inputs = load_inputs(scenario)
        if inputs.profile.reference is None and inputs.profile.start == USUAL_PERIOD[0]:
            note("The data have no dates. The calendar stands for ordinary weeks, with no holidays.")
    return inputs, notes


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
                f"{count:,.0f} {what} are over the app's limit of {limit:,}. {remedy}; {HEADLESS}"
            )
    return scenario
