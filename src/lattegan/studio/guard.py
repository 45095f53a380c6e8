"""Keeping other web sites out of a server on localhost, and capping what a request may send."""

import re
from collections.abc import Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, so that an SSH tunnel works
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    """ASGI middleware. A path that is not in `upload_bytes` may be sent `other_bytes`."""

    def __init__(self, app: ASGIApp, upload_bytes: Mapping[str, int], other_bytes: int) -> None:
        self._app, self._upload_bytes, self._other_bytes = app, upload_bytes, other_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        limit, received = self._upload_bytes.get(scope["path"], self._other_bytes), 0

        async def receive_capped() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if max(received, int(headers.get("content-length", 0))) > limit:
                raise HTTPException(413, f"this request may send at most {limit:,} bytes")
            return message

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                outgoing = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    outgoing.setdefault(name, value)
            await send(message)

        objection = _objection(headers)
        responder = JSONResponse({"error": objection}, 403) if objection else self._app
        await responder(scope, receive_capped, send_marked)


def _objection(headers: Headers) -> str | None:
    host = headers.get("host", "").lower()
    if not _LOCAL_HOST.fullmatch(host):  # a site can point its own name at 127.0.0.1
        return "the studio answers only as 127.0.0.1 or localhost"
    if headers.get("origin") not in (None, f"http://{host}"):
        return "the studio answers only its own page"
    return None
