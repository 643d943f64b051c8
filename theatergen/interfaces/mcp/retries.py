"""Telling a retry from the same words said twice, in a protocol whose calls have no lasting id.

A call is a retry for as long as the same call's result has not been handed over.
"""

from collections.abc import Callable
from functools import partial

from pydantic import BaseModel, Field

from theatergen import Theater
from theatergen.interfaces.toolkit.tool import Job, Tool
from theatergen.memory.cache import digest
from theatergen.memory.records import random_id


class _Debt(BaseModel):
    content: str
    changes_story: bool
    call: str = Field(default_factory=random_id)
    job: str | None = None


class Owed:
    """A story's calls whose result no client has had, the oldest first."""

    def __init__(self, theater: Theater, story: str) -> None:
        self._theater = theater
        self._debts = partial(theater.notes.edit, digest("owed", theater.owner, story), _Debt)

    def job(self, tool: Tool, start: Callable[[str], Job]) -> tuple[Job, bool]:
        """The job for this call, and whether the call is a retry. `start` is given the call's id."""
        new = _Debt(content=tool.content, changes_story=tool.changes_story)
        with self._debts() as debts:
            if (debt := next((old for old in debts if old.content == new.content), new)) is new:
                debts.append(new)
        job = self._theater.job(debt.job) if debt.job else None
        try:
            job = job or start(debt.call)
        finally:
            with self._debts() as debts:
                noted = debt.model_copy(update={"job": job and job.id})
                debts[:] = [noted if old.call == debt.call else old for old in debts]
                if debt is new and not job:  # it was refused
                    debts[:] = [old for old in debts if old.call != debt.call]
        return job, debt is not new

    def settle(self, job: Job) -> None:
        """A client that has seen the story move on is owed none of its earlier results either."""
        with self._debts() as debts:
            for place, debt in enumerate(debts):
                if debt.job == job.id:
                    del debts[0 if debt.changes_story and job.status == "done" else place : place + 1]
                    return
