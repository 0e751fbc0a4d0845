"""Every lesson runs from top to bottom, with no network, and draws something."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
OFFLINE = """
import sys

outside_requests = []

def refuse_outside(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        target = arguments[0] if event == "socket.getaddrinfo" else arguments[1]
        if not any(name in str(target) for name in ("127.0.0.1", "localhost", "/")):
            outside_requests.append(target)
            raise OSError("the lessons must run offline")

sys.addaudithook(refuse_outside)
"""
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def test_there_are_lessons():
    assert len(NOTEBOOKS) >= 4


@each_notebook
def test_outputs_are_stripped(path):
    cells = nbformat.read(path, as_version=4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@each_notebook
def test_it_runs_offline_and_has_pictures(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    first, last = map(nbformat.v4.new_code_cell, (OFFLINE, "assert not outside_requests, outside_requests"))
    notebook.cells = [first, *notebook.cells, last]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
