"""The toolkit as tools for `create_agent` and `ToolNode`."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import ToolRuntime

from theatergen import TheaterError
from theatergen.interfaces.langchain.conversation import Theaters, Venue, attachments, parent, reporter
from theatergen.interfaces.langchain.order import Order
from theatergen.interfaces.toolkit.picture_tools import PICTURE_TOOLS
from theatergen.interfaces.toolkit.pictures import photo_folder
from theatergen.interfaces.toolkit.story_tools import STORY_TOOLS
from theatergen.interfaces.toolkit.tool import Call, Job, Result, Tool
from theatergen.interfaces.toolkit.waiting import afollowed, followed
from theatergen.memory.cache import digest
from theatergen.memory.records import random_id
from theatergen.renderers.job import Report

Runtime = ToolRuntime[Any, Any]
Answer = tuple[str, dict[str, Any]]


def story_tools(theater: Theaters, *, story: str | None = None, photos: str | Path | None = None) -> list[BaseTool]:
    """say, direct, stage, cast, undo, show and storyboard, on `story` or else on the one named by the thread id."""
    return _Kit(STORY_TOOLS, Venue(theater, story), photo_folder(photos)).tools()


def picture_tools(theater: Theaters, *, story: str | None = None, photos: str | Path | None = None) -> list[BaseTool]:
    """draw, detect, segment and lineart. They may read a story's pictures, and need no story."""
    return _Kit(PICTURE_TOOLS, Venue(theater, story), photo_folder(photos), threadless="sketches").tools()


class _Tool(StructuredTool):
    def _parse_input(self, tool_input: str | dict[str, Any], tool_call_id: str | None) -> dict[str, Any]:
        """LangChain injects no call id under a JSON schema, and would mix the model's arguments with its own."""
        arguments = dict(tool_input) if isinstance(tool_input, dict) else {"text": tool_input}
        runtime = arguments.pop("runtime", None)
        return {"arguments": arguments, "id": tool_call_id, "runtime": runtime}


@dataclass(frozen=True)
class _Kit:
    kinds: Sequence[type[Tool]]
    venue: Venue
    photos: Path | None
    threadless: str | None = None
    order: Order = field(default_factory=Order)

    def tools(self) -> list[BaseTool]:
        return [self._tool(kind) for kind in self.kinds]

    def _tool(self, kind: type[Tool]) -> BaseTool:
        def start(arguments: dict[str, Any], call: Call) -> Job:
            with self.order.passing(call.id):
                return kind.read(arguments).start(call)

        def run(arguments: dict[str, Any], id: str | None, runtime: Runtime, config: RunnableConfig) -> Answer:
            call, earlier, report = self._call(id, runtime, config)
            for pause in self.order.pauses(earlier):
                time.sleep(pause)
            with _as_tool_error():
                followed(job := start(arguments, call), report)
                result = Result.of(job, call.theater)
            return result.text, result.data

        async def arun(arguments: dict[str, Any], id: str | None, runtime: Runtime, config: RunnableConfig) -> Answer:
            call, earlier, report = self._call(id, runtime, config)
            for pause in self.order.pauses(earlier):
                await asyncio.sleep(pause)
            with _as_tool_error():
                await afollowed(job := start(arguments, call), report)
                result = await asyncio.to_thread(Result.of, job, call.theater)
            return result.text, result.data

        return _Tool(
            name=kind.tool_name(),
            description=kind.description(),
            args_schema=kind.parameters(),
            func=run,
            coroutine=arun,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )

    def _call(self, id: str | None, runtime: object, config: RunnableConfig) -> tuple[Call, list[str], Report]:
        """The call, the ids of those that must go before it, and where its progress goes."""
        theater, story = self.venue.theater(config), self.venue.story_name(config, self.threadless)
        in_graph = runtime if isinstance(runtime, ToolRuntime) else None
        messages = _messages(in_graph.state) if in_graph else []
        request = _Request.of(id or random_id(), messages, {kind.tool_name() for kind in self.kinds})

        def key(id: str) -> str:
            return digest(theater.owner, story, request.message, id)  # some providers number each message's calls anew

        call = Call(theater, story, key(request.id), request.parent, attachments(messages), self.photos)
        report = reporter(in_graph.stream_writer if in_graph else lambda _: None, story)
        return call, [*map(key, request.earlier)], report


@dataclass(frozen=True)
class _Request:
    """A tool call's place in its conversation."""

    id: str
    message: str | None = None
    parent: str | None = None
    earlier: Sequence[str] = ()  # this kit's unanswered calls in the same message

    @classmethod
    def of(cls, id: str, messages: Sequence[BaseMessage], names: set[str]) -> _Request:
        for place, message in reversed([*enumerate(messages)]):
            calls = message.tool_calls if isinstance(message, AIMessage) else []
            if id in (ids := [call["id"] for call in calls]):
                answered = {m.tool_call_id for m in messages[place:] if isinstance(m, ToolMessage)}
                before = [call["id"] or "" for call in calls[: ids.index(id)] if call["name"] in names]
                follows = None if before else parent(messages[:place])
                return cls(id, message.id, follows, [other for other in before if other not in answered])
        return cls(id)


def _messages(state: Any) -> list[BaseMessage]:
    found = state.get("messages", []) if isinstance(state, dict) else getattr(state, "messages", state)
    return [message for message in found if isinstance(message, BaseMessage)] if isinstance(found, list) else []


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except TheaterError as error:
        raise ToolException(str(error)) from error
