import sys
from types import SimpleNamespace

import psutil
import pytest

from stsepr_mesa import InputError
from stsepr_mesa.batch.executor import execute, workers_that_pay
from tests.batch.tasks import obey

pytestmark = pytest.mark.slow


def test_a_failed_task_or_a_killed_worker_loses_nothing_else(tmp_path):
    outcomes = sorted(execute(obey, [2, "raise", 3, "die", tmp_path / "died", 4], workers=2))
    assert [outcome.value for outcome in outcomes] == [4, None, 9, None, "survived", 16]
    assert outcomes[1].error == "KeyError: 'as asked'"
    assert "worker died" in outcomes[3].error


@pytest.mark.parametrize(
    ("tasks", "seconds", "cores", "room", "workers"),
    [
        (18, 0.5, 8, 100, 0),
        (18, 10, 8, 100, 8),
        (3, 60, 8, 100, 3),
        (1, 600, 8, 100, 0),
        (18, 10, 1, 100, 0),
        (18, 10, 8, 7.5, 2),
        (18, 10, 8, 4, 0),
    ],
)
def test_workers_start_only_where_they_save_time_and_fit(monkeypatch, tasks, seconds, cores, room, workers):
    free = int(room * psutil.Process().memory_info().rss)
    monkeypatch.setattr("loky.cpu_count", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free))
    monkeypatch.setattr("stsepr_mesa.batch.executor.memory_limit", lambda: 2 * free)
    assert workers_that_pay(tasks, seconds) == workers


def test_a_worker_killed_between_tasks_is_replaced():
    outcomes = execute(obey, ["pid", 5], workers=1)
    psutil.Process(next(outcomes).value).kill()
    assert [outcome.value for outcome in outcomes] == [25]


def test_closing_stops_the_workers():
    outcomes = execute(obey, ["pid"] * 5, workers=1)
    worker = psutil.Process(next(outcomes).value)
    outcomes.close()
    assert not psutil.wait_procs([worker], timeout=10)[1]


@pytest.mark.parametrize(
    ("where", "message"),
    [({"workers": 0}, "workers = 0"), ({"workers": 2, "scheduler": "unused"}, "does not go with scheduler")],
)
def test_impossible_choices_are_refused(where, message):
    with pytest.raises(InputError, match=message):
        execute(obey, [1], **where)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\.\[cluster\]"):
        list(execute(obey, [1], scheduler="unused"))
