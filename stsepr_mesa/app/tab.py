"""One browser tab: what each control does to its workspace and its widgets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from stsepr_mesa.app.data_dialog import DataDialog
from stsepr_mesa.app.exports import Export
from stsepr_mesa.app.live_map import LiveMap
from stsepr_mesa.app.transfer import Download
from stsepr_mesa.app.wording import explain
from stsepr_mesa.app.workspace import OWN_RECORDS, Settings, Workspace
from stsepr_mesa.interventions.base import Box
from stsepr_mesa.model import MobilityModel


class Tab:
    """An action that is refused, or that fails, becomes `error`, and the run stays as it was."""

    def __init__(self, workspace: Workspace, basemap: str, redraw: Callable[[], None]) -> None:
        self.workspace, self._redraw = workspace, redraw
        self.map = LiveMap(basemap=basemap, on_reset=self.reset, on_area=self.close_area)
        self.saver = Download()
        self.data = DataDialog(workspace, lambda: self._showing("Reading and fitting"))
        self.side = int(bool(workspace.choices.interventions))  # the run that the sidebar edits
        self.error = ""

    @property
    def model(self) -> MobilityModel:
        """The run that the sidebar edits and downloads."""
        return self.workspace.models[self.side]

    def reset(self) -> None:
        """Start the same runs again."""
        with self._working():
            self.workspace.reset()

    def change(self, key: str, value: Any) -> None:
        """Set one setting of the edited run, or with None restore its default."""
        with self._working():
            self.workspace.change(self.side, key, value)

    def choose_city(self, city: str) -> None:
        """Move to a city, and edit its what-if if it has one."""
        if city != OWN_RECORDS:
            with self._working():
                self.workspace.choose_city(city)
                self.data.discard()
                if self.workspace.choices.interventions:
                    self.side = 1

    def compare(self, side_by_side: bool) -> None:
        """Add a run B and edit it, or go back to run A alone."""
        with self._working():
            self.workspace.compare(side_by_side)
            self.side = int(side_by_side)

    def close_area(self, area: Box) -> None:
        """Close a box that was drawn on the map."""
        self.intervene("closures", {"area": area})

    def intervene(self, key: str, settings: Settings) -> None:
        """Add an intervention, and edit the what-if."""
        with self._working():
            self.workspace.intervene(self.side, key, settings)
            self.side = 1

    def amend(self, key: str, number: int, changes: dict[str, Any] | None) -> None:
        """Change one intervention, or with None remove it."""
        with self._working():
            self.workspace.amend(key, number, changes)

    def edit(self, side: int) -> None:
        """Point the sidebar at run A (0) or B (1), without starting either again."""
        self.side = side
        self._redraw()

    def download(self, export: Export) -> None:
        """Make a file of the edited run, and have the browser save it."""
        name = export.name_for(self.model)
        with self._working(f"Writing {name}"):
            self.saver.save(name, export.make(self.workspace, self.model))

    def dismiss(self) -> None:
        """Hide the error."""
        self.error = ""
        self._redraw()

    def close(self) -> None:
        """Delete the uploads and free the widgets, once the tab has gone."""
        self.workspace.close()
        for widget in (self.map, self.saver, self.data):
            widget.close()

    @contextmanager
    def _working(self, activity: str = "Placing people") -> Iterator[None]:
        """As `_showing`, with any error over the map."""
        try:
            with self._showing(activity):
                yield
        except Exception as error:
            self.error = explain(error)
            self._redraw()

    @contextmanager
    def _showing(self, activity: str) -> Iterator[None]:
        """Say what is going on, then show the new models."""
        self.map.busy, self.error = activity, ""
        try:
            yield
            self.side = min(self.side, len(self.workspace.models) - 1)
            if tuple(self.workspace.models) != self.map.models:
                self.map.show(*self.workspace.models, labels=self.workspace.labels)
        finally:
            self.map.busy, self.map.unsaved = "", self.workspace.edited
            self._redraw()
