"""The studio as a web application, and serving it on this computer only."""

import mimetypes
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from lattegan.errors import InstructionError, LatteganError
from lattegan.studio.api import FROM_FILE, FROM_PICTURE, routes
from lattegan.studio.guard import Guard
from lattegan.studio.limits import FullError, NotFoundError, TooLargeError
from lattegan.studio.workshop import Workshop

_STATIC = Path(__file__).parent / "static"
_STATUSES: dict[type, int] = {NotFoundError: 404, FullError: 409, TooLargeError: 413, InstructionError: 422}


def create_app(workshop: Workshop) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with workshop.autosaving():
            yield

    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(
        title="lattegan studio", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.include_router(routes(workshop))
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    for kind in (LatteganError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    limits = workshop.limits
    upload_bytes = {FROM_PICTURE: limits.picture_bytes, FROM_FILE: limits.file_bytes}
    app.add_middleware(Guard, upload_bytes=upload_bytes, other_bytes=limits.json_bytes)
    return app


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    message = str(error)
    if isinstance(error, RequestValidationError):
        message = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    # A message may quote input that is not valid Unicode.
    return JSONResponse({"error": message.encode(errors="replace").decode()}, _STATUSES.get(type(error), 400))


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise LatteganError(f"cannot use port {port} ({os.strerror(error.errno or 0)}): pass another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an acknowledgement
    return listener


def create_server(workshop: Workshop) -> uvicorn.Server:
    config = uvicorn.Config(create_app(workshop), log_level="warning", ws="none", timeout_graceful_shutdown=5)
    return uvicorn.Server(config)
