"""One browser tab: what each control does to its workspace and its widgets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from stsepr_mesa.app.exports import Export
from stsepr_mesa.app.live_map import LiveMap
from stsepr_mesa.app.transfer import Download, Upload
from stsepr_mesa.app.workspace import MAX_UPLOAD_BYTES, OWN_RECORDS, Workspace
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.interventions.base import Box
from stsepr_mesa.model import MobilityModel


class Tab:
    """An action that the workspace refuses becomes `error`, and the run stays as it was."""

    def __init__(self, workspace: Workspace, basemap: str, redraw: Callable[[], None]) -> None:
        self.workspace, self._redraw = workspace, redraw
        self.map = LiveMap(basemap=basemap, on_reset=self.reset, on_area=self.close_area)
        self.saver = Download()
        self.uploads = {
            key: Upload(label, MAX_UPLOAD_BYTES, partial(self.upload, key))
            for key, label in (("records", "Records"), ("friends", "Friendships"))
        }
        self.side = int(bool(workspace.choices.interventions))  # the run that the sidebar edits
        self.error, self.refusals = "", 0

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

    def name_columns(self, text: str | None) -> None:
        """Name the uploaded records' columns, from text such as `uid=who, datetime=when`."""
        with self._working():
            pairs = [
                [part.strip() for part in pair.split("=", 1)] for pair in (text or "").split(",") if pair
            ]
            if any(len(pair) < 2 for pair in pairs):
                raise InputError(f"Column names {text!r}: write them as uid=who, datetime=when.")
            self.workspace.change(self.side, "columns", dict(pairs) or None)

    def choose_city(self, city: str) -> None:
        """Move to a city, and edit its what-if if it has one."""
        if city != OWN_RECORDS:
            with self._working():
                self.workspace.choose_city(city)
                if self.workspace.choices.interventions:
                    self.side = 1

    def compare(self, side_by_side: bool) -> None:
        """Add a run B and edit it, or go back to run A alone."""
        with self._working():
            self.workspace.compare(side_by_side)
            self.side = int(side_by_side)

    def close_area(self, area: Box) -> None:
        """Close a box that was drawn on the map, and edit the what-if."""
        with self._working():
            self.workspace.close_area(self.side, area)
            self.side = 1

    def amend(self, key: str, number: int, changes: dict[str, Any] | None) -> None:
        """Change one intervention, or with None remove it."""
        with self._working():
            self.workspace.amend(key, number, changes)

    def edit(self, side: int) -> None:
        """Point the sidebar at run A (0) or B (1), without starting either again."""
        self.side = side
        self._redraw()

    def upload(self, key: str, name: str, content: bytes | None) -> None:
        """Take a file from the browser as the `records` or `friends`."""
        with self._working(f"Reading and fitting {name}"):
            self.workspace.upload(key, name, content)

    def remove(self, key: str) -> None:
        """Do without the uploaded `records` or `friends`."""
        with self._working():
            self.workspace.remove(key)

    def download(self, export: Export) -> None:
        """Make a file of the edited run, and have the browser save it."""
        with self._working(f"Writing {export.name}"):
            self.saver.save(export.name, export.make(self.workspace, self.model))

    def dismiss(self) -> None:
        """Hide the error."""
        self.error = ""
        self._redraw()

    def close(self) -> None:
        """Delete the uploads and free the widgets, once the tab has gone."""
        self.workspace.close()
        for widget in (self.map, self.saver, *self.uploads.values()):
            widget.close()

    @contextmanager
    def _working(self, activity: str = "Placing people") -> Iterator[None]:
        """Say what is going on, then show the new models or the error."""
        self.map.busy, self.error = activity, ""
        try:
            yield
            self.side = min(self.side, len(self.workspace.models) - 1)
            if tuple(self.workspace.models) != self.map.models:
                self.map.show(*self.workspace.models, labels=self.workspace.labels)
        except InputError as error:
            self.error, self.refusals = str(error), self.refusals + 1
        finally:
            self.map.busy = ""
            self._redraw()
