from typing import NamedTuple

import pytest

from stsepr_mesa.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def stsepr(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder. Its words are split at spaces; further arguments are not."""
    monkeypatch.chdir(tmp_path)

    def run(words, *arguments):
        with pytest.raises(SystemExit) as stop:
            main([*words.split(), *map(str, arguments)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
