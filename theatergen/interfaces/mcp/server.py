"""The server: its list of tools, and how a call is answered in time."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import anyio
from anyio import to_thread
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette

from theatergen import InputError, Theater
from theatergen.interfaces.mcp.results import shown, words
from theatergen.interfaces.mcp.retries import Owed
from theatergen.interfaces.toolkit.limits import PATIENCE, PICTURE_KB
from theatergen.interfaces.toolkit.picture_tools import PICTURE_TOOLS
from theatergen.interfaces.toolkit.pictures import photo_folder
from theatergen.interfaces.toolkit.story_tools import STORY_TOOLS
from theatergen.interfaces.toolkit.tool import Call, Job, Result, Tool

TheaterFor = Callable[[Mapping[str, str]], Theater]
Context = ServerRequestContext[Any, Any]

INSTRUCTIONS = (
    "Draws the pictures of a story, whose characters stay the same from one picture to the next. "
    "Use one `story` name for the whole conversation, and ask only for what changes."
)
STORY = {
    "type": "string",
    "description": 'Invent a distinctive name, such as "fox-lantern-4817", and keep it to continue that story.',
}
COLLECT = types.Tool(
    name="collect",
    description="Wait for a picture that was still being drawn, and show it.",
    input_schema={"type": "object", "properties": {"job": {"type": "string"}}, "required": ["job"]},
    annotations=types.ToolAnnotations(read_only_hint=True),
)
RETRIED = "This repeats a call that had not been answered, so it was done only once. To do it twice, call again."


@dataclass
class _Desk:
    theater_for: TheaterFor
    tools: dict[str, type[Tool]]
    photos: Path | None
    patience: float
    most_bytes: int
    explain: Callable[[Exception], str]
    doors: WeakValueDictionary[tuple[str, str], asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*map(_listed, self.tools.values()), COLLECT])

    async def call_tool(self, context: Context, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            theater = self.theater_for(context.request.headers if context.request else {})
            arguments = dict(request.arguments or {})
            # Threads would not keep the order in which a story's calls came.
            async with self.doors.setdefault((theater.owner, str(arguments.get("story"))), asyncio.Lock()):
                job, retried = await to_thread.run_sync(self._job, theater, request.name, arguments)
            answer = await self._answer(theater, job, context)
        except MCPError:
            raise
        except Exception as error:  # left to the SDK, its words would reach the client unscreened
            return words(self.explain(error), error=True)
        if retried and job.finished:
            answer.content.append(types.TextContent(text=RETRIED))
        return answer

    def _job(self, theater: Theater, name: str, arguments: dict[str, Any]) -> tuple[Job, bool]:
        if name == COLLECT.name:
            if not (job := theater.job(str(arguments.get("job")))):
                raise InputError("There is no such job, or it is long past. Call `show` to see where the story is.")
            return job, False
        if name not in self.tools:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool called {name[:80]!r}.")
        if not isinstance(story := arguments.pop("story", None), str):
            raise InputError("Give the `story` a name, and use the same one in every call.")
        tool = self.tools[name].read(arguments)
        return Owed(theater, story).job(tool, lambda id: tool.start(Call(theater, story, id, photos=self.photos)))

    async def _answer(self, theater: Theater, job: Job, context: Context) -> types.CallToolResult:
        """A client that cancels may only have timed out, so the job goes on, and its result stays owed."""
        with anyio.move_on_after(self.patience):
            await _relay_progress(job, context)
        if not job.finished:
            text = f'It is not ready yet. Call `collect` with the job "{job.id}". Do not ask for it again.'
            return words(text, data={"job": job.id})
        owed, local = Owed(theater, job.story), context.request is None
        if job.status != "done":
            await to_thread.run_sync(owed.settle, job)
        answer = await to_thread.run_sync(lambda: shown(Result.of(job, theater), self.most_bytes, local))
        await to_thread.run_sync(owed.settle, job)  # which a cancelled call does not reach
        return answer


async def _relay_progress(job: Job, context: Context) -> None:
    count = 0  # progress must only rise, and a turn's steps are not known beforehand
    async with aclosing(job.aevents()) as events:
        async for event in events:
            count += 1
            steps = f"{event.done}/{event.total}" if event.total else ""
            message = " ".join(filter(None, [event.node, event.subject[:80], steps]))
            await context.session.report_progress(count, message=message)


def _listed(tool: type[Tool]) -> types.Tool:
    schema = tool.parameters()
    schema |= {"properties": {"story": STORY, **schema["properties"]}, "required": ["story", *schema["required"]]}
    hints = types.ToolAnnotations(read_only_hint=not tool.changes_story, destructive_hint=False, open_world_hint=False)
    return types.Tool(name=tool.tool_name(), description=tool.description(), input_schema=schema, annotations=hints)


def mcp_server(
    theater_for: TheaterFor,
    *,
    photos: str | Path | None = None,
    picture_tools: bool = False,
    patience: float = PATIENCE,
    picture_kb: int = PICTURE_KB,
    explain: Callable[[Exception], str] = str,
) -> Server[None]:
    """`theater_for` is given each request's HTTP headers, or none on stdio, and returns the caller's theater."""
    tools = {tool.tool_name(): tool for tool in STORY_TOOLS + PICTURE_TOOLS * picture_tools}
    desk = _Desk(theater_for, tools, photo_folder(photos), patience, picture_kb * 1000, explain)
    return Server(
        "theatergen",
        version=version("theatergen"),
        instructions=INSTRUCTIONS,
        on_list_tools=desk.list_tools,
        on_call_tool=desk.call_tool,
    )


def http_app(theater_for: TheaterFor, *, stateless: bool = False, **settings: Any) -> Starlette:
    """Streamable HTTP at whatever path leads to it, with the settings of `mcp_server`.

    It checks no key, Host or Origin. The app that mounts it does, and runs its lifespan. Where several processes
    share the requests it must be `stateless`, so that it gives older clients no session.
    """
    from theatergen.interfaces.http.errors import logged  # whose package imports this one

    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server = mcp_server(theater_for, explain=lambda error: logged(error).problem.message, **settings)
    return server.streamable_http_app(
        streamable_http_path="/{path:path}", transport_security=unchecked, stateless_http=stateless
    )


async def serve_stdio(server: Server[None]) -> None:
    """Until the client closes its end. Meanwhile the SDK sends all else that is printed to stderr."""
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
