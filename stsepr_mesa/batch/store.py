"""A batch's folder. Each run is kept under a digest of all that decides it, so results cannot mix."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from stsepr_mesa.batch.job import Product
from stsepr_mesa.data.output import digest, output_file, writing
from stsepr_mesa.messages import InputError

FORMAT = "stsepr-batch"
VERSION = 1
_MANIFEST, _LOCK, _RESULT = "batch.json", ".lock", "result.json"
_TRAJECTORIES, _FRIENDSHIPS = "trajectories.parquet", "friendships.parquet"


class Recipe(NamedTuple):
    """All that decides a run's result."""

    settings: dict[str, Any]  # resolved, with the seed and without paths
    inputs: dict[str, str]  # each source's SHA-256
    code: str

    @property
    def key(self) -> str:
        text = json.dumps(self, sort_keys=True)
        return "run-" + hashlib.sha256(text.encode()).hexdigest()[:16]


class Store:
    def __init__(self, folder: Path, outputs: Collection[str]) -> None:
        """`outputs` names the files that are made anew from the runs each time."""
        self.folder, self.outputs = folder, outputs

    @contextmanager
    def claim(self, recipes: Mapping[str, Recipe], overwrite: bool) -> Iterator[None]:
        """Hold the folder for these runs. Nothing is deleted until every check has passed."""
        with writing(self.folder):
            written = self._written()
            (self.folder / "runs").mkdir(parents=True, exist_ok=True)
            try:
                lock = filelock.FileLock(self.folder / _LOCK).acquire(blocking=False)
            except filelock.Timeout:
                raise InputError(f"Another batch is writing to {self.folder} now.") from None
        with lock:
            with writing(self.folder):
                self._clear(written, recipes, overwrite)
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

    def _clear(self, written: Mapping[str, str], recipes: Mapping[str, Recipe], overwrite: bool) -> None:
        for name, sha256 in written.items():
            if (self.folder / name).exists() and digest(self.folder / name) != sha256:
                raise InputError(
                    f"{self.folder / name} has changed since stsepr wrote it. Even --overwrite does not "
                    "delete it: choose another folder, or move it away."
                )
        results = sorted(self.folder.glob(f"runs/run-*/{_RESULT}"))
        stale = [path.parent for path in results if path.parent.name not in recipes]
        if stale and not overwrite:
            raise InputError(
                f"{self.folder} holds {len(stale):,} finished run{'s' * (len(stale) > 1)} of another batch: "
                f"{_difference(_read(stale[0] / _RESULT), recipes.values())}. Choose another folder, or "
                "delete what no longer belongs with --overwrite."
            )
        for run in stale:
            for name in (_RESULT, _TRAJECTORIES, _FRIENDSHIPS):
                (run / name).unlink(missing_ok=True)
            with suppress(OSError):  # it holds something of the user's
                run.rmdir()
        for name in self.outputs:
            (self.folder / name).unlink(missing_ok=True)
        self.seal()

    def seal(self) -> None:
        """Record the outputs as they are, so that a user's later edits are not overwritten."""
        outputs = {name: digest(self.folder / name) for name in self.outputs if (self.folder / name).exists()}
        _write_json(self.folder / _MANIFEST, {"format": FORMAT, "version": VERSION, "outputs": outputs})

    def run_folder(self, key: str) -> Path:
        return self.folder / "runs" / key

    def result(self, key: str) -> dict[str, Any]:
        """Empty unless the run finished."""
        return _read(self.run_folder(key) / _RESULT)

    def has(self, key: str, trajectories: bool) -> bool:
        return bool(self.result(key)) and (
            not trajectories or (self.run_folder(key) / _TRAJECTORIES).exists()
        )

    def save(self, recipe: Recipe, product: Product) -> None:
        """The result goes last, since it marks the run as finished."""
        folder = self.run_folder(recipe.key)
        for name, content in ((_FRIENDSHIPS, product.friendships), (_TRAJECTORIES, product.trajectories)):
            if content is not None:
                with output_file(folder / name, overwrite=True) as path:
                    path.write_bytes(content)
        _write_json(folder / _RESULT, {"version": VERSION, **recipe._asdict(), **product.result})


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
    with output_file(target, overwrite=True) as path:
        path.write_text(json.dumps(content, allow_nan=False) + "\n", encoding="utf-8")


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
