"""What links lead to. The link is the secret, because an <img> can send no key."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Query, Response
from fastapi.responses import FileResponse, JSONResponse

from theatergen.interfaces.http.errors import not_found
from theatergen.interfaces.http.routing import Shared, routes
from theatergen.interfaces.thumbnails import encoded
from theatergen.memory.images import read_image

Side = Annotated[int, Query(ge=16, le=1024, description="The longer side of a WebP.")]
THUMBNAIL = 256
_FOR_EVER = {"Cache-Control": "private, max-age=31536000, immutable", "Access-Control-Allow-Origin": "*"}

router = routes("pictures")


@router.get("/frames/{token}.{format}", response_class=Response)
def linked_frame(
    service: Shared, token: str, format: Literal["png", "webp", "json"], side: Side = THUMBNAIL
) -> Response:
    """A frame's picture, its thumbnail or its book."""
    frame = service.theater.linked(token, any_owner=True)
    if frame and format == "json":
        return JSONResponse(frame.book.to_dict(), headers=_FOR_EVER)
    return _picture(frame.path if frame else None, format, side)


@router.get("/pictures/{token}.{format}", response_class=Response)
def linked_picture(service: Shared, token: str, format: Literal["png", "webp"], side: Side = THUMBNAIL) -> Response:
    """A reference or photo of the cast, or a layer of a frame."""
    return _picture(service.theater.linked_picture(token), format, side)


def _picture(path: Path | None, format: str, side: int) -> Response:
    if not (path and path.exists()):
        raise not_found("This link leads to no picture.")
    if format == "png":
        return FileResponse(path, headers=_FOR_EVER)
    return Response(encoded(read_image(path), side, format), headers=_FOR_EVER, media_type="image/webp")
