"""Wall clock of warm turns from ready books, against the stock baseline at equal steps, in one run."""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from statistics import fmean, median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.baseline import Baseline
from benchmarks.comparison import changed, templated
from benchmarks.full_size import on_random_weights
from benchmarks.turns import seconds
from theatergen import Book, Theater
from theatergen.tools.model_sets import ModelSet, model_set
from theatergen.tools.toolbox import Toolbox
from theatergen.tools.weights import quietly

TASKS = {"editing": 1, "story": 0}  # the first turn that counts
SCENES = ("a farm", "a beach", "a forest", "a street")


def dialogues(task: str, count: int, seed: int) -> list[list[Book]]:
    """Each turn of a story has new poses and a new scene, which leaves the least to reuse."""
    return [
        [
            line.book.model_copy(update={"background": scene}) if task == "story" else line.book
            for line, scene in zip(lines, cycle(SCENES))
        ]
        for lines in templated(task, count, seed).values()
    ]


@contextmanager
def model_clock(tools: Toolbox) -> Iterator[list[float]]:
    """The seconds of each call of a tool that runs a model."""
    spent: list[float] = []

    def timed(function):
        def call(*arguments):
            start, calls = time.perf_counter(), len(spent)
            result = function(*arguments)
            spent[calls:] = [time.perf_counter() - start]
            return result

        return call

    jobs = {"painter": "draw_together", "detector": "find_all", "segmenter": "masks", "embedder": "embed"}
    with ExitStack() as stack:
        for tool, name in ((getattr(tools, role), name) for role, name in (jobs | {"line_finder": "lines"}).items()):
            stack.enter_context(patch.object(tool, name, timed(getattr(tool, name))))
        yield spent


def shortened(models: ModelSet) -> ModelSet:
    """So that a CPU ends it: 256 px and 5 steps."""
    settings = changed(models, takes={"steps": 5}, frames={"steps": 5}).model_dump()
    return ModelSet.model_validate(settings | {"take_side": 256, "frame_side": 256, "sheet_side": 512})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="pocket")
    parser.add_argument("--random", action="store_true", help="on the weights of benchmarks.full_size")
    parser.add_argument("--short", action="store_true", help=shortened.__doc__)
    parser.add_argument(
        "--warm-up", type=int, default=1, help="other dialogues of each task to play first; 0 is a turn"
    )
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--count", type=int, default=3, help="dialogues of each task")
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    with TemporaryDirectory() as home, ExitStack() as stack:
        models = stack.enter_context(on_random_weights(options.models)) if options.random else model_set(options.models)
        theater = Theater(shortened(models) if options.short else models, home=home)
        warm_up = [books for task in TASKS for books in dialogues(task, options.warm_up or 1, options.seed + 1)]
        warm_up = warm_up if options.warm_up else [warm_up[0][:1]]
        for number, books in enumerate(warm_up):
            for book in books:
                theater.story(f"warm-up {number}").stage(book)
        with quietly():
            Baseline(theater.tools()).turn(warm_up[0][0])
        for task in options.tasks:
            first = TASKS[task]
            ours, stock, outside, wholes = [], [], [], []
            for number, books in enumerate(dialogues(task, options.count, options.seed)):
                story, times = theater.story(f"{task} {number}"), []
                with quietly():
                    baseline = Baseline(theater.tools())
                for turn, book in enumerate(books):
                    with model_clock(theater.tools()) as spent:
                        times.append(seconds(lambda: story.stage(book)))  # noqa: B023
                    outside.append(times[-1] - sum(spent))
                    with quietly():
                        stock += [seconds(lambda: baseline.turn(book))][: turn >= first]  # noqa: B023
                ours, wholes = ours + times[first:], [*wholes, sum(times)]
            print(
                f"{task}: {sum(stock) / sum(ours):.2f} times as fast ({fmean(ours):.2f} s a turn against "
                f"{fmean(stock):.2f} s); four turns in {fmean(wholes):.2f} s; "
                f"outside the models, median {1000 * median(outside):.0f} ms and at most {1000 * max(outside):.0f} ms",
                flush=True,
            )


if __name__ == "__main__":
    main()
