"""Files on their way into the app: chosen, previewed and corrected while the run goes on as it was."""

import shutil
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from stsepr_mesa.app.wording import FILES, title_of
from stsepr_mesa.app.workspace import (
    HEADLESS,
    MAX_UPLOAD_BYTES,
    Settings,
    Workspace,
    has_map,
    without_folders,
)
from stsepr_mesa.core.messages import InputError, collect_notes, without_notes
from stsepr_mesa.data.output import writing
from stsepr_mesa.data.records import COLUMNS
from stsepr_mesa.data.tables import read_blocks
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources.account import collect_accounts
from stsepr_mesa.sources.census import describe_zones, read_census

# What a starting scenario may say that holds for any place, and so for uploads too.
_PORTABLE = ("tiling", "tile_size", "tile_count", "h3_resolution", "cell_radius", "min_people")
PAIRS = ("purposes", "modes", "station_columns", "zone_columns")  # typed as `a=b, c=d`
_ROWS, _COLUMNS, _CHARACTERS = 3, 200, 40


class Preview(NamedTuple):
    """What was understood of the files, or else the `problem` with them."""

    kind: str | None
    lines: dict[str, str]
    notes: list[str]
    problem: str


class Draft:
    """It begins as the data in use. Nothing reaches the workspace's runs until `apply`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.files: dict[str, Path] = dict(workspace.choices.uploads)
        self.settings: Settings = dict(workspace.choices.reading) if has_map(self.files) else self._fresh()
        self.settings |= workspace.choices.reading
        self.remark, self._earlier = "", self.files  # the files from before the records were last removed

    def add(self, key: str, name: str, content: bytes | None) -> None:
        """Take one of the `FILES`. No content stands for a file over the limit."""
        name = PureWindowsPath(name).name  # which splits at both kinds of slash
        if content is None:
            raise InputError(f"{name} is over the app's limit of {MAX_UPLOAD_BYTES / 1e6:g} MB. {HEADLESS}")
        others = {other: path for other, path in self.files.items() if other != key}
        is_map = key == "records" or (key == "zones" and "records" not in self.files)
        earlier = self.files if key in self.files else self._earlier
        path = self.workspace.new_folder() / name
        try:
            with writing(name):
                path.write_bytes(content)
            elsewhere = is_map and bool(earlier) and not self._corrects(path, earlier.get(key))
            if elsewhere:  # what went with other data does not go with these
                others = {other: file for other, file in others.items() if file != earlier.get(other)}
            if twin := next((other for other, file in others.items() if file.name == name), None):
                raise InputError(f"“{FILES[twin]}” and “{FILES[key]}” are both called {name}. Rename one.")
        except InputError:
            shutil.rmtree(path.parent)
            raise
        self.remark = self._start_afresh({*others, key}) if elsewhere else ""
        self._keep(others | {key: path})
        if key == "records" and "columns" in self.settings:
            known = self.sample()[:1] or [[]]
            named = {role: each for role, each in self.settings["columns"].items() if each in known[0]}
            self.set("columns", named or None)

    def remove(self, key: str) -> None:
        """Do without one of the files. The records take the names of their columns with them."""
        files, self.remark = {other: path for other, path in self.files.items() if other != key}, ""
        if key == "records":
            self._earlier = self.files
            self.set("columns", None)
            if "zones" in files and "persons" not in files:  # they are now a census, and a place of their own
                files = {other: path for other, path in files.items() if other in ("zones", "commutes")}
                self.remark = self._start_afresh({*files, key})
        self._keep(files)

    def set(self, key: str, value: Any) -> None:
        """Say how to read the files, or with None leave it to them. `preview` tells if it is wrong."""
        if key in PAIRS and isinstance(value, str):
            pairs = [
                [part.strip() for part in pair.split("=", 1)] for pair in value.split(",") if pair.strip()
            ]
            if any(len(pair) < 2 for pair in pairs):
                raise InputError(f"“{title_of(key)}” {value!r}: write it as pairs, such as a=b, c=d.")
            value = dict(pairs)
        self.settings = {k: kept for k, kept in (self.settings | {key: value}).items() if kept is not None}

    def name_column(self, role: str, column: str | None) -> None:
        """Say which column of the records has a role, or with None let it be found by its name."""
        named = self.settings.get("columns", {}) | {role: column}
        self.set("columns", {role: each for role, each in named.items() if each is not None} or None)

    def sample(self) -> list[list[str]]:
        """The header and first rows of the records as they are written, if they can be read as a table."""
        return self._first_rows(self.files["records"]) if "records" in self.files else []

    def preview(self) -> Preview:
        """Read the files, without fitting anything."""
        if not self.files:
            return Preview(None, {}, [], "")
        kind, lines, problem = self.settings.get("kind"), {}, ""
        with collect_notes() as notes, collect_accounts() as accounts:
            try:
                scenario = Scenario(**self.workspace.settings_for(self.files, self.settings))
                tables = read_tables(scenario)
                if "records" in self.files:
                    kind, lines = tables.kind, accounts[-1]
                if "zones" in self.files and kind != "survey":
                    lines["Census"] = describe_zones(read_census(scenario, "records" not in self.files))
                if "stations" in self.files and tables.stations is not None:
                    lines["Stations"] = f"{len(tables.stations):,}"
                if tables.friends is not None:
                    lines["Friendships"] = f"{len(tables.friends):,}"
            except InputError as error:
                problem = str(error)
        said = [self.remark, self._left_behind(), *notes]
        plain = [without_folders(text, self.files) for text in (problem, *filter(None, said))]
        return Preview(kind, lines, plain[1:], plain[0])

    def apply(self) -> None:
        """Fit the files and start again on them. If that is refused, the draft and the runs stay."""
        self.workspace.use_data(self.files, self.settings)

    def discard(self) -> None:
        """Delete the files that never came into use."""
        self._keep({})

    def _first_rows(self, path: Path) -> list[list[str]]:
        with suppress(InputError):  # which the preview shows
            encoding = Scenario(records=path, encoding=self.settings.get("encoding")).encoding
            with closing(read_blocks(path, COLUMNS, encoding=encoding)) as blocks:  # type: ignore[type-var]
                if table := without_notes(lambda: next(blocks, None)):
                    frame = table.frame.iloc[:_ROWS, :_COLUMNS]
                    rows = [[str(cell)[:_CHARACTERS] for cell in row] for row in frame.to_numpy()]
                    return [list(map(str, frame.columns)), *rows]
        return []

    def _corrects(self, new: Path, old: Path | None) -> bool:
        """Two cities' files may have one name, so the first rows must be much the same too."""
        if old is None or old.name != new.name or not old.exists():
            return False
        before, after = ({cell for row in self._first_rows(path)[1:] for cell in row} for path in (old, new))
        return 2 * len(before & after) >= len(before)

    def _keep(self, files: dict[str, Path]) -> None:
        for path in {*self.files.values()} - {*files.values(), *self.workspace.choices.uploads.values()}:
            shutil.rmtree(path.parent, ignore_errors=True)  # the workspace deletes those that it gives up
        self.files = files

    def _fresh(self) -> Settings:
        city = self.workspace.city_settings
        return {key: city[key] for key in _PORTABLE if key in city}

    def _start_afresh(self, kept: Collection[str]) -> str:
        """Forget the settings of the earlier data, and say what goes."""
        fresh = self._fresh()
        gone = [path.name for key, path in self.files.items() if key not in kept]
        gone += [f"“{title_of(key)}”" for key, value in self.settings.items() if fresh.get(key) != value]
        self.settings = fresh
        return f"Cleared, as they went with the earlier data: {', '.join(gone)}." if gone else ""

    def _left_behind(self) -> str:
        own = self.workspace.city_settings.keys() - {
            "profile",
            "records",
            "people",
            *self.files,
            *self.settings,
        }
        if not has_map(self.files) or not own:
            return ""
        names = ", ".join(title_of(key).lower() for key in sorted(own))
        return f"These settings of {self.workspace.choices.city} do not apply to your files: {names}."
