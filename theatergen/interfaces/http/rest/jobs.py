"""Work in hand: waiting for it, watching it and stopping it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated, Any

from fastapi import Depends, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from theatergen import JobHandle
from theatergen.interfaces.http.errors import not_found
from theatergen.interfaces.http.exchanges import ended
from theatergen.interfaces.http.routing import Event, Linked, Named, Owned, event_stream, routes, streams
from theatergen.interfaces.http.views import JobView, ProgressView

router = routes("jobs")
_EVENTS = streams("`progress` events, each a ProgressView, and then one `end` event, a JobView.")
_EVENTS[200]["model"] = ProgressView  # which puts it in the document


class Jobs(BaseModel):
    jobs: list[JobView]


def _job(theater: Owned, job: str) -> JobHandle[Any]:
    if not (found := theater.job(job)):
        raise not_found("There is no such job. Send its request again with the same `id` to get an old one's result.")
    return found


Job = Annotated[JobHandle[Any], Depends(_job)]


@router.get("/jobs")
def unfinished_jobs(story: Named, links: Linked) -> Jobs:
    """In the order in which they run."""
    return Jobs(jobs=[JobView.of(job, links) for job in story.jobs.unfinished()])


@router.get("/jobs/{job}")
async def read_job(
    handle: Job,
    links: Linked,
    wait: Annotated[float, Query(ge=0, le=600, description="Seconds to wait for its end.")] = 0,
) -> JobView:
    if wait and not handle.finished:
        with suppress(TimeoutError):
            await asyncio.wait_for(ended(handle), wait)
    return JobView.of(handle, links)


@router.post("/jobs/{job}/cancel")
def cancel_job(handle: Job, links: Linked) -> JobView:
    """It stops at its next step and leaves no turn, unless it was already being committed."""
    handle.cancel()
    return JobView.of(handle, links)


@router.get("/jobs/{job}/events", response_class=Response, responses=_EVENTS)
async def job_events(handle: Job, links: Linked) -> Response:
    """The last event of each step so far, and then every new one. Leaving does not stop the job."""

    async def events() -> AsyncIterator[Event]:
        async with aclosing(handle.aevents()) as steps:
            async for step in steps:
                view = await run_in_threadpool(ProgressView.of, step) if step.image else ProgressView.of(step)
                yield {"event": "progress", "data": view.model_dump_json()}
        yield {"event": "end", "data": JobView.of(handle, links).model_dump_json()}

    return event_stream(events())
