"""Work that goes on while its caller does not wait, and the order in which it is done."""

import asyncio
import queue
import threading
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from theatergen.errors import BusyError, JobCancelledError
from theatergen.memory.cache import digest
from theatergen.renderers.job import Progress, Report

Status = Literal["queued", "running", "done", "failed", "cancelled"]
Watcher = Callable[[Progress | None], object]  # None is the end

RUNNING, RUNNING_PER_OWNER = 8, 2  # they draw one at a time, but can wait on language models together
REMEMBERED = 256  # finished jobs


def job_id(owner: str, story: str, key: str) -> str:
    return digest(owner, story, key)[:32]


def status_of(ending: object) -> Status:
    return (
        "cancelled"
        if isinstance(ending, JobCancelledError)
        else "failed"
        if isinstance(ending, BaseException)
        else "done"
    )


def step_of(progress: Progress) -> object:
    """Of the events that share this, a late watcher needs only the last."""
    return progress.node, progress.subject, progress.character, progress.image is None


def check_room(most_waiting: int, own: int, everyone: int) -> None:
    """One story may fill only a quarter of its owner's queue."""
    if everyone >= most_waiting or own >= max(1, most_waiting // 4):
        raise BusyError(f"{own} of this story's jobs are waiting, and {everyone} in all. Try again shortly.")


class JobHandle[T]:
    """Await it, wait for its `result`, or watch its `events`. Only `cancel` stops the work."""

    def __init__(self, id: str, owner: str, story: str, asked: str, work: Callable[[Report], T] | None = None) -> None:
        self.id, self.owner, self.story = id, owner, story
        self.asked = asked  # the words that started it
        self._work = work
        self._future = Future[T]()
        self._future.set_running_or_notify_cancel()  # or a caller who stops waiting would cancel it for all
        self._started = self._stopping = False
        self._latest: dict[object, Progress] = {}
        self._watchers: list[Watcher] = []
        self._lock = threading.RLock()

    @property
    def status(self) -> Status:
        if not self._future.done():
            return "running" if self._started else "queued"
        return status_of(self.error)

    @property
    def error(self) -> BaseException | None:
        """What a failed or cancelled job raised. Each `result` would raise it again, and lengthen its traceback."""
        return self._future.exception() if self.finished else None

    @property
    def finished(self) -> bool:
        return self._future.done()

    def result(self, timeout: float | None = None) -> T:
        """Raises what the job raised, or `TimeoutError`."""
        return self._future.result(timeout)

    def __await__(self) -> Generator[Any, None, T]:
        return asyncio.wrap_future(self._future).__await__()

    def cancel(self) -> None:
        """Stop at the next denoising step. A turn that is already being committed ends as `done`."""
        with self._lock:
            self._stopping = True
            if not (self._started or self.finished):
                self._end(JobCancelledError("The job was cancelled."))

    def events(self) -> Generator[Progress]:
        """The last event of each step so far, and then every new one until the job ends."""
        events = queue.SimpleQueue[Progress | None]()
        with self._watched(events.put):
            yield from iter(events.get, None)

    async def aevents(self) -> AsyncGenerator[Progress]:
        events, loop = asyncio.Queue[Progress | None](), asyncio.get_running_loop()
        with self._watched(lambda event: loop.call_soon_threadsafe(events.put_nowait, event)):
            while event := await events.get():
                yield event

    @contextmanager
    def _watched(self, watcher: Watcher) -> Iterator[None]:
        with self._lock:
            for event in [None] if self.finished else self._latest.values():
                watcher(event)
            self._watchers.append(watcher)
        try:
            yield
        finally:
            with self._lock:
                self._watchers.remove(watcher)

    def _run(self) -> None:
        with self._lock:
            work, self._started = self._work, True
        if not work:
            return
        try:
            self._end(work(self._report))
        except BaseException as error:  # it belongs to whoever asks for the result
            self._end(error)

    def _report(self, progress: Progress) -> None:
        with self._lock:
            if self._stopping:
                raise JobCancelledError("The job was cancelled.")
            self._latest[step_of(progress)] = progress
            self._tell(progress)

    def _end(self, ending: T | BaseException) -> None:
        with self._lock:
            if isinstance(ending, BaseException):
                self._future.set_exception(ending)
            else:
                self._future.set_result(ending)
            self._work, self._latest = None, {}
            self._tell(None)

    def _tell(self, event: Progress | None) -> None:
        for watcher in [*self._watchers]:
            with suppress(RuntimeError):  # its event loop has closed
                watcher(event)


Heir = Callable[[JobHandle[Any]], object]  # is told of each job that is taken over from another process


class Queue(Protocol):
    def submit[T](
        self, owner: str, story: str, key: str, work: Callable[[Report], T], asked: str = "", task: object = None
    ) -> JobHandle[T]:
        """The same key gives the same job, unless that failed or was cancelled.

        A `task` is the work as data, from which another process could do it.
        """

    def job(self, owner: str, id: str) -> JobHandle[Any] | None: ...
    def jobs(self, owner: str) -> list[JobHandle[Any]]: ...
    def unfinished(self, owner: str, story: str) -> list[JobHandle[Any]]: ...
    def stand_by(self, heir: Heir) -> None: ...
    def forget(self, owner: str, story: str) -> None: ...
    def close(self) -> None: ...


class JobQueue:
    """A story's jobs run one by one, in order. Owners take turns, and so do each owner's stories."""

    def __init__(self, most_waiting: int, width: int = 0) -> None:
        """Where many can draw at once, `width` is how many may run, be they of one owner or of several."""
        self._most_waiting, self._width, self._share = most_waiting, width or RUNNING, width or RUNNING_PER_OWNER
        self._waiting = OrderedDict[str, OrderedDict[str, deque[JobHandle[Any]]]]()
        self._running = set[tuple[str, str]]()
        self._known = OrderedDict[str, JobHandle[Any]]()
        self._lock = threading.Lock()

    def submit[T](
        self, owner: str, story: str, key: str, work: Callable[[Report], T], asked: str = "", task: object = None
    ) -> JobHandle[T]:
        id = job_id(owner, story, key)
        with self._lock:
            known = self._known.get(id)
            if known and (known.status == "done" or not (known.finished or known._stopping)):
                return known
            self._check_room(owner, story)
            self._known.pop(id, None)
            job = self._known[id] = JobHandle(id, owner, story, asked, work)
            self._waiting.setdefault(owner, OrderedDict()).setdefault(story, deque()).append(job)
            for old in [old for old in self._known.values() if old.finished][:-REMEMBERED]:
                del self._known[old.id]
            if first := self._next():
                threading.Thread(target=self._work, args=[first], name="theatergen", daemon=False).start()
        return job

    def jobs(self, owner: str) -> list[JobHandle[Any]]:
        with self._lock:
            return [job for job in self._known.values() if job.owner == owner]

    def job(self, owner: str, id: str) -> JobHandle[Any] | None:
        return job if (job := self._known.get(id)) and job.owner == owner else None

    def unfinished(self, owner: str, story: str) -> list[JobHandle[Any]]:
        return [job for job in self.jobs(owner) if job.story == story and not job.finished]

    def stand_by(self, heir: Heir) -> None:
        """No other process has a part in this queue."""

    def forget(self, owner: str, story: str) -> None:
        with self._lock:
            for job in [job for job in self._known.values() if (job.owner, job.story) == (owner, story)]:
                job.cancel()
                del self._known[job.id]

    def close(self) -> None:
        with self._lock:
            for job in self._known.values():
                job.cancel()

    def _check_room(self, owner: str, story: str) -> None:
        lines = self._waiting.get(owner, OrderedDict())
        for name, line in lines.items():
            lines[name] = deque(job for job in line if not job.finished)
        check_room(self._most_waiting, len(lines.get(story, ())), sum(map(len, lines.values())))

    def _next(self) -> JobHandle[Any] | None:
        """Whoever is served goes to the back."""
        for owner, lines in [*self._waiting.items()] if len(self._running) < self._width else []:
            busy = {story for who, story in self._running if who == owner}
            for story in [story for story in lines if story not in busy] if len(busy) < self._share else []:
                line = lines.pop(story)
                job = line.popleft() if line else None
                if line:
                    lines[story] = line
                self._waiting.move_to_end(owner)
                if not lines:
                    del self._waiting[owner]
                if job:
                    self._running.add((owner, story))
                    return job
        return None

    def _work(self, job: JobHandle[Any] | None) -> None:
        while job:
            job._run()
            with self._lock:
                self._running.remove((job.owner, job.story))
                job = self._next()


@dataclass(frozen=True)
class StoryJobs:
    """One story's place in the queue."""

    queue: Queue
    owner: str
    story: str

    def submit[T](self, key: str, work: Callable[[Report], T], asked: str = "", task: object = None) -> JobHandle[T]:
        return self.queue.submit(self.owner, self.story, key, work, asked, task)

    def unfinished(self) -> list[JobHandle[Any]]:
        """In the order in which they run."""
        return self.queue.unfinished(self.owner, self.story)
