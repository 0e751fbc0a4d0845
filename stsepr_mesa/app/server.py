"""Serving the page on loopback, with everything in Solara that would reach the network turned off."""

import os
import re
import socket
import tempfile
import warnings
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from stsepr_mesa.app.guard import guarded
from stsepr_mesa.core.messages import InputError

DEFAULT_PORT = 8765
_SOLARA = {
    "SOLARA_APP": "stsepr_mesa.app.page",
    "SOLARA_MODE": "production",  # no check that calls home, no watching of files
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_TELEMETRY_SERVER_USER_ID": "nobody",  # else it makes one up and stores it
    "SOLARA_ASSETS_PROXY": "true",  # the browser asks us for scripts, not a CDN
    "SOLARA_KERNEL_CULL_TIMEOUT": "1h",  # for a tab that vanished without saying so
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_TITLE": "stsepr-mesa",
}


def check_basemap(template: str) -> None:
    """Refuse an address that is not one of map tiles. Its host goes into the page's policy."""
    if not re.match(r"https?://[\w.:-]+/", template) or not all(f"{{{axis}}}" in template for axis in "zxy"):
        raise InputError(f"--basemap {template}: write it as https://HOST/{{z}}/{{x}}/{{y}}.png.")


def listen(port: int | None) -> socket.socket:
    """On the given port; with none, on the usual one or else any that is free."""
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another."
        ) from None


def serve(listener: socket.socket, scenario: str, basemap: str) -> None:
    """Until interrupted. Solara reads its settings on import, so it must not have been imported yet."""
    own = {"STSEPR_APP_SCENARIO": scenario, "STSEPR_APP_BASEMAP": basemap}
    os.environ.update(_SOLARA | own, SOLARA_HOME=tempfile.gettempdir())  # else it creates ~/.solara
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # only embedding needs them
    from solara.server import settings, starlette

    settings.assets.extra_locations = [str(Path(__file__).with_name("static") / "solara")]
    # Solara's own route would download any file that is not installed.
    installed = Mount("/_solara/cdn", StaticFiles(directory=settings.assets.proxy_cache_dir))
    app = Starlette(routes=[installed, *starlette.routes], lifespan=starlette.lifespan)
    config = uvicorn.Config(
        guarded(app, basemap),
        log_level="warning",
        ws_per_message_deflate=False,  # on loopback, compressing frames only costs time
        timeout_graceful_shutdown=3,
    )
    uvicorn.Server(config).run([listener])
