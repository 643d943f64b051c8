"""The Ray Serve deployment of one set of models, and calls to it. Serve queues, routes and scales."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from typing import Any

from theatergen.cluster.cluster import Cluster, patient
from theatergen.cluster.replica import AT_ONCE, Ending, Replica
from theatergen.errors import BusyError, JobCancelledError, ModelError
from theatergen.memory.cache import digest
from theatergen.renderers.job import Progress, Report

MOST_QUEUED = 16  # tasks of one process that no worker has room for
MOST_TRIES = 3  # at a task whose workers die
PULSE = 2  # seconds between reports that a task is waiting, by which it can be cancelled meanwhile
WAITING = Progress("waiting", "for a worker")
QUIET = {"log_level": "WARNING", "enable_access_log": False}


class Workers[Kit]:
    """Each keeps what `load` returns. Callers who give the same `identity` share them, from any process."""

    def __init__(self, cluster: Cluster, load: Callable[[], Kit], *identity: object) -> None:
        self.name = f"theatergen-{digest(version('theatergen'), cluster.device, *identity)[:16]}"
        self._cluster, self._load = cluster, load
        self._handle: Any = None
        self._calls, self._closed, self._changed = 0, False, threading.Condition()

    def run[T](self, task: Callable[[Kit, Report], T], report: Report, *, insist: bool = False) -> T:
        """The task is pickled, and run again if its worker dies. If `report` raises, it is stopped.

        A full cluster is waited for by those who `insist` and in `spread`. Others get a BusyError.
        """
        with self._call() as handle:
            from ray import cloudpickle
            from ray.exceptions import ObjectLostError, RayActorError, WorkerCrashedError
            from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError

            pickled, deaths = cloudpickle.dumps(task), 0
            while deaths < MOST_TRIES:
                try:
                    ending = self._ending(handle, pickled, report)
                except RayActorError, WorkerCrashedError, ObjectLostError:
                    deaths += 1
                except BackPressureError:
                    if not (insist or deaths or patient.get()):
                        raise BusyError("Every worker is busy, and their queue is full. Try again shortly.") from None
                    self._check_open()
                    report(WAITING)
                    time.sleep(PULSE)
                except DeploymentUnavailableError:
                    self._handle = None  # so that the next call deploys them again
                    raise ModelError(f"The workers cannot start: {_failure(self.name)}") from None
                else:
                    if ending.error:
                        raise ending.error
                    value: T = ending.value
                    return value
        raise ModelError(f"{MOST_TRIES} workers in turn died at this task. They may have too little memory.")

    def close(self) -> None:
        """Stop this process's calls for good. The workers stay for others, unless the cluster was started here."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._calls)
            self._cluster.leave()

    @contextmanager
    def _call(self) -> Iterator[Any]:
        with self._changed:
            self._check_open()
            handle = self._handle = self._handle or self._deployed()
            self._calls += 1
        try:
            yield handle
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()

    def _check_open(self) -> None:
        if self._closed:
            raise JobCancelledError("The job was cancelled, because its theater is closed.")

    def _ending(self, handle: Any, task: bytes, report: Report) -> Ending:
        taken = False
        with closing(_messages(handle, task)) as messages:
            for message in messages:
                self._check_open()
                if isinstance(message, Ending):
                    return message
                if message is None:
                    taken = True
                elif not (taken and message is WAITING):
                    report(message)
        raise AssertionError("A worker's last message is its ending.")

    def _deployed(self) -> Any:
        """Deploying what is there already would replace every worker."""
        sizing = self._cluster.sizing()
        from ray import serve

        logging.getLogger("ray.serve").addFilter(_is_error)
        if not _is_deployed(self.name):
            with _alone():
                if not _is_deployed(self.name):
                    serve.start(proxy_location="Disabled", logging_config=QUIET)
                    deployment = serve.deployment(
                        Replica,
                        ray_actor_options={"num_gpus": sizing.gpus, "num_cpus": 0 if sizing.gpus else sizing.threads},
                        max_ongoing_requests=AT_ONCE,
                        max_queued_requests=MOST_QUEUED,
                        autoscaling_config={
                            "min_replicas": 0,
                            "initial_replicas": max(1, sizing.room),
                            "max_replicas": sizing.most,
                            "target_ongoing_requests": 1,
                            "upscale_delay_s": 5,
                            "look_back_period_s": 15,
                            "downscale_delay_s": 60,
                            "downscale_to_zero_delay_s": 300,
                        },
                        logging_config=QUIET,
                    )
                    target = serve.RunTarget(deployment.bind(self._load, sizing.threads), self.name, route_prefix=None)
                    serve.run_many([target], wait_for_applications_running=False)
        return serve.get_deployment_handle(Replica.__name__, self.name).options(stream=True)


def _messages(handle: Any, task: bytes) -> Generator[Progress | Ending | None]:
    """What the worker says, and `WAITING` whenever it says nothing for a while."""
    response = handle.remote(task)
    with ThreadPoolExecutor(1) as reader:  # Serve's reads have no timeout, and refuse a notebook's thread
        try:
            while True:
                message = reader.submit(next, response)
                while not wait([message], PULSE).done:
                    yield WAITING
                if isinstance(message.result(), Ending):
                    response = None
                yield message.result()
        finally:
            if response is not None:
                response.cancel()


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


def _application(name: str) -> Any:
    from ray import serve

    return serve.status().applications.get(name)


def _is_deployed(name: str) -> bool:
    return bool(found := _application(name)) and found.status not in ("DEPLOY_FAILED", "DELETING")


def _failure(name: str) -> str:
    found = _application(name)
    return " ".join(" ".join(one.message for one in found.deployments.values()).split())[-400:] if found else "deleted"


@contextmanager
def _alone() -> Iterator[None]:
    """A lock over the cluster: only one actor can have a name, and it dies with the process that made it."""
    import ray

    while True:
        with suppress(ValueError):
            lock = ray.remote(type("Lock", (), {})).options(name="deploying", namespace="theatergen").remote()
            break
        time.sleep(1)
    try:
        yield
    finally:
        ray.kill(lock)
