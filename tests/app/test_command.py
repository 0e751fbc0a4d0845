import socket

import pytest

from stsepr_mesa.app.server import listen
from stsepr_mesa.cli import main


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["app", "--no-open", *arguments])
    return capsys.readouterr().err


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} cannot be used" in refusal(capsys, "--port", str(port))


def test_mistakes_are_reported_before_serving(capsys):
    assert "atlantis is neither a file" in refusal(capsys, "atlantis", "--port", "0")
    assert "--basemap streets" in refusal(capsys, "--basemap", "streets", "--port", "0")
