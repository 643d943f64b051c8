"""A worker: a Ray Serve replica that keeps one set of models, and runs whatever it is sent with them."""

import asyncio
import os
import pickle
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

from theatergen.agents.screenwriter import InvalidReplyError
from theatergen.errors import JobCancelledError, TheaterError
from theatergen.renderers.job import Progress

AT_ONCE = 4  # tasks on one worker, whose drawings may share a batch
STEP_SECONDS = 0.25  # between reports that say only that another step is done


@dataclass(frozen=True)
class Ending:
    value: Any = None
    error: Exception | None = None


class Replica:
    def __init__(self, load: Callable[[], object], threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)  # torch is yet to be imported
        _listen_on_own_address()
        # By the first task, so that its caller is the one to learn why the models cannot be had.
        self._load, self._loading = cache(load), threading.Lock()
        self._threads = ThreadPoolExecutor(AT_ONCE)

    async def __call__(self, task: bytes) -> AsyncIterator[Progress | Ending | None]:
        """None, to say that the task is taken, then its progress, and then its ending."""
        loop, messages, abandoned = asyncio.get_running_loop(), asyncio.Queue[Progress | None](), threading.Event()
        due = 0.0

        def report(progress: Progress) -> None:
            nonlocal due
            if abandoned.is_set():
                raise JobCancelledError("The job was cancelled.")
            if time.monotonic() > due or progress.image or not 0 < progress.done < progress.total:
                due = time.monotonic() + STEP_SECONDS
                loop.call_soon_threadsafe(messages.put_nowait, progress)

        running = loop.run_in_executor(self._threads, self._run, task, report)
        running.add_done_callback(lambda _: messages.put_nowait(None))
        try:
            yield None
            while progress := await messages.get():
                yield progress
            yield await running
        finally:
            abandoned.set()
            running.cancel()

    def _run(self, task: bytes, report: Callable[[Progress], None]) -> Ending:
        try:
            with self._loading:
                kit, work = self._load(), pickle.loads(task)  # here, since imports would hold up Serve's health checks
            return Ending(work(kit, report))
        except (TheaterError, InvalidReplyError) as error:  # raised, Ray would wrap them and log the users' words
            return Ending(error=error)


def _listen_on_own_address() -> None:
    """Serve opens a gRPC port on every interface for each replica, and has no setting for it."""
    import ray
    from ray._common.network_utils import build_address
    from ray.serve._private import replica

    add_port, own = replica.add_port_to_grpc_server, build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port(server, own)
