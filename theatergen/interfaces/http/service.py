"""What all requests share: the owners' theaters, the work in hand, and the measurements."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakSet

from anyio import CapacityLimiter, to_thread

from theatergen import BusyError, JobHandle, Theater
from theatergen.interfaces.http.errors import ApiError, logged
from theatergen.interfaces.http.exchanges import ended, in_background
from theatergen.interfaces.http.metrics import Metrics
from theatergen.interfaces.http.settings import Settings

CHORES_PER_OWNER = 4


class Service:
    def __init__(self, theater: Theater, settings: Settings) -> None:
        self.theater, self.settings = theater, settings
        self.metrics = Metrics(self.jobs)
        owners = {owner: theater.owned_by(owner) for owner in settings.keys.values()}
        self._theaters = list(owners.values()) or [theater]
        self._by_key = {_hashed(key): owners[owner] for key, owner in settings.keys.items()}
        self._chores = Counter[str]()
        self._threads = CapacityLimiter(CHORES_PER_OWNER * len(self._theaters))
        self._followed = WeakSet[JobHandle[Any]]()
        self._last_work: float | None = None

    def theater_for(self, headers: Mapping[str, str]) -> Theater:
        if not self._by_key:
            return self.theater
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (theater := self._by_key.get(_hashed(key.strip()))):
            return theater
        message = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
        raise ApiError(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})

    def theater_at_work(self, headers: Mapping[str, str]) -> Theater:
        """For MCP, whose jobs are not followed here."""
        self._last_work = time.monotonic()
        return self.theater_for(headers)

    def jobs(self) -> list[JobHandle[Any]]:
        return [job for theater in self._theaters for job in theater.jobs()]

    async def queued[T](self, submit: Callable[[], JobHandle[T]]) -> JobHandle[T]:
        return self.follow(await to_thread.run_sync(submit))

    def follow[T](self, job: JobHandle[T]) -> JobHandle[T]:
        """Count and log the job's end, once, whether or not anyone waits for it."""
        if job not in self._followed:
            self._followed.add(job)
            in_background(self._record(job))
        return job

    async def chore[T](self, owner: str, work: Callable[[], T]) -> T:
        """Slow work that is no job. It is bounded too, and takes none of the threads that answer reads."""
        if self._chores[owner] >= CHORES_PER_OWNER:
            raise BusyError(f"{CHORES_PER_OWNER} plans, photos or exports are in hand. Try again shortly.")
        self._chores[owner] += 1
        try:
            return await to_thread.run_sync(work, limiter=self._threads)
        finally:
            self._chores[owner] -= 1
            self._last_work = time.monotonic()

    async def release_when_idle(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(min(1, seconds))
            if self._chores.total() or not all(job.finished for job in self.jobs()):
                self._last_work = time.monotonic()
            elif self._last_work is not None and time.monotonic() - self._last_work >= seconds:
                self._last_work = None
                await to_thread.run_sync(self.theater.release)

    async def _record(self, job: JobHandle[Any]) -> None:
        start = time.monotonic()
        await ended(job)
        if job.error:
            logged(job.error)
        self._last_work = time.monotonic()
        self.metrics.jobs.labels(job.status).observe(self._last_work - start)


def _hashed(key: str) -> bytes:
    """So that the time of a look-up says nothing about a key."""
    return hashlib.sha256(key.encode()).digest()
