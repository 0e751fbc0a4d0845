"""A control for any setting, chosen by its type and explained by its description."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args, get_origin

import anywidget
import numpy as np
import solara
import traitlets
from solara import v

from stsepr_mesa.app import assets
from stsepr_mesa.app.wording import title_of
from stsepr_mesa.app.workspace import MAX_PEOPLE
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.scenario import Scenario

Setter = Callable[[Any], None]


def steps(last: float, step: float) -> list[float]:
    """A slider's stops, from 0."""
    return np.arange(0, last + step / 2, step).round(6).tolist()


# A number that has no stops here gets a text field.
_STOPS: dict[str, Sequence[float]] = {
    "people": (10, 20, 50, 100, 200, 500, 1000, 2000, 3000, 5000, 10_000, 20_000, MAX_PEOPLE),
    "days": (1, 2, 3, 7, 14, 28, 56, 91, 182, 365),
    "seed": range(101),
    "rho": steps(1, 0.01),
    "gamma": steps(1, 0.01),
    "alpha": steps(1, 0.01),
    "loyalty": steps(4, 0.05),
    "frequency_share": steps(1, 0.05),
    "distance_exponent": steps(4, 0.05),
    "n_w": steps(20, 0.5),
    "beta1": steps(20, 0.5),
    "beta2": steps(100, 1),
    "speed": (0.5, 1, 2, 5, 10, 20, 50, 100),
    "memory_days": (1, 2, 3, 7, 14, 28, 56, 100, 200, 365),
}
_MEAN_RHO = steps(3, 0.01)  # where rho is a mean over people, whose chances are capped at 1
# Mechanisms that are off until they have a value, and the value that their switch gives them.
OPTIONAL = {"speed": 5.0, "memory_days": 14.0}
# Where the description is written for a scenario file.
_HELP = {
    "people": "How many people to simulate.",
    "days": "The length of the run; at first, that of the real records.",
}


class Control(anywidget.AnyWidget):
    """One of the browser's own inputs. It sends values, and shows its last until that has been answered."""

    _esm = assets.script("control.js")

    field = traitlets.Dict().tag(sync=True)  # as `fields.js` takes it
    answered = traitlets.Int().tag(sync=True)
    report: Any = traitlets.Callable()

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.on_msg(self._receive)

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        self.report(message["value"])
        if self.comm is not None:  # the change may have taken the control off the page
            self.answered = message["number"]


def _control(kind: str, label: str, value: Any, on_value: Setter, **more: Any) -> Any:
    field = {"kind": kind, "label": label, "value": value, **more}
    return Control.element(field=field, report=on_value)  # type: ignore[attr-defined]


def box(classes: str, *children: Any, tag: str = "div", **attributes: Any) -> Any:
    """An element whose strings are shown as text, never as markup."""
    return v.Html(
        tag=tag, class_=classes, children=[child for child in children if child], attributes=attributes
    )


def is_mechanism(key: str) -> bool:
    """Whether a setting is something to switch on or off, rather than a value."""
    return key in OPTIONAL or Scenario.model_fields[key].annotation is bool


@solara.component
def Button(label: str, on_click: Callable[[], None], classes: str = "action", hint: str = "") -> Any:
    """A plain button. One that shows only a sign needs a `hint`, which screen readers speak."""
    button = box(classes, label, tag="button", **({"title": hint, "aria-label": hint} if hint else {}))
    v.use_event(button, "click", lambda *_: on_click())
    return button


def choice(label: str, value: str | None, options: dict[Any, str], on_value: Setter) -> Any:
    """A drop-down list. `options` maps each value to its text."""
    return _control("choice", label, value, on_value, options=list(options.items()))


def switch(label: str, value: bool, on_value: Setter) -> Any:
    """A toggle."""
    return _control("switch", label, value, on_value)


def entry(label: str, value: str, on_value: Setter, placeholder: str = "") -> Any:
    """A text field that reports on Enter or on leaving it. Nothing typed is reported as None."""
    return _control("entry", label, value, on_value, placeholder=placeholder)


def slider(
    label: str,
    value: float,
    stops: Sequence[float],
    on_value: Setter,
    changed: bool = False,
    origin: str = "",
) -> Any:
    """It reports when it is let go. One that was `changed` has a button that reports None."""
    stops = sorted({*stops, value})
    return _control("slider", label, value, on_value, stops=stops, changed=changed, origin=origin)


def setting(scenario: Scenario, name: str, value: Any, on_value: Setter, changed: bool, origin: str) -> Any:
    """`on_value(None)` restores the model's default. `origin` says where an unchanged value comes from."""
    about, title = Scenario.model_fields[name], title_of(name)
    default = CATALOGUE[scenario.model].settings.get(name, about.default)
    if about.annotation is bool:
        parts = [switch(title, value, lambda on: on_value(None if on == default else on))]
    elif name in OPTIONAL and default is None:
        parts = [switch(title, value is not None, lambda on: on_value(OPTIONAL[name] if on else None))]
        if value is not None:
            parts.append(slider(name.replace("_", " "), value, _STOPS[name], on_value))
    elif name in _STOPS and value is not None:
        stops = _MEAN_RHO if name == "rho" and scenario.exploration == "fitted" else _STOPS[name]
        parts = [slider(title, value, stops, on_value, changed, origin)]
    elif get_origin(about.annotation) is Literal:
        parts = [choice(title, value, {option: option for option in get_args(about.annotation)}, on_value)]
    else:
        text = f"{value:g}" if isinstance(value, float) else "" if value is None else str(value)
        parts = [entry(title, text, on_value)]
    return box(f"setting setting-{name}", *parts, box("help", _HELP.get(name, about.description))).key(name)
