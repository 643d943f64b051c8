"""What a process without models has in their place: the same calls, answered by a worker."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from theatergen.agents.screenwriter import Brief, Draft
from theatergen.errors import InputError
from theatergen.renderers.job import Progress, Report
from theatergen.tools.meter import UNUSED, Meter, Usage
from theatergen.tools.model_sets import ModelSet

if TYPE_CHECKING:
    from theatergen.cluster.workers import Workers
    from theatergen.company import Company

TOOLS = ("artist", "detector", "embedder", "line_finder", "segmenter")


def unheard(_: Progress) -> None:
    pass


class RemoteScreenwriter:
    def __init__(self, workers: "Workers[Company]") -> None:
        self._workers = workers

    def write(self, brief: Brief) -> Draft:
        return self._workers.run(lambda company, _: company.screenwriter().write(brief), unheard)

    def answer(self, chat: list[dict[str, str]], schema: dict[str, Any]) -> str:
        return self._workers.run(lambda company, _: company.writer()(chat, schema), unheard)


class RemoteToolbox:
    """Each call of a tool's method is one task. A last argument that is a function watches its steps."""

    batch = 1

    def __init__(self, workers: "Workers[Company]", models: ModelSet) -> None:
        self._workers, self.models = workers, models
        self.meter = Meter(models.most_calls if models.family == "hosted" else math.inf)

    @contextmanager
    def exclusive(self, spent: Usage = UNUSED) -> Iterator[RemoteToolbox]:
        own = RemoteToolbox(self._workers, self.models)
        own.meter.usage = spent
        yield own

    def __getattr__(self, tool: str) -> _Methods:
        if tool in ("painter", "editor"):
            raise InputError(f"The {tool} is on Ray's workers. Draw with `artist`.")
        if tool not in TOOLS:
            raise AttributeError(tool)
        return _Methods(partial(self._call, tool))

    def _call(self, tool: str, method: str, *args: Any, **kwargs: Any) -> Any:
        from theatergen.tools.draw import Step

        watcher = args[-1] if args and callable(args[-1]) else None
        given, watched, spent = args[:-1] if watcher else args, bool(watcher), self.meter.usage

        def task(company: "Company", report: Report) -> tuple[Any, Usage]:
            watchers = [lambda step: report(Progress(method, "", step.done, step.total))] * watched
            with company.tools().exclusive(spent) as tools:
                return getattr(getattr(tools, tool), method)(*given, *watchers, **kwargs), tools.meter.usage

        def report(progress: Progress) -> None:
            if watcher:
                watcher(Step(progress.done, progress.total, lambda: None))

        result, self.meter.usage = self._workers.run(task, report)
        return result


class _Methods:
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)
