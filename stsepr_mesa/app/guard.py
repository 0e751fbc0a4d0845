"""Keeping other web pages away from the server, and the page away from other servers."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose


def is_own(headers: Headers) -> bool:
    """Whether a request comes from the app's page, or from a person opening it.

    Any page in the user's browser can reach a loopback port: by a WebSocket, which shows in Origin, or by
    pointing its own name at 127.0.0.1, which shows in Host. Any port will do, so that a tunnel works.
    """
    host = headers.get("host", "")
    return (
        host.partition(":")[0] in ("127.0.0.1", "localhost")
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and (
            headers.get("sec-fetch-site", "none") in ("none", "same-origin")
            or headers.get("sec-fetch-dest") == "document"
        )
    )


def guarded(app: ASGIApp, basemap: str) -> ASGIApp:
    """The app, refusing foreign requests, and with pages that may reach no host but the basemap's."""
    tiles = urlsplit(basemap)
    # Vue compiles its templates with eval, and anywidget loads its scripts from blobs.
    policy = (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'none'; "
        f"img-src 'self' blob: data: {tiles.scheme}://{tiles.netloc}"
    )

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["content-security-policy"] = policy
            await send(message)

        if scope["type"] == "lifespan" or is_own(Headers(scope=scope)):
            await app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("The app answers only its own page.", 403)(scope, receive, send)

    return serve
