"""The widget that plays one model, or two side by side."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import anywidget
import traitlets

from stsepr_mesa.app import assets
from stsepr_mesa.app.answer import answer, is_what_if
from stsepr_mesa.app.frames import Frames
from stsepr_mesa.app.network import network_drawing
from stsepr_mesa.app.portrait import portrait
from stsepr_mesa.app.realism import measurement
from stsepr_mesa.app.scene import scene
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.interventions.base import Box
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.whatif.plan import period_edges

OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
_STEPPING_SECONDS = 0.08  # for one request, so that the next click is not kept waiting


class LiveMap(anywidget.AnyWidget):
    """A map with charts, whose Play button steps the models that it is given.

    The browser asks for more hours only once it has the last frame, so no work ever queues up.
    `basemap` is the address of the street tiles, which are fetched only if the viewer ticks their box.
    """

    _esm = assets.script("live_map.js")
    _css = assets.read("live_map.css")

    scenes: traitlets.List[dict[str, Any]] = traitlets.List().tag(sync=True)
    frame = traitlets.Dict().tag(sync=True)
    network = traitlets.Dict().tag(sync=True)
    realism = traitlets.Dict().tag(sync=True)
    answer = traitlets.Dict().tag(sync=True)
    busy = traitlets.Unicode().tag(sync=True)
    basemap = traitlets.Unicode().tag(sync=True)
    resettable = traitlets.Bool().tag(sync=True)
    drawable = traitlets.Bool().tag(sync=True)
    unsaved = traitlets.Bool().tag(sync=True)  # whether leaving the page would lose any settings

    def __init__(
        self,
        *models: MobilityModel,
        labels: Sequence[str] | None = None,
        basemap: str = OPENSTREETMAP,
        on_reset: Callable[[], None] | None = None,
        on_area: Callable[[Box], None] | None = None,
    ) -> None:
        super().__init__(basemap=basemap, resettable=on_reset is not None, drawable=on_area is not None)
        self.models: tuple[MobilityModel, ...] = ()
        self._frames: list[Frames] = []
        self._what_if = self._asked = False
        self._on_reset, self._on_area, self._run, self._serial = on_reset, on_area, 0, 0
        self._selected: str | None = None
        self._measurer = ThreadPoolExecutor(1)
        self.on_msg(self._reply)
        if models:
            self.show(*models, labels=labels)

    def show(self, *models: MobilityModel, labels: Sequence[str] | None = None) -> None:
        """Put other models on the map."""
        if len(models) not in (1, 2) or not all(model.engine == "mesa" for model in models):
            raise InputError("The live map shows one or two models, made with engine='mesa'.")
        labels = labels or [model.scenario.model for model in models]
        with self.hold_sync():
            self.scenes = [scene(model, label) for model, label in zip(models, labels, strict=True)]
            self.models, self._run = models, self._run + 1
            self._what_if, self._asked = is_what_if(models), False
            focus = int(period_edges(models[1])[1] // HOUR) if self._what_if else None
            self._frames = [Frames(model, focus) for model in models]
            self.refresh()

    def advance(self, hours: int = 1, seconds: float = float("inf")) -> None:
        """Step the models by so many hours, or as many as fit in `seconds`, and redraw."""
        deadline = time.perf_counter() + seconds
        for _ in range(hours):
            for model in self.models:
                if model.running:
                    model.step()
            if time.perf_counter() > deadline or not any(model.running for model in self.models):
                break
        self.refresh()

    def select(self, uid: str | None) -> None:
        """Follow the person with this id, or nobody."""
        self._selected = uid
        self.refresh()

    def refresh(self, problem: str = "") -> None:
        """Redraw, after the models were stepped by other code."""
        self._serial += 1
        sides = [each.latest() | {"person": self._portrait(each.model)} for each in self._frames]
        self.frame = {
            "run": self._run,
            "serial": self._serial,
            "selected": self._selected,
            "sides": sides,
            "problem": problem,
            "what_if": self._what_if,
        }
        if self._what_if and not self._asked and not any(model.running for model in self.models):
            self._asked = True
            self._measurer.submit(self._compare, self.models, self._run)

    def close(self) -> None:
        self._measurer.shutdown(wait=False, cancel_futures=True)
        self.models, self._frames = (), []
        super().close()

    def _portrait(self, model: MobilityModel) -> dict[str, Any] | None:
        if self._selected not in model.ids:
            return None
        return portrait(model.people[model.ids.get_loc(self._selected)])

    def _reply(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        if request.get("run", self._run) != self._run:
            return  # asked about models that have since been replaced
        match request:
            case {"ask": "advance", "hours": int(hours)}:
                try:
                    self.advance(hours, _STEPPING_SECONDS)
                except Exception as error:  # a notebook hides what a widget's callback raises
                    self.refresh(f"The model stopped. {type(error).__name__}: {error}")
                    raise
            case {"ask": "reset"} if self._on_reset:
                self._on_reset()
            case {"ask": "close", "area": [west, south, east, north]} if self._on_area:
                self._on_area((west, south, east, north))
            case {"ask": "select", "side": int(side), "index": int(index)}:
                self.select(self.models[side].ids[index])
            case {"ask": "select", "uid": uid}:
                self.select(uid)
            case {"ask": "network", "side": int(side), "key": key}:
                self.network = network_drawing(self.models[side], self._selected) | {"key": key}
            case {"ask": "realism", "key": key}:
                self._measurer.submit(self._measure, [measurement(model) for model in self.models], key)

    def _measure(self, measurements: list[Callable[[], Any]], key: str) -> None:
        try:
            self.realism = {"key": key, "sides": [measure() for measure in measurements]}
        except Exception as error:  # the pool would swallow it, and the panel would wait for ever
            self.realism = {"key": key, "sides": [], "problem": f"Measuring failed: {error}"}

    def _compare(self, models: tuple[MobilityModel, ...], run: int) -> None:
        try:
            self.answer = answer(*models) | {"run": run}
        except Exception as error:
            self.answer = {"run": run, "headline": f"Measuring failed: {error}", "period": "", "tables": []}
