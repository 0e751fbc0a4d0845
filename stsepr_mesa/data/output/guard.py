"""A result is checked for, drafted, checked for again, and only then moved into place."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.output import ownership
from stsepr_mesa.data.output.workspace import Workspace, clear_abandoned, real_path, writing


@contextmanager
def output_folder(
    path: str | Path,
    *,
    overwrite: bool,
    inputs: Iterable[str | Path] = (),
    workspace: Workspace | None = None,
) -> Iterator[Path]:
    """A new folder to fill, which takes the place of `path` once the block has succeeded.

    `inputs` are the files, folders and patterns that the work reads. `workspace` is one that is held already.
    """
    with writing(path), nullcontext(workspace) if workspace else Workspace.claim(path) as held:
        target = real_path(path)
        check_folder(target, overwrite=overwrite, inputs=inputs)
        with held.draft() as draft:
            if target.exists():
                shutil.copymode(target, draft)  # a private folder stays private
            yield draft
            ownership.write_manifest(draft, draft.rglob("*"))
            with _keeping(draft, target):
                check_folder(target, overwrite=overwrite)
            _replace_folder(target, draft, held.earlier)


@contextmanager
def output_file(
    path: str | Path,
    *,
    overwrite: bool,
    inputs: Iterable[str | Path] = (),
    workspace: Workspace | None = None,
    is_ours: Callable[[Path], bool] | None = None,
) -> Iterator[Path]:
    """A path to write to, with the same name. The file moves to `path` once the block has succeeded.

    `is_ours` is for a kind of file that is known in another way than by a stamp, and which then gets none.
    """
    with writing(path), nullcontext(workspace) if workspace else Workspace.claim(path) as held:
        target = real_path(path)
        ownership.check_inputs([target], inputs)
        _check_file(target, overwrite, is_ours or ownership.is_stamped)
        with held.draft() as folder:
            yield (draft := folder / target.name)
            if is_ours is None:
                ownership.stamp(draft)
            with _keeping(draft, target):
                _check_file(target, overwrite, is_ours or ownership.is_stamped)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def check_folder(target: Path, *, overwrite: bool, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a folder that may not be replaced. `--overwrite` is advised last, when nothing else stands."""
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{target} is a file. Name a folder to write to.")
    clear_abandoned(target)
    if not any(target.iterdir()):
        return
    ownership.check_inputs([target], inputs)
    record = ownership.read_manifest(target)
    ownership.check_recorded(target, target.rglob("*"), record)
    if record and not overwrite:
        raise InputError(
            f"{target} holds an earlier result. Choose another folder, or replace it with --overwrite."
        )


def _check_file(target: Path, overwrite: bool, is_ours: Callable[[Path], bool]) -> None:
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"{target} is not a file. Name a file to write.")
    if not is_ours(target):
        raise ownership.not_ours(f"{target} is a file which")
    if not overwrite:
        raise InputError(f"{target} already exists. Choose another name, or replace it with --overwrite.")


@contextmanager
def _keeping(draft: Path, target: Path) -> Iterator[None]:
    """Long work leaves time to put something in its place. A refusal then must not cost the result."""
    try:
        yield
    except InputError as error:
        kept = draft.rename(target.with_stem(f"{target.stem}-{secrets.token_hex(3)}"))
        raise InputError(f"{error} The new result is in {kept}.") from None


def _replace_folder(target: Path, draft: Path, earlier: Path) -> None:
    """The earlier result is moved aside, and only deleted once the new one is in place."""
    if not target.exists():
        draft.rename(target)
        return
    moves = [(target, earlier), (draft, target)]
    if os.path.ismount(target) or target == Path.cwd():  # such a folder has to stay, so its contents move
        earlier.mkdir()
        moves = [(entry, earlier / entry.name) for entry in target.iterdir()]
        moves += [(entry, target / entry.name) for entry in draft.iterdir()]
    move = shutil.move if os.path.ismount(target) else os.rename
    with ExitStack() as undo:
        for origin, destination in moves:
            move(origin, destination)
            undo.callback(move, destination, origin)
        undo.pop_all()
