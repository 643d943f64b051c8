"""Fairness among a story's writers.

Writers take no lock, and whoever commits second starts again. By then a busy rival has begun its next turn, and would
win every time. So once a job has lost twice, newer ones stand back until it is through.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from theatergen.errors import ConflictError
from theatergen.memory.leases import current_lease
from theatergen.memory.schema import leases
from theatergen.memory.store import Store

LOSSES = 2
POLL = 0.1  # seconds; long enough that a job is seldom missed between two of its attempts
PATIENCE = 120  # seconds; a suspended process must not hold a story up for ever


class Precedence:
    def __init__(self, store: Store, owner: str, story: str) -> None:
        self._store, self._owner, self._story = store, owner, story
        self._losses: dict[str, tuple[int, float]] = {}  # for each job, how many, and the time of its first attempt

    @contextmanager
    def attempt(self, job: str) -> Iterator[None]:
        """One attempt at a job, under a lease."""
        losses, began = self._losses.pop(job, (0, time.time()))
        nested = current_lease.get() is not None  # it would wait for itself
        try:
            with self._store.lease(self._owner, self._story, job, began if losses >= LOSSES else None):
                if not nested and self._stand_back(began):
                    raise ConflictError("The story kept changing while this turn was waiting.")
                yield
        except ConflictError:
            self._losses[job] = losses + 1, began
            raise

    def _stand_back(self, began: float) -> bool:
        """Whether an older job went first."""
        if not self._older(began):
            return False
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            time.sleep(POLL)
            if not self._older(began):
                return True
        return False

    def _older(self, began: float) -> bool:
        older = leases.c.owner == self._owner, leases.c.story_name == self._story, leases.c.waiting < began
        return self._store.database.read(lambda connection: self._store.live(connection, *older))
