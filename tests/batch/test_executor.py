import sys

import psutil
import pytest

from stsepr_mesa import InputError
from stsepr_mesa.batch.executor import execute
from tests.batch.tasks import obey


def test_a_failed_task_or_a_killed_worker_loses_nothing_else(tmp_path):
    outcomes = sorted(execute(obey, [2, "raise", 3, "die", tmp_path / "died", 4], workers=2))
    assert [outcome.value for outcome in outcomes] == [4, None, 9, None, "survived", 16]
    assert outcomes[1].error == "KeyError: 'as asked'"
    assert "worker died" in outcomes[3].error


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
