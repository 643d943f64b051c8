"""The process's queue, with a ticket in the ledger for each of its jobs.

A job is run by the process that accepted it, once no earlier ticket of its story is open. One thread, the clerk, writes
the tickets of the jobs that run here and reads those of the jobs that are watched from here. Nothing but order rests on
it: if two processes ever both run a turn, the ledger still commits its key once.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from theatergen.errors import ConflictError, JobCancelledError, StoreError
from theatergen.jobs import Heir, JobHandle, JobQueue, check_room, job_id, status_of
from theatergen.memory.ledger import Ledger
from theatergen.memory.store import Store
from theatergen.memory.tickets import Ticket, Tickets
from theatergen.renderers.job import Report
from theatergen.sharing.job import SharedJob
from theatergen.sharing.parcels import pack_ending, pack_task, unpack_ending, unpack_task
from theatergen.story import Story

# Seconds between reads while there are jobs, and between each kind of write.
READ, REPORT, RENEW, EXPIRE = 0.1, 0.5, 2.0, 60.0
PATROL = 10.0  # seconds between an idle server's looks for jobs that have lost their process
PATIENCE = 120.0  # seconds without the ledger, after which whoever waits is told
MOST_TAKEOVERS = 3  # or a job that kills its process would kill them all
INTERRUPTED = "The job was interrupted, because the process that ran it stopped. Send its request again."

logger = logging.getLogger("theatergen.sharing")


class _Every:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._next = seconds, time.monotonic()

    def due(self) -> bool:
        if due := time.monotonic() >= self._next:
            self._next = time.monotonic() + self._seconds
        return due


class SharedQueue:
    def __init__(self, store: Store, most_waiting: int, width: int, story: Callable[[str, str], Story]) -> None:
        self._store, self._story, self._tickets = store, story, Tickets(store.database)
        self._check_room, self._most_waiting = partial(check_room, most_waiting), most_waiting
        self._local = JobQueue(sys.maxsize, width)
        self._jobs: dict[int, SharedJob[Any]] = {}  # the unfinished ones that are run or watched here
        self._heir: Heir | None = None
        self._clerk: threading.Thread | None = None
        self._reporting, self._renewing, self._expiring = map(_Every, (REPORT, RENEW, EXPIRE))
        self._lock, self._changed = threading.Lock(), threading.Event()

    def submit[T](
        self, owner: str, story: str, key: str, work: Callable[[Report], T], asked: str = "", task: object = None
    ) -> JobHandle[T]:
        parcel = task and pack_task(task)
        ticket, new = self._tickets.issue(owner, story, job_id(owner, story, key), asked, parcel, self._check_room)
        job = self._handle(ticket)
        if new:
            job.hold(work)
            if ticket.first:
                job.begin(self._local)
        return job

    def job(self, owner: str, id: str) -> JobHandle[Any] | None:
        ticket = self._tickets.find(owner, id) if id.isascii() and id.isalnum() else None
        return self._handle(ticket) if ticket else None

    def jobs(self, owner: str) -> list[JobHandle[Any]]:
        return [job for job in self._known() if job.owner == owner and job.held]

    def unfinished(self, owner: str, story: str) -> list[JobHandle[Any]]:
        return [job for job in map(self._handle, self._tickets.line(owner, story)) if not job.finished]

    def stand_by(self, heir: Heir) -> None:
        with self._lock:
            self._heir = heir
            self._call_clerk()

    def forget(self, owner: str, story: str) -> None:
        self._tickets.forget(owner, story)
        self._changed.set()

    def close(self) -> None:
        """A server leaves its jobs to the others, or to its next start. Any other process cancels its own."""
        leaving, self._heir = self._heir is not None, None
        held = [job for job in self._known() if job.held]
        for job in self._known():
            if leaving or job not in held:
                job.end(JobCancelledError("This process has stopped. The job goes on in another."))
            else:
                job.stop()
        with suppress(StoreError):  # they lapse by themselves
            if leaving and held:
                self._tickets.give_up([job.number for job in held])
        self._changed.set()

    def _known(self) -> list[SharedJob[Any]]:
        with self._lock:
            return [job for _, job in sorted(self._jobs.items()) if not job.finished]

    def _handle(self, ticket: Ticket) -> SharedJob[Any]:
        with self._lock:
            job = self._jobs.get(ticket.number)
            if not job or job.finished:
                job = SharedJob(ticket, self._tickets, self._changed)
                if not ticket.ended:
                    self._jobs[job.number] = job
                    self._call_clerk()
        if ticket.ended:
            self._finish(job, ticket)
        else:
            job.hear(ticket, [])
        return job

    def _finish(self, job: SharedJob[Any], ticket: Ticket) -> None:
        """The process that did the work has the error itself, with its cause, for its log."""
        if not (ticket.holder == self._tickets.holder and (outcome := job.outcome())):
            ledger = Ledger(self._store, job.owner, job.story)
            outcome = (unpack_ending(ticket.ending, job.story, ledger, self._store.images),)
        job.end(outcome[0])

    def _call_clerk(self) -> None:
        if not self._clerk:
            self._clerk = threading.Thread(target=self._work, name="theatergen-clerk", daemon=bool(self._heir))
            self._clerk.start()
        elif len(self._jobs) == 1:  # it may be waiting for its next patrol
            self._changed.set()

    def _work(self) -> None:
        deadline = None
        while self._needed():
            try:
                self._round()
                deadline = None
            except Exception as error:  # nobody else would ever end the jobs
                if deadline is None:
                    logger.error("Jobs are held up. %s", error)
                    deadline = time.monotonic() + PATIENCE
                elif time.monotonic() > deadline:
                    deadline = None
                    for job in self._known():
                        job.end(error)
            self._changed.wait(READ if self._jobs or not self._heir else PATROL)
            self._changed.clear()

    def _needed(self) -> bool:
        with self._lock:
            self._jobs = {number: job for number, job in self._jobs.items() if not job.finished}
            if not (needed := bool(self._jobs or self._heir)):
                self._clerk = None
            return needed

    def _round(self) -> None:
        if self._renewing.due():
            if held := [job.number for job in self._known() if job.held]:
                self._tickets.renew(held)
            self._take_over()
        if self._expiring.due():
            self._tickets.expire()
        if not (jobs := self._known()):
            return
        endings = {job.number: outcome[0] for job in jobs if (outcome := job.outcome())}
        self._tickets.write({k: {"status": status_of(end), "ending": pack_ending(end)} for k, end in endings.items()})
        tickets = self._tickets.states([job.number for job in jobs])
        for job in jobs:
            if not (ticket := tickets.get(job.number)):
                job.end(JobCancelledError("The job's story was deleted."))
            elif ticket.ended:
                self._finish(job, ticket)
            elif ticket.holder != self._tickets.holder:
                job.let_go()
            elif ticket.stopping:
                job.stop()
            elif ticket.first:
                job.begin(self._local)
        self._pass_progress({job: tickets[job.number] for job in jobs if not job.finished})

    def _pass_progress(self, tickets: dict[SharedJob[Any], Ticket]) -> None:
        watched = {job: ticket for job, ticket in tickets.items() if not job.held}
        behind = [job.number for job, ticket in watched.items() if ticket.reported > job.reported]
        progress = self._tickets.progress(behind) if behind else {}
        for job, ticket in watched.items():
            job.hear(ticket, progress.get(job.number, []))
        if self._reporting.due():
            self._tickets.write({j.number: news for j, row in tickets.items() if j.held and (news := j.news(row))})

    def _take_over(self) -> None:
        """A server takes any story's jobs. Another process takes only those that stand in its way."""
        heir, stories = self._heir, {(job.owner, job.story) for job in self._known()}
        for ticket in self._tickets.take_over(None if heir else stories, self._most_waiting):
            job = self._handle(ticket)
            job.hold(partial(self._resume, ticket), ticket.reported)
            if heir:
                heir(job)

    def _resume(self, ticket: Ticket, report: Report) -> object:
        if not ticket.task or ticket.takeovers > MOST_TAKEOVERS:
            raise ConflictError(INTERRUPTED)
        return self._story(ticket.owner, ticket.story_name).carry_out(unpack_task(ticket.task), report)
