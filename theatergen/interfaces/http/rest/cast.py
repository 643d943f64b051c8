"""A story's cast. Each change is a turn that draws nothing."""

from typing import Annotated

from fastapi import File, Form, UploadFile
from fastapi.concurrency import run_in_threadpool
from PIL import Image
from pydantic import BaseModel

from theatergen.casting import MOST_PHOTOS
from theatergen.interfaces.http.files import photo
from theatergen.interfaces.http.routing import Linked, Named, Owned, Shared, Stored, routes
from theatergen.interfaces.http.views import MemberView

Photos = Annotated[list[UploadFile], File(max_length=MOST_PHOTOS)]
Look = Annotated[str, Form(description='What it is, such as "the brown dog on the left".')]

router = routes("cast")


class Cast(BaseModel):
    cast: list[MemberView]


class NewName(BaseModel):
    name: str


@router.get("/cast")
def list_cast(story: Named, links: Linked) -> Cast:
    cast, link = story.cast, links.pictures(story)
    return Cast(cast=[MemberView.of(member, link) for member in cast.values()])


@router.post("/cast", status_code=201)
async def add_member(
    story: Named,
    theater: Owned,
    service: Shared,
    links: Linked,
    name: Annotated[str, Form()],
    photos: Photos,
    look: Look = "",
) -> MemberView:
    """Cast a person, pet or product from photos. It is off stage until a turn names it."""
    member = await service.chore(theater.owner, lambda: story.cast.add(name, *_read(photos), look=look))
    return MemberView.of(member, await run_in_threadpool(links.pictures, story))


@router.put("/cast/{member}/photos")
async def recast_member(
    story: Stored, theater: Owned, service: Shared, links: Linked, member: int, photos: Photos, look: Look = ""
) -> MemberView:
    recast = await service.chore(theater.owner, lambda: story.cast.recast(member, *_read(photos), look=look))
    return MemberView.of(recast, await run_in_threadpool(links.pictures, story))


@router.patch("/cast/{member}")
def rename_member(story: Stored, links: Linked, member: int, new: NewName) -> MemberView:
    return MemberView.of(story.cast.rename(member, new.name), links.pictures(story))


def _read(photos: list[UploadFile]) -> list[Image.Image]:
    return [photo(upload.file.read()) for upload in photos]
