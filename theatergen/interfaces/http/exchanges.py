"""Telling a retry from a new request, for clients that send no id, and what becomes of a turn that nobody awaits.

A retry, a regenerated message and a second chat that opens with the same words all have the same body. Only the retry
comes after an answer that was not delivered.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, aclosing, contextmanager, suppress
from typing import Any, Literal

from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect, Request

from theatergen import Frame, JobHandle, Theater
from theatergen.interfaces.http.errors import ApiError
from theatergen.memory.cache import digest
from theatergen.memory.notes import Notes
from theatergen.memory.records import random_id

GRACE = 10.0  # seconds; OpenAI's clients retry within 8
POLL = 0.1  # seconds

_background = set[asyncio.Task[Any]]()


class _Note(BaseModel):
    """One request and its retries."""

    id: str = Field(default_factory=random_id)
    visits: int = 0
    listeners: list[str] = []  # the process of each
    delivered: bool = False
    preparer: str | None = None  # a process
    prepared: dict[str, Any] | None = None


class Exchange:
    """This request's part in an exchange."""

    job: JobHandle[Frame] | None = None
    delivered = False

    def __init__(self, notes: Notes, key: str, retried: bool) -> None:
        self._notes, self._key, self._process = notes, key, notes.process
        with notes.edit(key, _Note) as alike:
            unheard = [note for note in alike if not (note.delivered or any(map(notes.alive, note.listeners)))]
            if not (found := unheard or (alike if retried else [])):
                alike[:] = [note for note in alike if note.listeners or not note.delivered]  # no retry would find them
                alike += (found := [_Note()])
            found[-1].listeners.append(self._process)
            found[-1].visits += 1
            self.id = found[-1].id

    def once(self, prepare: Callable[[], Awaitable[dict[str, Any]]]) -> Awaitable[dict[str, Any]]:
        """Work that a retry must not repeat, unless it failed."""
        return asyncio.shield(in_background(self._once(prepare)))

    def leave(self) -> int:
        """How often the request has come."""
        with self._note() as note:
            with suppress(ValueError):
                note.listeners.remove(self._process)
            note.delivered |= self.delivered
            return note.visits

    def abandon(self, visits: int) -> None:
        """Cancel the job, unless the request has come again."""
        with self._note() as note:
            awaited = note.visits != visits or any(map(self._notes.alive, note.listeners))
        if self.job and not awaited:
            self.job.cancel()

    async def _once(self, prepare: Callable[[], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        while (prepared := await run_in_threadpool(self._claim)) is False:
            await asyncio.sleep(POLL)
        if prepared is not None:
            return prepared
        try:
            return (prepared := await prepare())
        finally:
            await run_in_threadpool(self._release, prepared)

    def _claim(self) -> dict[str, Any] | Literal[False] | None:
        """What has been prepared, False while another request is at it, or None if this one is to do it."""
        with self._note() as note:
            if note.preparer and self._notes.alive(note.preparer):
                return False
            note.preparer = self._process if note.prepared is None else None
            return note.prepared

    def _release(self, prepared: dict[str, Any] | None) -> None:
        with self._note() as note:
            note.preparer, note.prepared = None, prepared

    @contextmanager
    def _note(self) -> Iterator[_Note]:
        with self._notes.edit(self._key, _Note) as alike:
            yield next((note for note in alike if note.id == self.id), _Note())


async def attend(request: Request, theater: Theater, content: object, opening: bool, stack: ExitStack) -> Exchange:
    """The exchange that this request retries, or a new one, until `stack` closes. An `opening` starts a story."""
    named = request.headers.get("idempotency-key")
    key = digest(theater.owner, request.url.path, named, content)
    # After a 429, a retry's opening words may be those of someone else's chat.
    retried = bool(named) or (request.headers.get("x-stainless-retry-count", "0") != "0" and not opening)
    exchange = await run_in_threadpool(Exchange, theater.notes, key, retried)
    stack.callback(_leave, exchange)
    return exchange


def _leave(exchange: Exchange) -> None:
    in_background(_left(exchange))


async def _left(exchange: Exchange) -> None:
    visits = await run_in_threadpool(exchange.leave)
    if exchange.job and not exchange.job.finished:
        await asyncio.sleep(GRACE)
        await run_in_threadpool(exchange.abandon, visits)


def in_background[T](work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """The event loop itself keeps no task alive."""
    _background.add(task := asyncio.create_task(work))
    task.add_done_callback(_background.discard)
    return task


async def while_connected[T](request: Request, work: Awaitable[T]) -> T:
    """For a request whose body has been read, so that the next message can only be its end."""
    result, gone = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([result, gone], return_when=asyncio.FIRST_COMPLETED)
        if gone.done():
            raise ClientDisconnect
        return result.result()
    finally:
        result.cancel()
        gone.cancel()


async def ended(job: JobHandle[Any]) -> None:
    """Awaiting the job would raise its error, whose traceback would then keep the whole request in memory."""
    async with aclosing(job.aevents()) as events:
        async for _ in events:
            pass


async def outcome[T](job: JobHandle[T]) -> T:
    """A failure has been logged where the job is followed, and here is only passed on."""
    await ended(job)
    if job.error:
        raise ApiError.of(job.error)
    return job.result()
