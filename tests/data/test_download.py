import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import typer
from typer.testing import CliRunner

from stsepr_mesa.cli.download import download as command
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.download import CHECKSUMS, download


@pytest.fixture
def serve(monkeypatch):
    """Starts a loopback server on a folder, and gives its address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def serve(folder):
        server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def fetch(tmp_path, serve):
    (tmp_path / "a.csv").write_bytes(b"published")
    checksums = {"a.csv": hashlib.sha256(b"published").hexdigest()}
    return partial(download, tmp_path / "data", base_url=serve(tmp_path), checksums=checksums)


def test_a_file_is_fetched_once(tmp_path, fetch):
    assert fetch() == [tmp_path / "data/foursquare/a.csv"]
    (tmp_path / "a.csv").unlink()
    assert fetch()[0].read_bytes() == b"published"


def test_a_different_file_is_never_replaced(fetch):
    (path,) = fetch()
    fetched = path.stat().st_ino
    assert fetch(overwrite=True)[0].stat().st_ino != fetched
    path.write_bytes(b"mine")
    for overwrite in (False, True):
        with pytest.raises(InputError, match="not the published file"):
            fetch(overwrite=overwrite)
    assert path.read_bytes() == b"mine"


def test_a_failed_fetch_keeps_nothing(tmp_path, fetch):
    (tmp_path / "a.csv").write_bytes(b"changed")
    with pytest.raises(InputError, match="checksum"):
        fetch()
    (tmp_path / "a.csv").unlink()
    with pytest.raises(InputError, match="404"):
        fetch()
    assert not any((tmp_path / "data/foursquare").iterdir())


def test_the_command_accepts_the_published_files(tmp_path, serve, real_data):
    app = typer.Typer()
    app.command()(command)
    result = CliRunner().invoke(app, [str(tmp_path), "--base-url", serve(real_data / "foursquare")])
    assert result.exit_code == 0, result.output
    assert {path.name for path in (tmp_path / "foursquare").iterdir()} == set(CHECKSUMS)
