"""A job's work, progress and ending as JSON. A frame travels as its turn's id, because each home has its own paths."""

import io
from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PIL import Image
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from theatergen import errors
from theatergen.asking import Message
from theatergen.boards import BoardOrder
from theatergen.book.model import Book
from theatergen.frame import Frame
from theatergen.memory.images import ImageStore
from theatergen.memory.ledger import Ledger
from theatergen.memory.records import Outcome
from theatergen.pages import Page, PageOrder
from theatergen.renderers.job import Progress
from theatergen.story import Task

Parcel = dict[str, Any]
PREVIEW_SIDE = 384
SEE_LOG = "The log of the process that ran the job says why."
# One value that the ledger refused would hold up the tickets of all jobs.
_plain = partial(to_jsonable_python, serialize_unknown=True, inf_nan_mode="null")


@dataclass(frozen=True)
class _Board(BoardOrder):
    parent: None = None  # a queued board has none, and a frame is no data


class _Task(BaseModel):
    """One of them."""

    message: Message | None = None
    board: _Board | None = None
    page: PageOrder | None = None


def pack_task(task: object) -> Parcel:
    kind = "message" if isinstance(task, Message) else "board" if isinstance(task, BoardOrder) else "page"
    return _Task.model_validate({kind: vars(task)}).model_dump(mode="json")


def unpack_task(parcel: Parcel) -> Task:
    task: Task = next(filter(None, vars(_Task.model_validate(parcel)).values()))
    return task


def pack_progress(progress: Progress) -> Parcel:
    parcel: Parcel = _plain(replace(progress, image=None))
    if progress.image:
        small, file = progress.image.copy(), io.BytesIO()
        small.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
        small.save(file, "webp", quality=90, method=0)
        parcel["image"] = b64encode(file.getvalue()).decode()
    return parcel


def unpack_progress(parcel: Parcel) -> Progress:
    book = parcel["book"] and Book.model_validate(parcel["book"])
    image = parcel["image"] and Image.open(io.BytesIO(b64decode(parcel["image"]))).copy()
    return replace(Progress(**parcel), book=book, image=image)


def pack_ending(ending: object) -> Parcel:
    match ending:
        case Frame():
            return {"turn": ending.id, "reply": ending.reply}
        case Page():
            return {"page": [ending.number, ending.id, ending.caption], "shows": pack_ending(ending.frame)}
        case list():
            return {"each": list(map(pack_ending, ending))}
        case errors.LLMError() if ending.__cause__:  # its provider's words may hold a key
            return {"error": "LLMError", "message": f"The language model failed. {SEE_LOG}"}
        case errors.TheaterError():
            kind = next(kind for kind in type(ending).__mro__ if kind.__module__ == errors.__name__)
            return {"error": kind.__name__, "message": str(ending)}
        case BaseException():
            return {"error": "TheaterError", "message": f"The job failed with {type(ending).__name__}. {SEE_LOG}"}
    return {"value": _plain(ending)}


def unpack_ending(parcel: Parcel, story: str, ledger: Ledger, images: ImageStore) -> object:
    match parcel:
        case {"turn": id, "reply": reply}:
            return Frame.of(story, Outcome(turn=ledger.turn(id), reply=reply), images)
        case {"page": [number, id, caption], "shows": shows}:
            return Page(number, id, caption, Frame.of(story, Outcome(turn=ledger.turn(shows["turn"])), images))
        case {"each": each}:
            return [unpack_ending(one, story, ledger, images) for one in each]
        case {"error": kind, "message": message}:
            return getattr(errors, kind, errors.TheaterError)(message)
    return parcel["value"]
