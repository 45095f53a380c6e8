"""The routes of the JSON API. The plain `def` ones run on a pool of threads."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from PIL import Image

from lattegan.drawing.display import shrunk
from lattegan.drawing.drawing import Drawing
from lattegan.images import png_bytes
from lattegan.limits import MAX_CHARACTERS
from lattegan.studio.exports import EXPORTS
from lattegan.studio.limits import NotFoundError
from lattegan.studio.schema import DrawingView, GoTo, ModelView, Refusal, Start, StudioView, Tell
from lattegan.studio.workshop import Workshop

FROM_PICTURE, FROM_FILE = "/api/drawings/from-picture", "/api/drawings/from-file"
_THUMBNAIL = 280
_UPLOADS_AT_ONCE = 2  # each is held in memory while it is read
_RAW_BODY: dict[str, Any] = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


def _png(picture: Image.Image, cache: str = "no-cache") -> Response:
    return Response(png_bytes(picture, effort=1), media_type="image/png", headers={"Cache-Control": cache})


def routes(workshop: Workshop) -> APIRouter:
    router = APIRouter(responses={"4XX": {"model": Refusal}})
    uploading = asyncio.Semaphore(_UPLOADS_AT_ONCE)

    @router.get("/api/studio")
    def describe_studio() -> StudioView:
        """The models, with what each knows, and the caps."""
        models = [ModelView.of(name, drawer) for name, drawer in workshop.drawers.items()]
        return StudioView(models=models, limits=asdict(workshop.limits) | {"characters": MAX_CHARACTERS})

    @router.get("/api/models/{model}/blank.png", response_class=Response)
    def blank_canvas(model: str) -> Response:
        return _png(workshop.drawer(model)[1].backend.blank.copy())

    @router.post("/api/drawings", status_code=201)
    def start(body: Start | None = None) -> DrawingView:
        """Start on the blank canvas."""
        body = body or Start()
        return workshop.start(body.model, body.seed).view()

    @router.post(FROM_PICTURE, status_code=201, openapi_extra=_RAW_BODY)
    async def start_from_picture(
        request: Request, model: str | None = None, seed: Annotated[int, Query(ge=0)] = 0
    ) -> DrawingView:
        """Start on the picture that is the request's body."""
        async with uploading:
            return (await run_in_threadpool(workshop.start, model, seed, await request.body())).view()

    @router.post(FROM_FILE, status_code=201, openapi_extra=_RAW_BODY)
    async def open_file(request: Request, model: str | None = None) -> DrawingView:
        """Open the drawing.json that is the request's body, under a new id."""
        async with uploading:
            return (await run_in_threadpool(workshop.open, await request.body(), model)).view()

    @router.get("/api/drawings/{drawing_id}")
    def read(drawing_id: str) -> DrawingView:
        return workshop.find(drawing_id).view()

    @router.delete("/api/drawings/{drawing_id}", status_code=204)
    def delete(drawing_id: str) -> None:
        """Remove the drawing from memory and from the studio's folder."""
        workshop.delete(drawing_id)

    @router.post("/api/drawings/{drawing_id}/tell", response_model=DrawingView)
    def tell(drawing_id: str, body: Tell) -> Response:
        """Follow an instruction. One that cannot be followed gets 422 and changes nothing."""
        view = workshop.tell(workshop.find(drawing_id), body.instruction, body.alternatives, body.parent)
        # Given the model itself, FastAPI would check it again on a second thread.
        return Response(view.model_dump_json(), media_type="application/json")

    @router.post("/api/drawings/{drawing_id}/undo")
    def undo(drawing_id: str) -> DrawingView:
        return workshop.find(drawing_id).change(Drawing.undo)

    @router.post("/api/drawings/{drawing_id}/redo")
    def redo(drawing_id: str) -> DrawingView:
        return workshop.find(drawing_id).change(Drawing.redo)

    @router.post("/api/drawings/{drawing_id}/go-to")
    def go_to(drawing_id: str, body: GoTo) -> DrawingView:
        """Make a turn of any branch the current one."""
        easel = workshop.find(drawing_id)
        return easel.change(lambda drawing: drawing.go_to(easel.turn(body.turn)))

    @router.get("/api/drawings/{drawing_id}/turns/{number}/{layer}.png", response_class=Response)
    def turn_picture(drawing_id: str, number: int, layer: Literal["picture", "thumbnail", "mask", "heat"]) -> Response:
        turn = workshop.find(drawing_id).turn(number)
        if layer == "thumbnail":
            picture = shrunk(turn.picture, _THUMBNAIL)
        elif (stored := getattr(turn, layer)) is None:
            raise NotFoundError(f"turn {number} has no {layer}")
        else:
            picture = stored.copy()  # Pillow keeps its encoder's settings on the picture, which threads share
        return _png(picture, cache="private, max-age=86400, immutable")

    @router.get("/api/drawings/{drawing_id}/drawing.{suffix}", response_class=Response)
    def download(drawing_id: str, suffix: Literal["png", "gif", "json"]) -> Response:
        """The current picture, the current branch as an animation, or every branch."""
        media_type, encode = EXPORTS[suffix]
        headers = {"Content-Disposition": f'attachment; filename="drawing.{suffix}"'}
        return Response(encode(workshop.find(drawing_id).snapshot()), media_type=media_type, headers=headers)

    return router
