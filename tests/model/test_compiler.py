"""What `core/compiler.py` changes about numba."""

import gc
import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.event import Listener, install_listener
from rich.progress import Progress

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.cli.progress import _Compiling
from stsepr_mesa.core.compiler import Kernel, by_reference
from stsepr_mesa.core.jit import bound, either, jitable, only_with
from stsepr_mesa.engine.ahead import example


@by_reference
class Tables(NamedTuple):
    values: np.ndarray
    nested: tuple
    left_out = ("extras",)


@only_with("extras", 7)
def _extra(tables):
    return tables.no_such_field


@jitable
def _picked(tables, index):
    if index >= len(tables.values):
        raise IndexError("too far")
    offsets, doubled = tables.nested
    return either(doubled, 2, 1) * tables.values[index] + offsets[1, 0] + _extra(tables)


@pytest.fixture(scope="module")
def pick():
    return Kernel(lambda tables, index: _picked(tables, np.int8(index)))


TABLES = Tables(np.arange(10.0)[::2], (np.array([[0, 0], [100, 0]]), True))


def test_helpers_read_a_tuple_by_reference(pick):
    assert pick(TABLES, 3) == 2 * 6 + 100 + 7
    assert pick(Tables(np.array([5], np.int16), (TABLES.nested[0], False)), 0) == 5 + 100 + 7


def test_an_error_in_a_helper_reaches_python(pick):
    with pytest.raises(IndexError, match="too far"):
        pick(TABLES, 5)


@pytest.mark.parametrize("values", [np.zeros(5, np.int8), None])
def test_a_bound_kernel_refuses_a_field_of_another_size(pick, values):
    with pytest.raises(TypeError, match="new type"):
        bound(pick, TABLES, 0)(TABLES._replace(values=values), 0)


def test_progress_says_when_it_waits_for_compiling():
    bar, shown = Progress(), set()
    bar.add_task("Simulating")
    (task,) = bar.tasks

    class Watcher(Listener):
        def on_start(self, event):
            shown.add(_Compiling().render(task))

        on_end = on_start

    with install_listener("numba:run_pass", Watcher()):
        Kernel(lambda: 1)()
    assert shown == {"compiling, first time only"}
    assert not _Compiling().render(task)
    assert gc.isenabled()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model"), [("nyc", "sts-epr"), ("nyc", "sts-epr-plus"), ("santiago", "sts-epr-plus")]
)
def test_the_rules_are_compiled_ahead_for_the_types_that_a_run_has(name, model):
    scenario = Scenario.load(name, model=model, people=20, days=1)
    run = MobilityModel(scenario, engine="compiled").simulation
    expected = example([rule.name for rule in scenario.rules])
    assert numba.typeof(expected) == numba.typeof((run.world, run.calendar, run._team._seats, *[0] * 5))


MEANWHILE = """
import psutil
from stsepr_mesa.engine.ahead import bound, compiled_meanwhile, example, work

def others():
    print(len(psutil.Process().children()))

try:
    with compiled_meanwhile(["epr"]):
        others()
        raise KeyError
except KeyError:
    others()
for _ in range(2):
    with compiled_meanwhile(["epr"]):
        others()
bound(work, *example(["epr"]))
print(len(work.stats.cache_hits))
"""


@pytest.mark.slow
def test_a_second_process_fills_the_cache_once_and_ends_with_an_error(tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", MEANWHILE], env=cold, text=True)
    assert printed.split() == ["1", "0", "1", "0", "1"]
