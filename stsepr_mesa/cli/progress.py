"""One line on the terminal that says what is being done, and how far it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    ProgressColumn,
    SpinnerColumn,
    Task,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.progress import Progress as Bar

from stsepr_mesa.core.messages import Progress, Stage, compiling


class _Compiling(ProgressColumn):
    """Says why the bar stands still."""

    def render(self, task: Task) -> str:
        return "compiling, first time only" if compiling.is_set() else ""


@contextmanager
def stages() -> Iterator[Stage]:
    """Yields a function that starts a named stage and returns its (done, total) callback."""
    text = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), _Compiling()
    console = Console(stderr=True)
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:

        def begin(name: str) -> Progress:
            for earlier in bar.task_ids:
                bar.remove_task(earlier)
            task = bar.add_task(name, total=None)
            if not console.is_terminal:
                console.print(f"{name}...", markup=False, highlight=False)
            return lambda done, total: bar.update(task, completed=done, total=total)

        yield begin
