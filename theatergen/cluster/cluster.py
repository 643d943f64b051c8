"""A Ray cluster: how many workers fit on it, and keeping them all busy."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Self

from theatergen.cluster.connection import LOCAL, check_address, connection
from theatergen.cluster.replica import AT_ONCE
from theatergen.errors import InputError, JobCancelledError
from theatergen.renderers.job import Progress, Report

MOST_WORKERS = 1_000  # that Serve may ask a growing cluster for
MOST_SPREAD = 256  # dialogues in hand
patient = ContextVar("patient", default=False)  # whether to wait for a full cluster, and not be refused


@dataclass(frozen=True)
class Sizing:
    gpus: int  # of a worker
    threads: int
    room: int  # for workers, on the machines that are there now
    most: int


class Cluster:
    """It is joined when it is first needed."""

    def __init__(self, address: str, device: str | None = None) -> None:
        check_address(address)
        if device not in (None, "cpu", "cuda", "mps"):
            raise InputError(f"Ray gives each worker its own GPU, so the device is cpu, cuda or mps, not {device!r}.")
        self.address, self.device = address, device
        self._most, self._threads = _setting("THEATERGEN_WORKERS"), _setting("THEATERGEN_THREADS")
        self._joined, self._lock = False, threading.Lock()

    def __enter__(self) -> Self:
        self.join()
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()

    def join(self) -> None:
        with self._lock:
            if not self._joined:
                connection.join(self.address)
                self._joined = True

    def leave(self) -> None:
        with self._lock:
            if self._joined:
                self._joined = False
                connection.leave()

    def sizing(self) -> Sizing:
        """A worker for each GPU. Without any, each takes half of the largest machine's cores."""
        self.join()
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cores, cards = ([int(node.get(kind, 0)) for node in nodes] for kind in ("CPU", "GPU"))
        gpus = int(self.device == "cuda" or (self.device is None and any(cards)))
        threads = self._threads or max(1, max(cores) // ((gpus and max(cards)) or 2))
        room = sum(cards) if gpus else sum(count // threads for count in cores)
        if self.address == LOCAL and not room:
            lacking = "no GPU" if gpus else f"fewer than {threads} cores"
            raise InputError(f"This machine has {lacking}, so no worker fits on it.")
        most = min(self._most or MOST_WORKERS, room if self.address == LOCAL else MOST_WORKERS)
        return Sizing(gpus, threads, min(room, most), most)


def spread[T](cluster: Cluster | None, work: Callable[[T, Report], object], items: Iterable[T]) -> None:
    """Do `work` on as many items at once as the cluster takes. Each is given a report, which raises to stop it.

    Without a cluster this is a loop. With one too, the first item that fails is the one to raise: those before it
    are finished, and later ones are stopped.
    """
    if not cluster:
        for item in items:
            work(item, lambda _: None)
        return
    running, failures = dict[Future[object], int](), dict[int, BaseException]()

    def report(number: int, _: Progress) -> None:
        if any(failed < number for failed in [*failures]):
            raise JobCancelledError("The job was cancelled.")

    def settle_one() -> None:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            number = running.pop(future)
            if error := future.exception():
                failures[number] = error

    with ThreadPoolExecutor(MOST_SPREAD, initializer=partial(patient.set, True)) as threads:
        try:
            for number, item in enumerate(items):
                while len(running) >= min(MOST_SPREAD, AT_ONCE * max(1, cluster.sizing().room)):
                    settle_one()
                if failures:
                    break
                running[threads.submit(work, item, partial(report, number))] = number
            while running:
                settle_one()
        except BaseException as error:  # Ctrl-C stops them all
            failures[-1] = error
    if failures:
        raise failures[min(failures)]


def _setting(name: str) -> int | None:
    if not (text := os.environ.get(name)):
        return None
    if not (text.isdecimal() and len(text) < 7 and int(text)):
        raise InputError(f"{name} is a whole number from 1, not {text[:40]!r}.")
    return int(text)
