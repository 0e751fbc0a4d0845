"""The sections of the page's sidebar."""

from datetime import datetime
from functools import partial
from typing import Any

from stsepr_mesa.app.controls import Button, Choice, Entry, Setting, Switch, box, is_mechanism
from stsepr_mesa.app.exports import EXPORTS
from stsepr_mesa.app.tab import Tab
from stsepr_mesa.app.workspace import MAX_PEOPLE, MAX_UPLOAD_BYTES, OWN_RECORDS, SHARED
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.interventions import INTERVENTIONS
from stsepr_mesa.interventions.base import Intervention
from stsepr_mesa.interventions.dates import written
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.pooling import MIN_PEOPLE

_CITIES = {"nyc": "New York", "london": "London", "santiago": "Santiago", "nyc-census": "New York's census"}
_MAIN = ("rho", "gamma", "alpha")
_DATE_ORDERS = {"": "As the file shows", "true": "Day first (31/01)", "false": "Month first (01/31)"}


def sidebar(tab: Tab) -> list[Any]:
    """The controls from top to bottom, for the run that is being edited."""
    scenario = tab.model.scenario
    tunable = CATALOGUE[scenario.model].tunable
    run = f" of run {'AB'[tab.side]}" if len(tab.workspace.choices.sides) == 2 else ""
    mechanisms = [key for key in tunable if is_mechanism(key)]
    others = [key for key in tunable if key not in (*_MAIN, *mechanisms)]
    downloads = (Button(export.label, partial(tab.download, export)) for export in EXPORTS)
    return [
        _notes(tab.workspace.notes),
        box("what-if", *_what_if(tab)),
        box("group", _city(tab), _setting(tab, "people"), _setting(tab, "seed")),
        box("group", *_model(tab), *(_setting(tab, key) for key in _MAIN if key in tunable)),
        _section(f"Mechanisms{run}", *(_setting(tab, key) for key in mechanisms)),
        _section(f"More settings{run}", _setting(tab, "days"), *(_setting(tab, key) for key in others)),
        _section("Your data", *_own_data(tab)),
        _section(
            f"Download{run.replace(' of', '')}",
            _sides(tab, ("Baseline", "What if")) if tab.workspace.choices.interventions else None,
            *downloads,
            box("help", "Trajectories and report cover the run so far. The scenario file repeats all of it."),
        ),
    ]


def _renewed(tab: Tab, name: str, control: Any) -> Any:
    """After a refused change a control gets a new key, which puts it back to the setting in force."""
    return control.key(f"{name}-{tab.refusals}")


def _section(title: str, *children: Any) -> Any:
    return box("section", box("", title, tag="summary"), box("group", *children), tag="details")


def _notes(notes: list[str]) -> Any:
    return box("notes", *(box("", text, tag="p") for text in notes), role="status")


def _setting(tab: Tab, key: str) -> Any:
    choices, model = tab.workspace.choices, tab.model
    value = getattr(model.scenario, key)
    fitted = value is None and getattr(model.parameters, key, None) is not None and key not in SHARED
    if value is None and key in ("people", "days"):
        value = getattr(model.inputs.profile, key)
    elif fitted:
        value = round(getattr(model.parameters, key), 2)
        fitted = model.inputs.profile.kind != "survey"  # which cannot show them, so they are the paper's
    default = CATALOGUE[model.scenario.model].settings.get(key, Scenario.model_fields[key].default)
    changed = key in choices.shared or key in choices.sides[min(tab.side, len(choices.sides) - 1)]
    return _renewed(tab, key, Setting(key, value, changed, partial(tab.change, key), default, fitted))


def _what_if(tab: Tab) -> list[Any]:
    scenario = tab.workspace.models[-1].scenario
    return [
        _intervention(tab, key, number, each)
        for key in INTERVENTIONS
        for number, each in enumerate(getattr(scenario, key))
    ]


