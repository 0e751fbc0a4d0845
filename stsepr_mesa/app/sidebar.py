"""The sections of the page's sidebar."""

from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from stsepr_mesa.app.controls import Button, box, choice, entry, is_mechanism, setting, slider, steps, switch
from stsepr_mesa.app.exports import EXPORTS
from stsepr_mesa.app.tab import Tab
from stsepr_mesa.app.wording import in_page_words, plan_title
from stsepr_mesa.app.workspace import OWN_RECORDS, SHARED, has_map
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.data.survey import PURPOSES
from stsepr_mesa.fitting.fitters import RIDES
from stsepr_mesa.interventions import INTERVENTIONS
from stsepr_mesa.interventions.base import ForPurpose, Intervention
from stsepr_mesa.interventions.dates import written
from stsepr_mesa.interventions.reduced_activity import ReducedActivity
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.schedulers.timegeo import TimeGeoSettings

_CITIES = {
    "nyc": "New York",
    "nyc-census": "New York's census",
    "london": "London",
    "santiago": "Santiago",
}
_MAIN = ("rho", "gamma", "alpha")
_OF_VISITS = (*_MAIN, "loyalty")  # riders choose their stations by habits of their own
_OFFERS: dict[str, tuple[str, dict[str, Any]]] = {
    "Close schools": ("closures", {"purpose": "education"}),
    "Close workplaces": ("closures", {"purpose": "work"}),
    "Close shops": ("closures", {"purpose": "shop"}),
    "Close places of leisure": ("closures", {"purpose": "leisure"}),
    "Half work from home": ("reduced_activity", {"purpose": "work", "share": 0.5, "activity": 0}),
    "Curfew at night": ("curfews", {"hours": (22, 5)}),
}


def sidebar(tab: Tab) -> list[Any]:
    """The controls from top to bottom, for the run that is being edited."""
    tunable = CATALOGUE[tab.model.scenario.model].tunable
    if tab.model.parameters.scheduler == RIDES:
        tunable = tuple(key for key in tunable if key not in _OF_VISITS)
    run = f" of run {'AB'[tab.side]}" if len(tab.workspace.choices.sides) == 2 else ""
    mechanisms = [key for key in tunable if is_mechanism(key)]
    others = [key for key in tunable if key not in (*_MAIN, *mechanisms)]
    downloads = (Button(export.label, partial(tab.download, export)) for export in EXPORTS)
    offers = (Button(label, partial(tab.intervene, *offer)) for label, offer in _OFFERS.items())
    return [
        _notes(tab.workspace.notes),
        box("group", _city(tab), tab.data, _setting(tab, "people"), _setting(tab, "seed")),
        _section("What if", box("offers", *offers), box("help", "Or press “Close an area” on the map.")),
        box("what-if", *_what_if(tab)),
        box("group model", *_model(tab), *(_setting(tab, key) for key in _MAIN if key in tunable)),
        _section(f"Mechanisms{run}", *(_setting(tab, key) for key in mechanisms)),
        _section(f"More settings{run}", _setting(tab, "days"), *(_setting(tab, key) for key in others)),
        _section(
            f"Download{run.replace(' of', '')}",
            _sides(tab, ("Baseline", "What if") if tab.workspace.choices.interventions else ()),
            *downloads,
            box("help", "Trajectories and report cover the run so far. The scenario file repeats all of it."),
        ),
    ]


def _section(title: str, *children: Any) -> Any:
    return box("section", box("", title, tag="summary"), box("group", *children), tag="details")


def _notes(notes: list[str]) -> Any:
    return box("notes", *(box("", in_page_words(text), tag="p") for text in notes), role="status")


def _setting(tab: Tab, key: str) -> Any:
    choices, model = tab.workspace.choices, tab.model
    value, origin = getattr(model.scenario, key), ""
    if value is None and key in SHARED:
        value = getattr(model.inputs.profile, key)
    elif value is None:
        value, origin = _fitted(model, key)
    changed = key in choices.shared or key in choices.sides[min(tab.side, len(choices.sides) - 1)]
    return setting(model.scenario, key, value, partial(tab.change, key), changed, origin)


def _fitted(model: MobilityModel, key: str) -> tuple[float | None, str]:
    """What the run has in place of a parameter that was not given, and a word on where that is from."""
    profile = model.inputs.profile
    if key in TimeGeoSettings.model_fields:  # each person has their own
        types = profile.fits["timegeo"].types
        rates = types[:, 1 + list(TimeGeoSettings.model_fields).index(key)]
        return round(float(np.average(rates, weights=types[:, -1])), 1), "fitted mean"
    if (value := getattr(model.parameters, key)) is None:
        return None, ""
    is_own = profile.reference is not None and "habits" in profile.fits  # else borrowed, or the paper's
    return round(value, 2), "fitted" * is_own


def _what_if(tab: Tab) -> list[Any]:
    scenario = tab.workspace.models[-1].scenario
    return [
        _intervention(tab, key, number, each).key(f"{key}-{number}")
        for key in INTERVENTIONS
        for number, each in enumerate(getattr(scenario, key))
    ]


def _intervention(tab: Tab, key: str, number: int, each: Intervention) -> Any:
    def amend(name: str, value: Any) -> None:
        tab.amend(key, number, {name: value})

    def date(name: str, time: datetime | None, placeholder: str) -> Any:
        return entry(name.capitalize(), written(time) if time else "", partial(amend, name), placeholder)

    title, parts = plan_title(key, number), [box("help", each.describe())]
    if isinstance(each, ForPurpose):
        purposes: dict[str | None, str] = {None: "any purpose"}
        purposes |= {name: name for name in PURPOSES if name != "home"}
        parts = [choice("For", each.purpose, purposes, partial(amend, "purpose"))]
    if isinstance(each, ReducedActivity):
        parts.append(slider("Share of people", each.share, steps(1, 0.05), partial(amend, "share")))
        parts.append(
            slider("Trips that they keep", each.activity, steps(1, 0.05), partial(amend, "activity"))
        )
    remove = Button("×", partial(tab.amend, key, number, None), "undo", f"Remove: {title}")
    return box(
        "intervention",
        box("heading", box("name", title, title=each.describe()), remove),
        box("dates", date("from", each.from_, "the start"), date("until", each.until, "the end")),
        *parts,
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
    own = {OWN_RECORDS: f"{OWN_RECORDS}: {workspace.place}"} if has_map(workspace.choices.uploads) else {}
    return choice("City", OWN_RECORDS if own else workspace.choices.city, cities | own, tab.choose_city)


def _model(tab: Tab) -> list[Any]:
    name, paired = tab.model.scenario.model, len(tab.workspace.models) == 2
    comparing = [
        switch("Compare side by side", paired, tab.compare).key("compare"),
        _sides(tab, ("Run A", "Run B") if paired else ()),
    ]
    models = choice("Model", name, {key: key for key in CATALOGUE}, partial(tab.change, "model"))
    return [
        *([] if tab.workspace.choices.interventions else comparing),
        box("setting", models, box("help", CATALOGUE[name].summary)).key("model"),
    ]
