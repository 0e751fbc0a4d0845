"""A control for any setting, chosen by its type and explained by its description."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args, get_origin

import numpy as np
import solara
from solara import v

from stsepr_mesa.app.workspace import MAX_PEOPLE
from stsepr_mesa.scenario import Scenario

Setter = Callable[[Any], None]


def _steps(last: float, step: float, first: float = 0) -> list[float]:
    return np.arange(first, last + step / 2, step).round(6).tolist()


# A number that has no stops here gets a text field.
_STOPS: dict[str, Sequence[float]] = {
    "people": (10, 20, 50, 100, 200, 500, 1000, 2000, 3000, 5000, 10_000, 20_000, MAX_PEOPLE),
    "days": (1, 2, 3, 7, 14, 28, 56, 91, 182, 365),
    "seed": range(101),
    "rho": _steps(1, 0.01),
    "gamma": _steps(1, 0.01),
    "alpha": _steps(1, 0.01),
    "loyalty": _steps(4, 0.05),
    "frequency_share": _steps(1, 0.05),
    "distance_exponent": _steps(4, 0.05),
    "n_w": _steps(20, 0.5),
    "speed": (0.5, 1, 2, 5, 10, 20, 50, 100),
    "memory_days": (1, 2, 3, 7, 14, 28, 56, 100, 200, 365),
}
# Mechanisms that are off until they have a value, and the value that their switch gives them.
OPTIONAL = {"speed": 5.0, "memory_days": 14.0}
_TITLES = {
    "rho": "rho (ρ)",
    "gamma": "gamma (γ)",
    "alpha": "alpha (α)",
    "rsl": "Relevant starting places",
    "by_degree": "Popular friends",
    "wrap": "Wrap the diary",
    "speed": "Speed limit",
    "memory_days": "Forgetting",
    "n_max": "n_max",
    "n_w": "n_w",
}
# Where the description is written for a scenario file.
_HELP = {
    "people": "How many people to simulate.",
    "days": "The length of the run; at first, that of the real records.",
}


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


@solara.component
def Choice(label: str, value: Any, options: dict[Any, str], on_value: Setter) -> Any:
    """A drop-down list. `options` maps each value to its text."""
    items = [{"value": option, "text": text} for option, text in options.items()]
    select = v.Select(label=label, v_model=value, items=items, dense=True, outlined=True, hide_details=True)
    v.use_event(select, "change", lambda _widget, _event, chosen: on_value(chosen))
    return select


@solara.component
def Switch(label: str, value: bool, on_value: Setter) -> Any:
    """A toggle that reports only the user's changes."""
    switch = v.Switch(label=label, v_model=value, dense=True, inset=True, hide_details=True)
    v.use_event(switch, "change", lambda _widget, _event, on: on_value(bool(on)))
    return switch


@solara.component
def Entry(label: str, value: str, on_value: Setter, placeholder: str = "") -> Any:
    """A text field that reports on Enter or on leaving it. Nothing typed is reported as None."""
    entry = v.TextField(
        label=label, v_model=value, placeholder=placeholder, dense=True, outlined=True, hide_details=True
    )

    def report(_widget: object, _event: object, text: str | None) -> None:
        # Leaving the field after Enter reports the text again, which would restart the run.
        if (text := (text or "").strip()) != value:
            on_value(text or None)

    v.use_event(entry, "change", report)
    return entry


@solara.component
def Slider(
    label: str,
    value: float | None,
    stops: Sequence[float],
    on_value: Setter,
    changed: bool,
    fitted: bool = False,
) -> Any:
    """It shows the value while it is dragged, and reports it when it is let go."""
    stops = sorted({*stops, stops[0] if value is None else value})
    dragged, set_dragged = solara.use_state(None)

    def let_go(_widget: object, _event: object, stop: int) -> None:
        set_dragged(None)
        if stops[stop] != value:
            on_value(stops[stop])

    shown = value if dragged is None else stops[min(dragged, len(stops) - 1)]
    slider = v.Slider(
        v_model=0 if shown is None else stops.index(shown),
        on_v_model=set_dragged,
        max=len(stops) - 1,
        dense=True,
        hide_details=True,
        attributes={"aria-label": label},
    )
    v.use_event(slider, "change", let_go)
    undo = changed and Button("↺", lambda: on_value(None), "undo", f"Restore {label}")
    figure = box("figure", "fitted" if shown is None else f"{shown:,.10g}", tag="output")
    origin = fitted and dragged is None and box("origin", "fitted")
    return box("", box("heading", box("name", label), undo, origin, figure), slider)


@solara.component
def Setting(
    name: str, value: Any, changed: bool, on_value: Setter, default: Any = None, fitted: bool = False
) -> Any:
    """`on_value(None)` restores the default, which is offered if the setting was `changed`."""
    about = Scenario.model_fields[name]
    title = _TITLES.get(name, name.replace("_", " ").capitalize())
    if about.annotation is bool:
        parts = [Switch(title, value, lambda on: on_value(None if on == default else on))]
    elif name in OPTIONAL and default is None:
        parts = [Switch(title, value is not None, lambda on: on_value(OPTIONAL[name] if on else None))]
        if value is not None:
            parts.append(Slider(name.replace("_", " "), value, _STOPS[name], on_value, False))
    elif name in _STOPS:
        parts = [Slider(title, value, _STOPS[name], on_value, changed, fitted)]
    elif get_origin(about.annotation) is Literal:
        parts = [Choice(title, value, {option: option for option in get_args(about.annotation)}, on_value)]
    else:
        text = f"{value:g}" if isinstance(value, float) else "" if value is None else str(value)
        parts = [Entry(title, text, on_value)]
    return box(f"setting setting-{name}", *parts, box("help", _HELP.get(name, about.description)))
