"""The dialog in which files are chosen, previewed, corrected and applied."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, get_args

import anywidget
import traitlets

from stsepr_mesa.app import assets
from stsepr_mesa.app.draft import PAIRS, Draft, Preview
from stsepr_mesa.app.transfer import Receiver
from stsepr_mesa.app.wording import FILES, KINDS, explain, in_page_words, title_of
from stsepr_mesa.app.workspace import MAX_UPLOAD_BYTES, Workspace, has_map
from stsepr_mesa.data.records import COLUMNS
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources import columns as at_stations
from stsepr_mesa.sources.diaries import columns as of_surveys

_HINTS = {
    "records": "visits, fixes, trips, or a survey's trips",
    "friends": "pairs of ids",
    "stations": "where stations, cameras or towers are",
    "persons": "a survey's people",
    "zones": "a census, or a survey's places",
    "commutes": "workers by zone of home and work",
}
_CHOICES: dict[str, dict[Any, str]] = {
    "kind": {None: "As the file shows", **KINDS},
    "day_first": {None: "As the file shows", True: "Day first (31/01)", False: "Month first (01/31)"},
    "tiling": {None: "squares", **{k: k for k in get_args(Scenario.model_fields["tiling"].annotation)[1:]}},
}
_EXAMPLES = {
    "timezone": "such as Asia/Tokyo",
    "recorded_in": "such as UTC",
    "encoding": "such as cp1250",
    "trust": "dates, people, places",
    "purposes": "1=home, 2=work",
    "modes": "1=walk, 2=car",
    "station_columns": "station=code, lat=y, lng=x",
    "zone_columns": "zone=code, population=total",
}
_UNITS = {"max_speed": "km/h"} | dict.fromkeys(("max_trip", "dwell", "pause"), "minutes")
_UNITS |= dict.fromkeys(("tile_size", "dwell_radius", "camera_radius", "cell_radius"), "metres")
_GLOSSES = {
    "uid": "person or card",
    "datetime": "when",
    "end_datetime": "arrival",
    "origin": "station",
    "destination": "station",
}
_MAIN = ("kind", "timezone", "day_first", "encoding", "tiling", "tile_size", "keep_ids")
_MORE = (
    *("recorded_in", "trust", "max_speed", "min_people", *PAIRS, "entry_value", "max_trip"),
    *("dwell", "dwell_radius", "pause", "camera_radius", "tile_count", "h3_resolution", "cell_radius"),
)
# The roles of columns that most files of a kind have, and all that they may have.
_AT_STATIONS = ("uid", "datetime", "station"), at_stations.ROLES
_ROLES = {
    "payment": (("uid", "datetime", "end_datetime", "origin", "destination"), at_stations.ROLES),
    "camera": _AT_STATIONS,
    "cellular": _AT_STATIONS,
    "survey": (("uid", "household", "departure", "arrival", "purpose", "mode"), of_surveys.ROLES),
}
_OF_POINTS = ("uid", "datetime", "lat", "lng"), COLUMNS


class DataDialog(anywidget.AnyWidget):
    """It works on a `Draft`, and touches the runs only within `applying`."""

    _esm = assets.script("data_dialog.js")

    state = traitlets.Dict().tag(sync=True)
    limit = traitlets.Int(MAX_UPLOAD_BYTES).tag(sync=True)

    def __init__(self, workspace: Workspace, applying: Callable[[], AbstractContextManager[None]]) -> None:
        super().__init__()
        self._workspace, self._applying = workspace, applying
        self._draft: Draft | None = None
        self._receiver, self._answered = Receiver(MAX_UPLOAD_BYTES), 0
        self.on_msg(self._receive)

    def discard(self) -> None:
        """Forget what was chosen and not applied."""
        if self._draft:
            self._draft.discard()
        self._draft, self.state = None, {"answered": self._answered}

    def _receive(self, _widget: object, request: dict[str, Any], buffers: list[memoryview]) -> None:
        file = None
        if request["ask"] == "piece":
            offset, file = self._receiver.take(request, buffers)
            self.send({"token": request["token"], "offset": offset})
            if file is None:
                return
        self._answered = max(self._answered, request["number"])
        draft = self._draft = self._draft or Draft(self._workspace)
        refusal = ""
        try:
            match request:
                case {"ask": "piece", "key": key} if file:
                    draft.add(key, *file)
                case {"ask": "remove", "key": key}:
                    draft.remove(key)
                case {"ask": "set", "key": key, "value": value}:
                    draft.set(key, value)
                case {"ask": "column", "key": role, "value": column}:
                    draft.name_column(role, column)
                case {"ask": "apply"}:
                    with self._applying():
                        draft.apply()
                    return self.discard()
                case {"ask": "cancel"}:
                    return self.discard()
        except Exception as error:
            refusal = explain(error)
        try:
            preview, sample = draft.preview(), draft.sample()
        except Exception as error:  # the files must stay on show, so that the culprit can be removed
            preview, sample = Preview(None, {}, [], explain(error)), []
        self.state = _state(draft, preview, sample, refusal) | {"answered": self._answered}


def _state(draft: Draft, preview: Preview, sample: list[list[str]], refusal: str) -> dict[str, Any]:
    usual, roles = _ROLES.get(preview.kind or "", _OF_POINTS)
    named = draft.settings.get("columns", {})
    headers = [(None, "find it by name"), *((name, name) for name in (sample or [[]])[0])]
    columns = [
        {
            "kind": "choice",
            "ask": "column",
            "key": role,
            "label": role,
            "aside": _GLOSSES.get(role),
            "value": named.get(role),
            "options": headers,
            "more": role not in (*usual, *named),
        }
        for role in dict.fromkeys([*usual, *roles, *named] if sample else ())
    ]
    keys = (*_MAIN, *_MORE) if has_map(draft.files) else ("encoding", "keep_ids") if draft.files else ()
    lines = ({"Read as": KINDS[preview.kind]} if preview.kind and not preview.problem else {}) | preview.lines
    return {
        "files": [
            {"key": key, "label": label, "hint": _HINTS[key], "name": draft.files.get(key, Path()).name}
            for key, label in FILES.items()
        ],
        "fields": [_field(key, draft.settings.get(key)) for key in keys],
        "columns": columns,
        "sample": sample,
        "lines": list(lines.items()),
        "notes": [in_page_words(text) for text in preview.notes],
        "problem": refusal or in_page_words(preview.problem),
        "ready": not preview.problem and bool(draft.files or draft.workspace.choices.uploads),
    }


def _field(key: str, value: Any) -> dict[str, Any]:
    about = Scenario.model_fields[key]
    field = {"ask": "set", "key": key, "label": title_of(key), "value": value, "more": key in _MORE}
    field |= {"help": in_page_words(about.description or ""), "aside": _UNITS.get(key)}
    if key in _CHOICES:
        return field | {"kind": "choice", "options": list(_CHOICES[key].items())}
    if about.annotation is bool:
        return field | {"kind": "switch"}
    if isinstance(value, dict):
        value = ", ".join(map("=".join, value.items()))
    text = f"{value:g}" if isinstance(value, float) else str(value or "")
    return field | {
        "kind": "entry",
        "value": text,
        "placeholder": _EXAMPLES.get(key, str(about.default or "")),
    }
