"""Chat completions. A client sends its history and no id, so the last frame link in it says where the story is."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from theatergen import Frame, InputError, JobHandle, Story, Theater
from theatergen.book.script import Line
from theatergen.interfaces.http.compatible import orders
from theatergen.interfaces.http.compatible.markdown import last_token, message_of, plain
from theatergen.interfaces.http.compatible.messages import MODEL, ChatRequest
from theatergen.interfaces.http.compatible.tasks import answer_task, is_task
from theatergen.interfaces.http.errors import ApiError, Failure
from theatergen.interfaces.http.exchanges import attend, outcome, while_connected
from theatergen.interfaces.http.routing import Event, Linked, Owned, Shared, UntilSent, event_stream, routes, streams
from theatergen.interfaces.http.service import Service
from theatergen.interfaces.http.views import FrameView
from theatergen.memory.records import random_id

STEPS = {"screenwriter": "Planning the scene.", "rehearsal": "Drawing the cast.", "performance": "Drawing the frame."}
Task = Annotated[str, Header(description="With any value, the request is a front end's own, and draws nothing.")]
_UnlessNull = Field(exclude_if=lambda value: value is None)

router = routes("openai")


class Model(BaseModel):
    id: str = MODEL
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = MODEL


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model] = [Model()]


class Answer(BaseModel):
    role: Annotated[Literal["assistant"] | None, _UnlessNull] = None
    content: Annotated[str | None, _UnlessNull] = None
    reasoning_content: Annotated[str | None, _UnlessNull] = None  # in a stream, the step that the turn has reached


class Choice(BaseModel):
    index: int = 0
    message: Annotated[Answer | None, _UnlessNull] = None
    delta: Annotated[Answer | None, _UnlessNull] = None
    finish_reason: Literal["stop"] | None = None


class Usage(BaseModel):
    """Pictures are not counted in tokens."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0


class Completion(BaseModel):
    id: str = Field(default_factory=lambda: f"chatcmpl-{random_id()}")
    object: Literal["chat.completion", "chat.completion.chunk"] = "chat.completion"
    created: int = Field(default_factory=lambda: int(time.time()))
    model: str = MODEL
    choices: list[Choice] = []
    usage: Annotated[Usage | None, _UnlessNull] = None
    frame: Annotated[FrameView | None, _UnlessNull] = None


Ending = Callable[[], Awaitable[tuple[str, FrameView | None]]]


@router.get("/models")
async def list_models() -> Models:
    return Models()


@router.get("/models/{model}")
async def read_model(model: str) -> Model:
    if model != MODEL:
        raise ApiError(404, "model_not_found", f"The only model here is {MODEL!r}, not {model[:80]!r}.", "model")
    return Model()


@router.post("/chat/completions", response_model=Completion, responses=streams("The answer, or its chunks."))
async def complete_chat(
    chat: ChatRequest,
    request: Request,
    theater: Owned,
    service: Shared,
    links: Linked,
    stack: UntilSent,
    x_theatergen_task: Task = "",
) -> Completion | Response:
    """Play the last message as a turn, and answer with a Markdown link to its picture."""
    await read_model(chat.model)
    if x_theatergen_task or is_task(chat):

        async def task_answer() -> tuple[str, None]:
            return answer_task(chat), None

        return await _respond(chat, request, None, task_answer)
    if chat.question.role != "user":
        raise InputError("The last message must be the user's.")
    token = last_token(chat.answers)
    parent = await run_in_threadpool(_frame, theater, token) if token else None
    content = token, chat.question.model_dump()
    text = chat.question.text and Line.said(chat.question.text).text  # checked before anyone is cast
    exchange = await attend(request, theater, content, not parent, stack)
    story = theater.story(parent.story if parent else orders.story_name(text, exchange.id))
    prepared = exchange.once(partial(_order, chat, story, parent, text, theater, service))
    order = orders.Order(**await while_connected(request, prepared))
    follows = await run_in_threadpool(order.parent_in, story)
    job = exchange.job = await service.queued(lambda: order.submit(story, text, follows, exchange.id))

    async def turn_answer() -> tuple[str, FrameView]:
        frame = await outcome(job)
        exchange.delivered = not await request.is_disconnected()
        parts = [plain(order.preface), message_of(frame, links)]
        if order.preface and follows and frame.reply is not None:
            parts.append(message_of(follows, links))  # or the next message would not find who was just cast
        return "\n\n".join(filter(None, parts)), FrameView.of(frame, links)

    return await _respond(chat, request, job, turn_answer)


def _frame(theater: Theater, token: str) -> Frame:
    if not (frame := theater.linked(token)):
        raise ApiError(404, "story_not_found", "This chat's story was deleted, or is another key's. Start a new chat.")
    return frame


async def _order(
    chat: ChatRequest, story: Story, parent: Frame | None, text: str, theater: Theater, service: Service
) -> dict[str, Any]:
    if photos := await run_in_threadpool(chat.question.photos):
        return vars(await service.chore(theater.owner, lambda: orders.from_photos(story, parent, text, photos)))
    return vars(await run_in_threadpool(orders.from_words, story, parent, text))


async def _respond(
    chat: ChatRequest, request: Request, job: JobHandle[Frame] | None, ending: Ending
) -> Completion | Response:
    if chat.stream:
        return event_stream(_chunks(job, ending, bool(chat.stream_options and chat.stream_options.include_usage)))
    content, frame = await while_connected(request, ending())
    choice = Choice(message=Answer(role="assistant", content=content), finish_reason="stop")
    return Completion(choices=[choice], usage=Usage(), frame=frame)


async def _chunks(job: JobHandle[Frame] | None, ending: Ending, with_usage: bool) -> AsyncIterator[Event]:
    head = Completion(object="chat.completion.chunk")

    def chunk(*choices: Choice, **more: object) -> Event:
        return {"data": head.model_copy(update={"choices": list(choices), **more}).model_dump_json()}

    yield chunk(Choice(delta=Answer(role="assistant", content="")))
    if job:
        steps = dict(STEPS)
        async with aclosing(job.aevents()) as events:
            async for event in events:
                if step := steps.pop(event.node, None):
                    yield chunk(Choice(delta=Answer(reasoning_content=f"{step}\n")))
    try:
        content, frame = await ending()
    except ApiError as error:
        yield {"data": Failure(error=error.problem).model_dump_json()}
    else:
        yield chunk(Choice(delta=Answer(content=content)))
        yield chunk(Choice(delta=Answer(), finish_reason="stop"), frame=frame)
        if with_usage:
            yield chunk(usage=Usage())
    yield {"data": "[DONE]"}
