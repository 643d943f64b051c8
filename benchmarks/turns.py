"""Time whole turns: a model set against its paper twin, and a new process."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

from theatergen import Theater

DIALOGUE = [
    "A goat and a duck are on a farm.",
    "Add a green bucket to the left of the goat.",
    "The duck falls asleep.",
    "Move them to the mountains.",
]
CROWD = "cow pig hen cat owl fox crab frog bear deer lion boy girl car cup hat".split()


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def warm_turns(theater: Theater) -> list[float]:
    theater.story("warm-up").say("A snail.")
    story = theater.story("timed")
    return [seconds(partial(story.say, text)) for text in DIALOGUE]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="pocket")
    models = parser.parse_args().models
    with tempfile.TemporaryDirectory() as home:
        theater = Theater(models, home=f"{home}/ours")
        ours = warm_turns(theater)
        print(f"{models}, warm turns: {', '.join(f'{turn:.1f}' for turn in ours)} s")
        grid = [[f"a {noun}", [k % 4 * 128, k // 4 * 128, 120, 120], k] for k, noun in enumerate(CROWD)]
        crowd = seconds(lambda: theater.story("crowd").stage({"characters": grid, "background": "a park"}))
        print(f"{len(CROWD)} new characters: {crowd:.1f} s, {crowd / ours[0]:.1f} times the first turn")
        print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB", flush=True)

        paper = warm_turns(Theater(f"{models}-paper", home=f"{home}/paper"))
        print(f"{models}-paper: {sum(paper):.1f} s, {sum(paper) / sum(ours):.1f} times as long")

        for command in (["say", DIALOGUE[0], "--models", models], ["history"]):
            run = partial(subprocess.run, check=True, capture_output=True)
            cold = seconds(partial(run, [sys.executable, "-m", "theatergen", *command, "--home", f"{home}/cold"]))
            print(f"`{command[0]}` in a new process: {cold:.1f} s")


if __name__ == "__main__":
    main()
