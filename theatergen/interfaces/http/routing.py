"""What routes are made of: strict JSON, the caller's theater, and streams of events."""

from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from sse_starlette import EventSourceResponse

from theatergen import Story, Theater
from theatergen.interfaces.http.errors import ApiError, Failure, not_found
from theatergen.interfaces.http.links import Links
from theatergen.interfaces.http.service import Service
from theatergen.theater import MAX_NAME

Event = Mapping[str, str]  # its `data`, and perhaps the name of the `event`
SLOWEST_READER = 60  # seconds


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Python's own reader lets in NaN, lone surrogates and endless nesting."""
        try:
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise ApiError(400, "invalid_json", f"The body is not valid JSON: {error}.") from None


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handler(_StrictRequest(request.scope, request.receive))

        return strictly


def routes(tag: str, **options: Any) -> APIRouter:
    failure = {"model": Failure, "description": "A failure, in OpenAI's shape."}
    return APIRouter(tags=[tag], route_class=_StrictRoute, responses={"4XX": failure, "5XX": failure}, **options)


def event_stream(events: AsyncIterator[Event]) -> Response:
    return EventSourceResponse(events, sep="\n", send_timeout=SLOWEST_READER)


def streams(description: str) -> dict[int | str, dict[str, Any]]:
    """A stream's entry in the OpenAPI document."""
    return {200: {"description": description, "content": {"text/event-stream": {}}}}


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Shared = Annotated[Service, Depends(_service)]


async def _theater(request: Request, service: Shared) -> Theater:
    return service.theater_for(request.headers)


Owned = Annotated[Theater, Depends(_theater)]
# In the query, because a name may hold slashes or be "..", which no path can carry.
StoryName = Annotated[str, Query(min_length=1, max_length=MAX_NAME, description="The story's name.")]


async def _story(theater: Owned, story: StoryName) -> Story:
    return theater.story(story)


def _stored_story(theater: Owned, story: StoryName) -> Story:
    if not (found := theater.story(story)).stored:
        raise not_found(f"There is no story called {story!r}.")
    return found


async def _links(request: Request, service: Shared, theater: Owned) -> Links:
    return Links((service.settings.public_url or str(request.base_url)).rstrip("/"), theater)


async def _until_sent() -> AsyncIterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


Named = Annotated[Story, Depends(_story)]  # which may have no turn yet
Stored = Annotated[Story, Depends(_stored_story)]
Linked = Annotated[Links, Depends(_links)]
UntilSent = Annotated[ExitStack, Depends(_until_sent)]
