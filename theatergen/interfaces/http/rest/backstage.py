"""What a frame was made from."""

from pydantic import BaseModel, Field

from theatergen.interfaces.http.rest.stories import TurnId
from theatergen.interfaces.http.routing import Linked, Named, Owned, Shared, routes
from theatergen.interfaces.http.views import data_url

GUIDE_SIDE = 768

router = routes("backstage")


class Layers(BaseModel):
    backdrop: str | None = Field(description="The place with nobody in it, where the model set keeps one.")
    cutouts: list[str | None] = Field(description="In the order of the book. Each one's transparency is its mask.")


class GuidesView(BaseModel):
    composite: str | None = Field(default=None, description="A data URL. Null if the frame was not made from cut-outs.")
    lineart: str | None = None


@router.get("/turns/{turn}/layers")
def read_layers(story: Named, turn: TurnId, links: Linked) -> Layers:
    backstage, link = story.backstage(turn), links.pictures(story)
    backdrop, *cutouts = [link(path) if path else None for path in (backstage.backdrop, *backstage.cutouts)]
    return Layers(backdrop=backdrop, cutouts=cutouts)


@router.get("/turns/{turn}/guides")
async def read_guides(story: Named, turn: TurnId, theater: Owned, service: Shared) -> GuidesView:
    """What the frame was held to while it was painted. It is made again, after any drawing in hand."""

    def made() -> GuidesView:
        if not (guides := story.backstage(turn).guides()):
            return GuidesView()
        composite, lineart = (data_url(guide, GUIDE_SIDE) for guide in guides)
        return GuidesView(composite=composite, lineart=lineart)

    return await service.chore(theater.owner, made)
