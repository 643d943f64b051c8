"""The command that serves a theater over HTTP."""

import logging
import os
import socket
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from theatergen import InputError, Theater
from theatergen.cluster.cluster import Cluster
from theatergen.interfaces.cli.files import read_text
from theatergen.interfaces.cli.options import Device, Home, Llm, Models, PlanOnly, Ray, Seed
from theatergen.interfaces.cli.terminal import warn
from theatergen.theater import MOST_WAITING

LAST_ANSWERS = 5  # seconds for which a stopping server finishes what it was asked


def serve(
    host: Annotated[str, Option(help="The address to listen on. Beyond loopback it needs keys.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    keys_file: Annotated[
        Path | None, Option(help="NAME:KEY on each line, beside those in THEATERGEN_API_KEYS.")
    ] = None,
    public_url: Annotated[
        str | None, Option(help="What links start with.", show_default="the request's address")
    ] = None,
    allow_host: Annotated[list[str] | None, Option(help="A name to answer to, such as host.docker.internal.")] = None,
    allow_origin: Annotated[list[str] | None, Option(help="A site whose pages may call the API.")] = None,
    max_upload_mb: Annotated[int, Option(min=1, help="The limit of a request that may hold photos.")] = 48,
    most_waiting: Annotated[int, Option(help="How many jobs of one key may wait.")] = MOST_WAITING,
    release_after: Annotated[float | None, Option(min=1, help="Unload the models after so many idle seconds.")] = None,
    models: Models = None,
    llm: Llm = None,
    seed: Seed = None,
    home: Home = None,
    device: Device = None,
    ray: Ray = None,
    plan_only: PlanOnly = False,
) -> None:
    """Serve the studio, OpenAI's chat and image APIs, a REST API and MCP."""
    import uvicorn

    from theatergen.interfaces.http.app import create_app
    from theatergen.interfaces.http.settings import KEYS_VARIABLE, Settings, read_keys

    filed = read_text(keys_file) if keys_file else ""
    keys = read_keys(f"{os.environ.get(KEYS_VARIABLE, '')}\n{filed}")
    if keys_file and not keys:
        raise InputError(f"{keys_file} holds no keys.")
    settings = Settings(keys, public_url, allow_host or (), allow_origin or (), max_upload_mb, release_after)
    settings.check_reach(host)
    theater = Theater(
        models, llm, home, seed=seed, device=device, plan_only=plan_only, most_waiting=most_waiting, ray=ray
    )
    app = create_app(theater, settings)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # An access log would hold the links, which are secrets.
    config = uvicorn.Config(app, access_log=False, log_config=None, ws="none", timeout_graceful_shutdown=LAST_ANSWERS)
    cluster = nullcontext() if ray is None else Cluster(ray, device)  # joined now, so that a wrong address fails now
    with _listening(host, port) as listener, cluster, closing(theater):
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        warn(f"Serving on {url}. Open it in a browser for the studio. Ctrl-C stops it.")
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # asyncio sets it only on sockets of its own
    return listener
