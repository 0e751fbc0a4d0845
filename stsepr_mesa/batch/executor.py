"""Calling one function on many tasks in other processes, so that one task's failure costs no other.

The function and the tasks are pickled, and the function must be importable by the workers.
"""

import gc
import logging
import math
import os
import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import psutil

from stsepr_mesa.core.memory import memory_limit
from stsepr_mesa.core.messages import InputError, logger, note

MAX_WORKERS = 1024
_LOCAL_ATTEMPTS = 2
_WORTH_STARTING = 15  # seconds to be saved; a worker needs several to load the package
_PEAK_TO_HELD = 3  # a run's memory while it is measured, at most, to its memory afterwards
_DIED = "Its worker died each time that it was tried. If memory ran out, use fewer workers."


class Outcome(NamedTuple):
    """What a task returned, or else a sentence on why it failed."""

    task: int  # its position
    value: Any = None
    error: str | None = None


Outcomes = Generator[Outcome, None, None]


def execute(
    function: Callable[[Any], Any],
    tasks: Sequence[Any],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Outcomes:
    """Each task's outcome as it ends: from a Dask cluster at `scheduler`, or else from local processes.

    A task is sent only when a worker is free, so results do not pile up. `close()` stops the work.
    """
    if workers is not None and scheduler is not None:
        raise InputError("workers does not go with scheduler: a cluster brings its own workers.")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers = {workers}: should be from 1 to {MAX_WORKERS:,}.")

    def parcel(task: int) -> bytes:
        # As bytes, Dask neither searches a task for calls nor imports the numeric stack on its scheduler.
        return pickle.dumps((function, task, tasks[task]))

    if scheduler is None:
        return _on_processes(parcel, len(tasks), workers)
    return _on_cluster(parcel, len(tasks), scheduler)


def workers_that_pay(tasks: int, seconds_each: float) -> int:
    """How many local workers to start for tasks like one just done here; 0 if it is quicker to go on here.

    Call it while that task's memory is still held: no more workers start than there is room for.
    """
    import loky

    room = min(
        psutil.virtual_memory().available, memory_limit() - (held := psutil.Process().memory_info().rss)
    )
    workers = min(tasks, loky.cpu_count(), room // (_PEAK_TO_HELD * held))
    pays = workers > 1 and (tasks - math.ceil(tasks / workers)) * seconds_each > _WORTH_STARTING
    return workers if pays else 0


def _attempt(parcel: bytes) -> Outcome:
    function, position, task = pickle.loads(parcel)
    try:
        return Outcome(position, function(task))
    except Exception as error:
        return Outcome(position, error=describe_error(error))
    finally:
        gc.collect()  # a model is a cycle of few objects and large arrays, so it would linger


def describe_error(error: BaseException) -> str:
    """What went wrong on a worker, for a user."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _serve(client: int) -> None:
    """A local worker leaves Ctrl-C and notes to its client, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logger.addHandler(logging.NullHandler())

    def follow() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(client).wait()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _on_processes(parcel: Callable[[int], bytes], count: int, workers: int | None) -> Outcomes:
    # loky starts fresh interpreters, as spawn does, but does not run the user's script again in each.
    import loky

    def start() -> loky.ProcessPoolExecutor:
        pool = loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),))
        cleanup.callback(pool.shutdown, kill_workers=True)
        return pool

    waiting = [(task, 1) for task in reversed(range(count))]
    running: dict[Future[Outcome], tuple[loky.ProcessPoolExecutor, int, int]] = {}
    with ExitStack() as cleanup:
        # loky renews a worker that has grown, as one does by compiling, and no task suffers.
        cleanup.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="loky")
        # A pool for each worker, because the death of one process fails every task in its pool.
        idle = [start() for _ in range(min(count, workers or loky.cpu_count()))]
        while waiting or running:
            while waiting and idle:
                pool, (task, attempt) = idle.pop(), waiting[-1]
                try:
                    running[pool.submit(_attempt, parcel(task))] = pool, task, attempt
                    waiting.pop()
                except loky.BrokenProcessPool:  # it died while idle
                    idle.append(start())
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, task, attempt = running.pop(future)
                error = future.exception()
                died = isinstance(error, loky.BrokenProcessPool)
                idle.append(start() if died else pool)
                if error is None:
                    yield future.result()
                elif died and attempt < _LOCAL_ATTEMPTS:
                    waiting.append((task, attempt + 1))
                else:
                    yield Outcome(task, error=_DIED if died else describe_error(error))


def connect(address: str) -> Any:
    """A Dask client."""
    try:
        import distributed
    except ImportError:
        raise InputError('A Dask cluster needs an extra: run pip install ".[cluster]" in a clone.') from None
    try:
        return distributed.Client(address)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


def disconnect(client: Any) -> None:
    """Quietly: closing a client whose scheduler has gone makes Dask log pages of tracebacks."""
    log = logging.getLogger("distributed.client")
    log.disabled, before = True, log.disabled
    try:
        client.close()
    finally:
        log.disabled = before


def scheduler_lost(address: str) -> InputError:
    """The error for a client whose connection broke."""
    return InputError(f"The connection to the Dask scheduler at {address} was lost.")


def _on_cluster(parcel: Callable[[int], bytes], count: int, address: str) -> Outcomes:
    if not count:
        return
    client = connect(address)
    import distributed

    waiting = list(reversed(range(count)))
    running: dict[distributed.Future, int] = {}
    threads = None
    with ExitStack() as cleanup:
        cleanup.callback(disconnect, client)
        try:
            while waiting or running:
                if client.status != "running":
                    raise CancelledError
                before, threads = threads, sum(client.nthreads().values())
                if not threads and before != 0:
                    note(f"The cluster has no worker. Waiting for one: dask worker {address}")
                while waiting and len(running) < max(threads, 1):
                    task = waiting.pop()
                    with warnings.catch_warnings():
                        # Dask advises scattering large data, but scattered data dies with its worker.
                        warnings.filterwarnings("ignore", "Sending large graph")
                        running[client.submit(_attempt, parcel(task), pure=False)] = task
                with suppress(TimeoutError):  # look up now and then for workers that have joined
                    distributed.wait(list(running), timeout=2, return_when="FIRST_COMPLETED")
                for future in [future for future in running if future.done()]:
                    task = running.pop(future)
                    if future.status == "error":
                        problem = future.exception()
                        died = isinstance(problem, distributed.KilledWorker)
                        yield Outcome(task, error=_DIED if died else describe_error(problem))
                    else:
                        yield future.result()
        except (OSError, CancelledError):
            raise scheduler_lost(address) from None
