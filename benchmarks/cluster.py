"""Throughput with no Ray, one one-core worker and two, and the sizing table that follows from measured costs."""

import argparse
import math
import os
import tempfile
import time
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import psutil

from theatergen import Frame, Theater
from theatergen.book.script import Line
from theatergen.cluster.cluster import MOST_WORKERS, Cluster, spread
from theatergen.cluster.replica import AT_ONCE
from theatergen.company import WIDTH
from theatergen.renderers.job import Report

ANIMALS = "cow pig hen cat owl fox crab frog bear deer lion goat duck dog".split()
PLACES = ["a meadow", "a beach", "a forest", "a park"]
LEFT, RIGHT = [30, 250, 200, 200], [280, 250, 200, 200]
USERS = (10, 100, 1_000, 10_000, 100_000)
PAUSE, LOAD, LATENCY = 60, 0.7, 10  # seconds between a user's turns; how busy a part is kept; seconds in flight


class Run(NamedTuple):
    rate: float  # turns a second
    frames: dict[tuple[str, int], Frame]


def dialogue(name: str) -> list[Line]:
    """Two enter, one does something, and they go elsewhere."""
    rng = Random(name)
    (one, other), (here, there) = rng.sample(ANIMALS, 2), rng.sample(PLACES, 2)
    return [
        Line.staged({"characters": [[f"a {one}{action}", LEFT, 1], [f"a {other}", RIGHT, 2]], "background": place})
        for action, place in (("", here), (" sleeping", here), (" sleeping", there))
    ]


def processor_seconds() -> np.ndarray:
    """Of this process, of the workers, and of Ray's other processes."""
    spent = np.array([time.process_time(), 0, 0])
    for process in psutil.Process().children(recursive=True):
        spent[1 if "ServeReplica" in "".join(process.cmdline()) else 2] += sum(process.cpu_times()[:2])
    return spent


def stored(home: Path) -> int:
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())


def measure(models: str, home: Path, workers: int, dialogues: int) -> Run:
    os.environ["THEATERGEN_WORKERS"] = str(workers or 1)
    theater, frames = Theater(models, home=home, seed=0, ray="local" if workers else None), {}

    def tell(name: str, _: Report, lines: int | None = None) -> None:
        # Owners of their own, or the cache would give one story another's backdrop.
        for frame in theater.owned_by(name).story(name).tell(dialogue(name)[:lines]):
            frames[name, frame.turn] = frame

    with Cluster("local") if workers else nullcontext() as cluster, closing(theater):
        if cluster:
            warm(theater, cluster, workers)
        spread(cluster, partial(tell, lines=1), [f"warm-up {number}" for number in range(2 * workers or 1)])
        frames.clear()
        size, spent, start = stored(home), processor_seconds(), time.perf_counter()
        spread(cluster, tell, [f"dialogue {number}" for number in range(dialogues)])
        seconds, turns = time.perf_counter() - start, len(frames)
        caller, drawing, ray = (processor_seconds() - spent) / turns * 1000
    print(
        f"{f'{workers} worker(s)' if workers else 'no Ray':<12} {60 * turns / seconds:6.1f} turns a minute. "
        f"Processor time a turn: caller {caller:,.0f} ms, workers {drawing:,.0f} ms, rest of Ray {ray:,.0f} ms. "
        f"Stored a turn: {(stored(home) - size) / turns / 1000:,.0f} kB",
        flush=True,
    )
    return Run(turns / seconds, frames)


def warm(theater: Theater, cluster: Cluster, workers: int) -> None:
    """Until every worker has loaded every tool."""

    def load(company, _) -> int:
        with company.tools().exclusive() as tools:
            assert tools.painter and tools.detector and tools.segmenter and tools.line_finder
        return os.getpid()

    ready = set[int]()
    while len(ready) < workers:
        spread(cluster, lambda _, report: ready.add(theater._company._workers.run(load, report)), range(AT_ONCE * 2))


def compare(alone: Run, other: Run) -> str:
    apart = [
        np.abs(np.asarray(frame.image, float) - np.asarray(other.frames[key].image, float))
        for key, frame in alone.frames.items()
    ]
    books = sum(frame.book == other.frames[key].book for key, frame in alone.frames.items())
    return (
        f"{books} of {len(apart)} books are the same. In levels of 255, the worst picture differs by "
        f"{max(one.mean() for one in apart):.4f} on average, and the worst pixel by {max(map(np.max, apart)):.0f}."
    )


def sizing_table(gpu_seconds: float, caller_seconds: float, ledger_rate: float, kilobytes: float) -> str:
    """From the costs of one turn, and the turns a second that one PostgreSQL server commits."""
    rows = [
        "| Active users | Turns a second | GPUs | API processes | Ledger's load | Stored a day | Saturates first |",
        "|--:|--:|--:|--:|--:|--:|---|",
    ]
    for users in USERS:
        rate = users / PAUSE
        gpus, ledger = math.ceil(rate * gpu_seconds / LOAD), rate / ledger_rate
        processes = math.ceil(rate * max(caller_seconds, LATENCY / WIDTH) / LOAD)
        # GPUs and API processes can be added. The ledger and one Ray cluster cannot grow past these.
        ceilings = {"The ledger": ledger / LOAD, "One Ray cluster": gpus / MOST_WORKERS}
        first = next((name for name in sorted(ceilings, key=ceilings.get, reverse=True) if ceilings[name] > 1), "GPUs")
        day = rate * 86_400 * kilobytes / 1e6
        rows.append(f"| {users:,} | {rate:,.1f} | {gpus:,} | {processes:,} | {ledger:.1%} | {day:,.0f} GB | {first} |")
    return "\n".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="pocket")
    parser.add_argument("--dialogues", type=int, default=8, help="for each worker")
    costs = ("GPU_SECONDS", "CALLER_SECONDS", "LEDGER_TURNS_A_SECOND", "KILOBYTES")
    parser.add_argument("--table", nargs=4, type=float, metavar=costs, help="only print the sizing table")
    options = parser.parse_args()
    if options.table:
        print(sizing_table(*options.table))
        return
    os.environ.update(OMP_NUM_THREADS="1", THEATERGEN_THREADS="1")
    with tempfile.TemporaryDirectory() as folder:
        one, two = (measure(options.models, Path(folder, str(n)), n, n * options.dialogues) for n in (1, 2))
        alone = measure(options.models, Path(folder, "alone"), 0, math.ceil(options.dialogues / 2))
        print(f"Two workers are {two.rate / one.rate:.2f} times one, and {two.rate / alone.rate:.2f} times no Ray.")
        print(f"Two workers against no Ray: {compare(alone, two)}")


if __name__ == "__main__":
    main()