def _intervention(tab: Tab, key: str, number: int, each: Intervention) -> Any:
    def date(name: str, time: datetime | None, placeholder: str) -> Any:
        def change(text: str | None) -> None:
            tab.amend(key, number, {name: text})

        return _renewed(
            tab,
            f"{key}-{number}-{name}",
            Entry(name.capitalize(), written(time) if time else "", change, placeholder),
        )

    title = (
        f"Closure {number + 1}"
        if key == "closures" and not getattr(each, "purpose", None)
        else each.describe()
    )
    remove = Button("×", partial(tab.amend, key, number, None), "undo", f"Remove: {title}")
    return box(
        "intervention",
        box("heading", box("name", title, title=each.describe()), remove),
        box("dates", date("from", each.from_, "the start"), date("until", each.until, "the end")),
    )


def _sides(tab: Tab, labels: tuple[str, ...]) -> Any:
    buttons = (
        Button(label, partial(tab.edit, side), f"side-{side}" + " chosen" * (side == tab.side))
        for side, label in enumerate(labels)
    )
    return box("sides", *buttons)


def _city(tab: Tab) -> Any:
    workspace = tab.workspace
    cities = {name: _CITIES.get(name, name) for name in workspace.cities}
    own = {OWN_RECORDS: OWN_RECORDS} if "records" in workspace.choices.uploads else {}
    chosen = OWN_RECORDS if own else workspace.choices.city
    return _renewed(tab, "city", Choice("City", chosen, cities | own, tab.choose_city))


def _model(tab: Tab) -> list[Any]:
    name, paired = tab.model.scenario.model, len(tab.workspace.models) == 2
    comparing = [
        Switch("Compare side by side", paired, tab.compare),
        _sides(tab, ("Run A", "Run B") if paired else ()),
    ]
    return [
        *([] if tab.workspace.choices.interventions else comparing),
        box(
            "setting",
            _renewed(
                tab,
                "model",
                Choice("Model", name, {key: key for key in CATALOGUE}, partial(tab.change, "model")),
            ),
            box("help", CATALOGUE[name].summary),
        ),
    ]


def _own_data(tab: Tab) -> list[Any]:
    uploads, reading = tab.workspace.choices.uploads, tab.workspace.choices.reading
    files = [
        box(
            "file",
            widget,
            key in uploads
            and box(
                "uploaded",
                box("name", uploads[key].name),
                Button("×", partial(tab.remove, key), "undo", f"Remove the {widget.label.lower()}"),
            ),
        )
        for key, widget in tab.uploads.items()
    ]

    def entry(key: str, label: str, placeholder: str) -> Any:
        return _renewed(tab, key, Entry(label, reading.get(key, ""), partial(tab.change, key), placeholder))

    columns = ", ".join(f"{role}={name}" for role, name in reading.get("columns", {}).items())
    return [
        *files,
        box(
            "help",
            "Records have an id, a time, a latitude and a longitude. Friendships are pairs of ids. "
            f"The limits are {MAX_UPLOAD_BYTES / 1e6:g} MB a file and {MAX_PEOPLE:,} people. "
            "Files stay on this computer, and the app's copies are deleted when the tab closes.",
        ),
        _renewed(
            tab,
            "keep_ids",
            Switch("Keep the real ids", "keep_ids" in reading, lambda on: tab.change("keep_ids", on or None)),
        ),
        box(
            "help",
            "Otherwise people are numbered from 0, with generated friendships like yours. "
            f"Places with fewer than {MIN_PEOPLE} real people are pooled either way.",
        ),
        entry("timezone", "Time zone", "Europe/London"),
        entry("tile_size", "Tile size in metres", "250"),
        Choice(
            "Dates", reading.get("day_first", ""), _DATE_ORDERS, lambda v: tab.change("day_first", v or None)
        ),
        Entry("Unusual column names", columns, tab.name_columns, "uid=who, datetime=when"),
    ]
