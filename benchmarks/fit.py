"""Whether a set draws on a smaller GPU than this one, how far it offloads there, and what that costs."""

import argparse
from contextlib import nullcontext
from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch

from benchmarks.full_size import on_random_weights
from benchmarks.speed import dialogues
from benchmarks.turns import seconds
from theatergen import Theater

CONTEXT = 0.6e9  # bytes that CUDA itself takes of a card


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models")
    parser.add_argument("gigabytes", type=float, help="of the card, as its maker counts them")
    parser.add_argument("--random", action="store_true", help="on the weights of benchmarks.full_size")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    free = options.gigabytes * 2**30 - CONTEXT
    torch.cuda.set_per_process_memory_fraction(free / torch.cuda.mem_get_info()[1])
    with (
        TemporaryDirectory() as home,
        on_random_weights(options.models) if options.random else nullcontext(options.models) as models,
        patch("theatergen.tools.toolbox.gigabytes", lambda _: free / 1e9),
    ):
        theater = Theater(models, home=home)
        books, first = dialogues("story", 1, 7)[0][: options.turns], theater.tools().residence.offload
        times = [seconds(partial(theater.story("fit").stage, book)) for book in books]
        last, peak = theater.tools().residence.offload, torch.cuda.max_memory_reserved() / 2**30
        print(
            f"{options.models} in {options.gigabytes:g} GB: offloads {first.name.lower()}, and in the end "
            f"{last.name.lower()}; peak {peak:.1f} GB; "
            f"turns of {', '.join(f'{time:.1f}' for time in times)} s, the first with loading"
        )


if __name__ == "__main__":
    main()
