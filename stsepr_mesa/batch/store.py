"""A batch's folder. Each run is kept under a digest of all that decides it, so results cannot mix."""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from stsepr_mesa.batch.job import TABLES, Product
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.output import digest, output_file, output_folder, ownership, writing
from stsepr_mesa.data.output.guard import check_folder
from stsepr_mesa.data.output.workspace import BusyError, Workspace

FORMAT = "stsepr-batch"
VERSION = 1
_MANIFEST, _RESULT = "batch.json", "result.json"


class Recipe(NamedTuple):
    """All that decides a run's result."""

    settings: dict[str, Any]  # resolved, with the seed and without paths
    inputs: dict[str, str]  # each source's SHA-256
    code: str

    @property
    def key(self) -> str:
        """The name of the run's folder. Any change to the recipe gives another."""
        text = json.dumps(self, sort_keys=True)
        return "run-" + hashlib.sha256(text.encode()).hexdigest()[:16]


class Store:
    """The runs, and the tables and report that are made anew from them each time."""

    def __init__(self, folder: Path, outputs: Collection[str]) -> None:
        """`outputs` names the tables and report that this batch will write."""
        self.folder, self.outputs = folder, outputs

    @contextmanager
    def claim(
        self, recipes: Mapping[str, Recipe], trajectories: bool, overwrite: bool, inputs: Iterable[Path]
    ) -> Iterator[None]:
        """Hold the folder for these runs. Nothing is deleted until every check has passed."""
        with writing(self.folder):
            self._written()
        try:
            self._workspace = Workspace.claim(self.folder / _MANIFEST)
        except BusyError:
            raise BusyError(f"Another batch is writing to {self.folder} now.") from None
        with self._workspace:
            with writing(self.folder):
                self._clear(recipes, trajectories, overwrite, inputs)
            yield

    def _written(self) -> dict[str, str]:
        """The digests of the outputs, if a batch got as far as writing them."""
        if not self.folder.exists() or all(_is_empty(entry) for entry in self.folder.iterdir()):
            return {}
        manifest = _read(self.folder / _MANIFEST)
        if manifest.get("format") != FORMAT:
            raise InputError(f"{self.folder} holds files that are not a batch's. Choose another folder.")
        if manifest.get("version") != VERSION:
            raise InputError(
                f"{self.folder} is a version {manifest.get('version')} batch, and this release reads version "
                f"{VERSION}. Choose another folder."
            )
        return manifest["outputs"]

    def _clear(
        self, recipes: Mapping[str, Recipe], trajectories: bool, overwrite: bool, inputs: Iterable[Path]
    ) -> None:
        written = self._written()
        outputs = [entry for entry in self.folder.iterdir() if entry.name in (*written, *self.outputs)]
        results = sorted(self.folder.glob(f"runs/run-*/{_RESULT}"))
        stale = [path.parent for path in results if path.parent.name not in recipes]
        redone = [self.run_folder(key) for key in recipes if not self.has(key, trajectories)]
        ownership.check_inputs([*outputs, *stale, *redone], inputs)
        ownership.check_recorded(self.folder, outputs, written)
        for run in (*stale, *redone):
            if _lacks_a_record(run):
                names = (_RESULT, *TABLES)
                ownership.write_manifest(run, [entry for entry in run.iterdir() if entry.name in names])
            check_folder(run, overwrite=True)
        if stale and not overwrite:
            raise InputError(
                f"{self.folder} holds {len(stale):,} finished run{'s' * (len(stale) > 1)} of another batch: "
                f"{_difference(_read(stale[0] / _RESULT), recipes.values())}. Choose another folder, or "
                "delete what no longer belongs with --overwrite."
            )
        for run in stale:
            shutil.rmtree(run)
        for path in outputs:
            path.unlink()
        self._record({})
        (self.folder / "runs").mkdir(exist_ok=True)

    @contextmanager
    def output(self, name: str) -> Iterator[Path]:
        """The draft of a table or the report. It is recorded first, so that a kill leaves none unknown."""
        with output_file(self.folder / name, overwrite=False, is_ours=lambda _: False) as draft:
            yield draft
            self._record(self._written() | {name: digest(draft)})

    def _record(self, outputs: Mapping[str, str]) -> None:
        with output_file(
            self.folder / _MANIFEST,
            overwrite=True,
            workspace=self._workspace,
            is_ours=lambda path: _read(path).get("format") == FORMAT,
        ) as draft:
            _write_json(draft, {"format": FORMAT, "version": VERSION, "outputs": outputs})

    def run_folder(self, key: str) -> Path:
        """Where the run with this recipe's key is, or will be."""
        return self.folder / "runs" / key

    def result(self, key: str) -> dict[str, Any]:
        """Empty unless the run finished."""
        return _read(self.run_folder(key) / _RESULT)

    def has(self, key: str, trajectories: bool) -> bool:
        """Whether the run finished, with its tables if they are wanted."""
        run = self.run_folder(key)
        return bool(self.result(key)) and (
            not trajectories
            or all((run / name).exists() and name in ownership.read_manifest(run) for name in TABLES)
        )

    def save(self, recipe: Recipe, product: Product) -> None:
        """A run's folder appears only once it is whole."""
        with output_folder(self.run_folder(recipe.key), overwrite=True, workspace=self._workspace) as draft:
            for name, content in product.tables.items():
                (draft / name).write_bytes(content)
            _write_json(draft / _RESULT, {"version": VERSION, **recipe._asdict(), **product.result})


def _lacks_a_record(run: Path) -> bool:
    """A run of the first release, which kept no manifest, or one that a loss of power cut short."""
    if not (run / _RESULT).is_file():
        return False
    if _read(run / _RESULT):
        return not (run / ownership.MANIFEST).exists()
    return (run / _RESULT).read_bytes()[:1] in (b"", b"\0", b"{")


def _is_empty(entry: Path) -> bool:
    """Hidden files, and what a batch leaves if it is stopped before its first word."""
    return entry.name.startswith(".") or (
        entry.name == "runs" and entry.is_dir() and not any(entry.iterdir())
    )


def _read(path: Path) -> dict[str, Any]:
    """Empty if the file is absent, or was cut short by a loss of power."""
    with suppress(FileNotFoundError, ValueError):
        if isinstance(stored := json.loads(path.read_bytes()), dict):
            return stored
    return {}


def _write_json(target: Path, content: dict[str, Any]) -> None:
    target.write_text(json.dumps(content, allow_nan=False) + "\n", encoding="utf-8")


def _difference(stored: Mapping[str, Any], recipes: Collection[Recipe]) -> str:
    """How a stored run differs from the most alike of the planned ones."""
    settings, inputs = stored.get("settings", {}), stored.get("inputs", {})

    def changes(recipe: Recipe) -> list[str]:
        if stored.get("code") != recipe.code:
            return ["the code of stsepr-mesa has changed"]
        sources = sorted(inputs.keys() | recipe.inputs.keys())
        return [
            *(f"the input {key} has changed" for key in sources if inputs.get(key) != recipe.inputs.get(key)),
            *(
                f"{key} was {settings.get(key)} and is now {value}"
                for key, value in recipe.settings.items()
                if settings.get(key) != value
            ),
        ]

    return "; ".join(min(map(changes, recipes), key=len)[:3])
