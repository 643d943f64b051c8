"""A handle on a ticket. It is the same to its caller whether this process does the work or another, or both in turn."""

import threading
from collections.abc import Callable
from typing import Any

from theatergen.errors import JobCancelledError
from theatergen.jobs import JobHandle, JobQueue, step_of
from theatergen.memory.tickets import Ticket, Tickets
from theatergen.renderers.job import Progress, Report
from theatergen.sharing.parcels import Parcel, pack_progress, unpack_progress

MOST_STEPS = 48  # in a ticket: the latest


class SharedJob[T](JobHandle[T]):
    def __init__(self, ticket: Ticket, tickets: Tickets, changed: threading.Event) -> None:
        super().__init__(ticket.job, ticket.owner, ticket.story_name, ticket.asked)
        self.number: int = ticket.number
        self.reported = 0  # the number of the last event
        self._tickets, self._changed = tickets, changed
        self._attempt: JobHandle[T] | None = None  # in this process's queue
        self._steps: dict[object, tuple[int, Progress | Parcel]] = {}  # each is packed when it is first written

    @property
    def held(self) -> bool:
        """Whether the work is this process's to do."""
        return self._work is not None

    def cancel(self) -> None:
        if not self.finished:
            self.stop()
            self._tickets.stop(self.number)
            self._changed.set()

    def stop(self) -> None:
        """Cancel whatever this process does of it."""
        with self._lock:
            self._stopping, attempt = True, self._attempt
        if attempt:
            attempt.cancel()

    def hold(self, work: Callable[[Report], T], reported: int = 0) -> None:
        with self._lock:
            self._work, self.reported = self._work or work, max(reported, self.reported)

    def begin(self, queue: JobQueue) -> None:
        """Once it is first in its story's line. Before that, it would only keep another job from running."""
        with self._lock:
            if not (work := self._work) or self._attempt or self._stopping:
                return

            def run(report: Report) -> T:
                self._started = True
                return work(lambda progress: self._relay(progress, report))

            self._attempt = queue.submit(self.owner, self.story, str(self.number), run)
            self._attempt._future.add_done_callback(lambda _: self._changed.set())

    def let_go(self) -> None:
        with self._lock:
            attempt, self._attempt, self._work, self._steps = self._attempt, None, None, {}
        if attempt:
            attempt.cancel()

    def outcome(self) -> tuple[T | BaseException] | None:
        """How the work has ended in this process, if it has."""
        with self._lock:
            if attempt := self._attempt:
                return (attempt.error or attempt.result(),) if attempt.finished else None
            return (JobCancelledError("The job was cancelled."),) if self._stopping and self.held else None

    def news(self, ticket: Ticket) -> dict[str, Any]:
        """What its ticket does not say yet of a job that goes on."""
        with self._lock:
            if (ticket.status, ticket.reported) == (self.status, self.reported):
                return {}
            status, reported, steps = self.status, self.reported, dict(self._steps)
        packed = {step: (k, pack_progress(e) if isinstance(e, Progress) else e) for step, (k, e) in steps.items()}
        with self._lock:
            self._steps |= {step: event for step, event in packed.items() if self._steps.get(step) is steps[step]}
        return {"status": status, "reported": reported, "progress": list(packed.values())}

    def hear(self, ticket: Ticket, progress: list[tuple[int, Parcel]]) -> None:
        """What another process has written."""
        with self._lock:
            self._started |= ticket.status != "queued"
            for number, parcel in progress:
                if number > self.reported and not self.finished:
                    self._show(unpack_progress(parcel), number)

    def end(self, ending: T | BaseException) -> None:
        self.let_go()
        with self._lock:
            if not self.finished:
                self._end(ending)

    def _relay(self, progress: Progress, report: Report) -> None:
        report(progress)  # which raises if the attempt was cancelled
        with self._lock:
            self._show(progress, self.reported + 1)
            self._steps.pop(step := step_of(progress), None)
            self._steps = dict([*self._steps.items(), (step, (self.reported, progress))][-MOST_STEPS:])

    def _show(self, progress: Progress, number: int) -> None:
        self.reported, self._latest[step_of(progress)] = number, progress
        self._tell(progress)
