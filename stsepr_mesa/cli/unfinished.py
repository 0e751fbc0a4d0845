"""Where a command writes, and the folder OUT.unfinished, which keeps a run's checkpoint meanwhile."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.output import output_folder, writing
from stsepr_mesa.data.output.guard import check_folder
from stsepr_mesa.data.output.workspace import UNFINISHED, BusyError, Workspace, clear_abandoned, real_path

_RESULTS = Path("results")


class Place(NamedTuple):
    """An output folder that this command has the sole right to write."""

    out: Path
    workspace: Workspace

    @contextmanager
    def output(self, overwrite: bool, inputs: Iterable[Path]) -> Iterator[Path]:
        """The draft of the folder. The place is given up when the block ends."""
        with (
            self.workspace,
            output_folder(self.out, overwrite=overwrite, inputs=inputs, workspace=self.workspace) as draft,
        ):
            yield draft


def claim(out: Path | None, name: str) -> Place:
    """`out`, or else the first that is free of results/NAME, results/NAME-2 and so on."""
    if out:
        return Place(out, Workspace.claim(out))
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    while True:
        with writing(out := _RESULTS / next(names)), suppress(BusyError):
            if not out.exists() and not checkpoint_of(out).exists():
                return Place(out, Workspace.claim(out))


def checkpoint_of(out: Path) -> Path:
    """Where the run that is to write `out` saves itself."""
    target = real_path(out)
    return target.parent / (target.name + UNFINISHED) / "checkpoint"


@contextmanager
def run_output(place: Place, resume: bool, overwrite: bool, inputs: list[Path]) -> Iterator[Path]:
    """`Place.output` for a run, whose checkpoint goes once the result is in place."""
    from stsepr_mesa.runs.checkpoint import is_checkpoint

    out, checkpoint = place.out, checkpoint_of(place.out)
    with place.workspace, writing(out):
        if checkpoint.exists() and not is_checkpoint(checkpoint):
            raise InputError(f"{checkpoint} is damaged or not a checkpoint. Move it away, and start again.")
        if checkpoint.exists() and not (resume or overwrite):
            check_folder(real_path(out), overwrite=True, inputs=inputs)
            flags = "--resume --overwrite" if any(real_path(out).glob("*")) else "--resume"
            raise InputError(
                f"A run that was to write {out} has not finished. Continue it with {flags}, "
                "or start again with --overwrite."
            )
        with output_folder(out, overwrite=overwrite, inputs=inputs, workspace=place.workspace) as draft:
            yield draft
        _remove(checkpoint)


def _remove(checkpoint: Path) -> None:
    """With its folder, unless that holds something else. The first release kept its lock and draft there."""
    from stsepr_mesa.runs.side_file import side_files

    if checkpoint.exists():
        for name in (checkpoint.name, "checkpoint.partial", "lock", "draft"):
            checkpoint.with_name(name).unlink(missing_ok=True)
    for path in side_files(checkpoint):
        path.unlink()
    clear_abandoned(checkpoint.parent)
    with suppress(OSError):
        checkpoint.parent.rmdir()


def stopped_run(name: str) -> Path | None:
    """The folder in results/ that an unfinished run of this name was to write."""
    with writing(_RESULTS):
        outs = sorted(path.parent.with_suffix("") for path in _RESULTS.glob(f"*{UNFINISHED}/checkpoint"))
    outs = [out for out in outs if out.name == name or out.name.removeprefix(f"{name}-").isdigit()]
    if len(outs) > 1:
        raise InputError(f"Several runs can resume: {', '.join(map(str, outs))}. Name one with --out.")
    return outs[0] if outs else None
