"""The folder OUT.unfinished, where a run keeps its lock and its checkpoint until OUT is written."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stsepr_mesa.checkpoint import draft_of
from stsepr_mesa.data.files import expanded
from stsepr_mesa.data.output import output_folder, writing
from stsepr_mesa.messages import InputError

_RESULTS, _SUFFIX = Path("results"), ".unfinished"


class Unfinished:
    def __init__(self, out: Path) -> None:
        self.out, target = out, expanded(out).resolve()
        self.folder = target.parent / (target.name + _SUFFIX)
        self.checkpoint = self.folder / "checkpoint"
        self._draft_name = self.folder / "draft"
        self._lock = FileLock(self.folder / "lock", timeout=0)

    def claim(self) -> bool:
        """False if another run is at work here. The system frees the lock of a killed one."""
        with writing(self.out):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire()
            except Timeout:
                return False
        return True

    @contextmanager
    def output(self, overwrite: bool) -> Iterator[Path]:
        """`output_folder`, once claimed. It clears away what a killed run left, and then its own."""
        try:
            self._clear_drafts()
            with output_folder(self.out, overwrite=overwrite) as draft:
                self._draft_name.write_text(draft.name, encoding="utf-8")
                yield draft
            self.checkpoint.unlink(missing_ok=True)
        finally:
            self._draft_name.unlink(missing_ok=True)
            self._lock.release()
            with suppress(OSError):
                Path(self._lock.lock_file).unlink(missing_ok=True)
                self.folder.rmdir()  # unless it holds a checkpoint

    def _clear_drafts(self) -> None:
        draft_of(self.checkpoint).unlink(missing_ok=True)
        if self._draft_name.exists():
            name = self._draft_name.read_text(encoding="utf-8")
            for draft in self.folder.parent.glob(".*.partial"):
                if draft.name == name:
                    shutil.rmtree(draft, ignore_errors=True)


def claim(out: Path | None, name: str, resume: bool, overwrite: bool) -> Unfinished:
    """The place for a run: `out`, or else results/NAME, results/NAME-2 and so on."""
    out = out or (_stopped(name) if resume else None)
    if out is None:
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        places = (Unfinished(_RESULTS / name) for name in names)
        return next(p for p in places if not p.out.exists() and not p.checkpoint.exists() and p.claim())
    place = Unfinished(out)
    if place.checkpoint.exists() and not (resume or overwrite):
        raise InputError(
            f"A run that was to write {out} has not finished. Continue it with --resume, "
            "or start again with --overwrite."
        )
    if not place.claim():
        raise InputError(f"Another run is writing {out}. Wait for it, or choose another folder.")
    return place


def _stopped(name: str) -> Path | None:
    outs = sorted(path.parent.with_suffix("") for path in _RESULTS.glob(f"*{_SUFFIX}/checkpoint"))
    outs = [out for out in outs if out.name == name or out.name.removeprefix(f"{name}-").isdigit()]
    if len(outs) > 1:
        raise InputError(f"Several runs can resume: {', '.join(map(str, outs))}. Name one with --out.")
    return outs[0] if outs else None
