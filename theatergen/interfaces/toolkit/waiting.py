"""Waiting for a job while its progress is passed on. A caller who gives up stops the work."""

from contextlib import aclosing

from theatergen import JobHandle
from theatergen.renderers.job import Report


def followed[T](job: JobHandle[T], report: Report) -> T:
    try:
        for progress in job.events():
            report(progress)
        return job.result()
    finally:
        job.cancel()


async def afollowed[T](job: JobHandle[T], report: Report) -> T:
    try:
        async with aclosing(job.aevents()) as events:
            async for progress in events:
                report(progress)
        return await job
    finally:
        job.cancel()
