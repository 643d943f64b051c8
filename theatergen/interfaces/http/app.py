"""The routes, and what stands in front of them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from theatergen import Theater
from theatergen.interfaces.http.compatible import chat, images
from theatergen.interfaces.http.errors import logged
from theatergen.interfaces.http.guard import Guard
from theatergen.interfaces.http.metrics import Timing
from theatergen.interfaces.http.rest import (
    backstage,
    boards,
    cast,
    examples,
    jobs,
    pictures,
    scripts,
    status,
    stories,
    turns,
)
from theatergen.interfaces.http.service import Service
from theatergen.interfaces.http.settings import Settings
from theatergen.interfaces.http.studio import studio_routes
from theatergen.interfaces.mcp import http_app


def create_app(theater: Theater, settings: Settings | None = None) -> FastAPI:
    """An ASGI app. When it stops, its unfinished jobs are cancelled, or on a shared ledger left to the others."""
    settings = settings or Settings()
    service = Service(theater, settings)
    mcp = http_app(service.theater_at_work, stateless=theater.shared)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp.router.lifespan_context(mcp), AsyncExitStack() as stack:
            stack.callback(theater.close)
            loop = asyncio.get_running_loop()
            theater.stand_by(lambda job: loop.call_soon_threadsafe(lambda: service.follow(job)))
            if settings.release_after:
                stack.callback(asyncio.create_task(service.release_when_idle(settings.release_after)).cancel)
            yield

    middleware = [Middleware(Timing, service.metrics), Middleware(Guard, service)]
    if origins := [origin.lower() for origin in settings.origins]:
        exposed = ["Retry-After", "Content-Disposition"]
        middleware.insert(1, Middleware(CORSMiddleware, origins, ["*"], ["*"], expose_headers=exposed))
    app = FastAPI(
        title="TheaterGen",
        version=status.VERSION,
        lifespan=lifespan,
        middleware=middleware,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # FastAPI's pages load their scripts from another host
        redoc_url=None,
    )
    app.state.service = service
    keyed = [Depends(HTTPBearer(auto_error=False))]  # for the OpenAPI document; the guard checks the key
    rest = stories, turns, jobs, cast, boards, backstage, scripts, examples
    for prefix, modules in {"/v1": (chat, images), "/api": rest}.items():
        for module in modules:
            app.include_router(module.router, prefix=prefix, dependencies=keyed)
    app.include_router(pictures.router)
    app.include_router(status.router)
    app.router.routes += [Route("/mcp", mcp, name="mcp"), *studio_routes(settings)]
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    return logged(error).response()
