"""Dask workers that keep something between tasks, and send each other letters without the scheduler."""

import asyncio
import pickle
import queue
import threading
import uuid
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from typing import Any

from stsepr_mesa.batch.executor import describe_error
from stsepr_mesa.core.messages import InputError, logger

_LOOK_UP = 0.5  # seconds between looks at whether the others are still there
_DESKS: dict[str, "Desk"] = {}  # on a worker; several workers may share a process


class CrewBrokenError(Exception):
    """A worker has gone or cannot be reached, and what it kept is lost."""


class Desk:
    """One worker's side. Tasks leave what they like in `kept`."""

    def __init__(self, name: str, worker: Any) -> None:
        self.kept: dict[Any, Any] = {}
        self._name, self._worker = name, worker
        self._letters: dict[Hashable, bytes] = {}
        self._arrived, self._sending = threading.Condition(), list[Future[None]]()

    def deliver(self, label: Hashable, letter: bytes) -> None:
        """Any thread may."""
        with self._arrived:
            self._letters[label] = letter
            self._arrived.notify()

    def send(self, address: str, label: Hashable, content: Any) -> int:
        """Without waiting. Returns the bytes that leave this worker."""
        from distributed.protocol import to_serialize

        letter = pickle.dumps(content)
        if address == self._worker.address:
            self.deliver(label, letter)
            return 0
        call = self._worker.rpc(address).stsepr_letter(
            desk=self._name + address, label=label, letter=to_serialize(letter)
        )
        self._sending.append(asyncio.run_coroutine_threadsafe(call, self._worker.loop.asyncio_loop))
        return len(letter)

    def collect(self, label: Hashable) -> Any:
        """Wait for the letter with this label."""
        with self._arrived:
            while label not in self._letters:
                self._check()
                self._arrived.wait(_LOOK_UP)
            letter = self._letters.pop(label)
        return pickle.loads(letter)

    def flush(self) -> None:
        """Wait until all letters have arrived."""
        while self._sending:
            wait(self._sending, _LOOK_UP)
            self._check()

    def _check(self) -> None:
        if self._name + self._worker.address not in _DESKS:
            raise CrewBrokenError("The client has let this worker go")
        for sent in [sent for sent in self._sending if sent.done()]:
            self._sending.remove(sent)
            if error := sent.exception():
                raise CrewBrokenError(f"The worker {self._worker.address} cannot reach another ({error})")


class _Lease:
    """A desk lasts as long as this actor, which Dask drops when the client does, or dies."""

    def __init__(self, name: str) -> None:
        from distributed import get_worker

        worker = get_worker()
        worker.handlers["stsepr_letter"] = _receive  # as Dask's own shuffle does
        _DESKS[name + worker.address] = Desk(name, worker)
        weakref.finalize(self, _DESKS.pop, name + worker.address)


def _receive(desk: str, label: Hashable, letter: bytes) -> None:
    if found := _DESKS.get(desk):
        found.deliver(label, letter)


def _perform(desk: str, parcel: bytes) -> Any:
    """A break is returned, not raised: Dask would keep its traceback, and with that all that was kept."""
    if (found := _DESKS.get(desk)) is None:
        return CrewBrokenError("A worker was restarted")
    function, arguments = pickle.loads(parcel)
    try:
        return function(found, *arguments)
    except CrewBrokenError as error:
        return CrewBrokenError(str(error))


class Crew:
    """The client's side. If a worker is lost, `CrewBrokenError` is raised, and the crew must be closed."""

    def __init__(self, client: Any, addresses: Sequence[str]) -> None:
        self.addresses, self._client, self._name = addresses, client, uuid.uuid4().hex
        self._paused: set[str] = set()
        self._leases = [
            client.submit(_Lease, self._name, workers=[address], actor=True, pure=False)
            for address in addresses
        ]

    def open(self) -> None:
        """Wait until each worker has its desk."""
        for lease in self._as_done(self._leases):
            if lease.status != "finished":
                self._fetch(lease)  # which raises its error

    def submit(self, address: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Begin `function(desk, *arguments)` on a worker."""
        parcel = pickle.dumps((function, arguments))  # as bytes, which Dask does not search for calls
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_perform, self._name + address, parcel, workers=[address], pure=False)

    def results(self, tasks: Iterable[Any]) -> list[Any]:
        """Of what was submitted. The first failure is raised at once, since the others may wait for it."""
        tasks = list(tasks)
        fetched = {task.key: self._fetch(task) for task in self._as_done(tasks)}
        return [fetched[task.key] for task in tasks]

    def call(self, address: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Submit, and wait for the result."""
        return self.results([self.submit(address, function, *arguments)])[0]

    def _as_done(self, tasks: Sequence[Any]) -> Iterator[Any]:
        """Dask's own would wait for ever for a lost worker to come back."""
        done = queue.SimpleQueue[Any]()
        for task in tasks:
            task.add_done_callback(done.put)
        for _ in tasks:
            while True:
                with suppress(queue.Empty):
                    task = done.get(timeout=_LOOK_UP)
                    break
                self._check()
            yield task

    def _fetch(self, task: Any) -> Any:
        from distributed import KilledWorker

        fetching = self._client.gather(task, asynchronous=True)
        outcome = asyncio.run_coroutine_threadsafe(fetching, self._client.loop.asyncio_loop)
        try:
            while not wait([outcome], _LOOK_UP).done:
                self._check()
            result = outcome.result()
        except (CrewBrokenError, InputError):
            raise
        except Exception as error:
            self._check()  # a loss takes many forms
            if isinstance(error, KilledWorker):  # and its successor has the same address
                raise CrewBrokenError("A worker was lost") from None
            raise InputError(f"The run failed on the cluster. {describe_error(error)}") from error
        finally:
            outcome.cancel()
        if isinstance(result, CrewBrokenError):
            raise result
        return result

    def _check(self) -> None:
        if self._client.status != "running":
            raise CancelledError
        if lost := set(self.addresses) - set(self._client.nthreads()):
            raise CrewBrokenError(f"The worker {min(lost)} was lost")
        for address, about in self._client.scheduler_info(n_workers=-1)["workers"].items():
            if about["status"] == "paused" and address in self.addresses and address not in self._paused:
                self._paused.add(address)
                logger.warning("Dask has paused the worker %s, which is near its --memory-limit.", address)

    def close(self) -> None:
        """The workers drop what they kept, and stop waiting for letters."""
        for lease in self._leases:
            lease.release()
