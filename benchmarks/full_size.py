"""Write every network of the sd15 and sdxl sets at its published size, with random weights, as a Hub cache.

Point HF_HUB_CACHE at it and set HF_HUB_OFFLINE=1, and a benchmark given `--random` runs on them.
"""

import argparse
import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import diffusers
import torch

from tests.standins import repos
from theatergen.agents import critic
from theatergen.renderers import rehearsal
from theatergen.tools.detect import GroundingDino
from theatergen.tools.model_sets import ModelSet, model_set

FAMILIES = {
    "sd15": (repos.publish_sd15, repos.SD15, repos.SD15_TINY_VAE),
    "sdxl": (repos.publish_sdxl, repos.SDXL, repos.SDXL_TINY_VAE),
}


@contextmanager
def on_random_weights(name: str) -> Iterator[ModelSet]:
    """Every check runs, and its verdict on noise is dropped: the work is that of turns that need no retake."""
    settings, look = model_set(name).model_dump(), GroundingDino._look

    def one_find(self, image, kinds):
        corners, scores = map(torch.clone, look(self, image, kinds))
        corners[0], scores[:] = torch.tensor([0.2, 0.1, 0.8, 0.9]) * torch.tensor(image.size * 2), 0
        scores[0] = 1
        return corners, scores

    def acquitting(check):
        return lambda *arguments: check(*arguments)[:0]

    with ExitStack() as stack:
        stack.enter_context(patch.object(GroundingDino, "_look", one_find))
        stack.enter_context(patch.object(rehearsal, "take_faults", acquitting(rehearsal.take_faults)))
        stack.enter_context(patch.object(critic, "review", acquitting(critic.review)))
        stack.enter_context(patch.object(critic, "SAME_PIXELS", 256))
        stack.enter_context(patch.object(critic, "SAME_COAT", 256))
        # A LoRA is fused as it loads, and so costs a turn nothing.
        yield ModelSet.model_validate(settings | {"loras": (), "recipe": settings["recipe"] | {"least_likeness": -1}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", type=Path, help="the published config files, a folder for each")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES, help="sdxl needs sd15's helpers")
    options = parser.parse_args()
    files = [file for file in options.configs.rglob("*.json") if "tokenizer" not in file.parent.name]
    configs = {file.parent.relative_to(options.configs).as_posix(): json.loads(file.read_bytes()) for file in files}
    for family in options.families:
        publish, base, tiny_vae = FAMILIES[family]
        publish(options.cache, configs)
        diffusers.AutoencoderTiny().save_pretrained(repos.snapshot(options.cache, tiny_vae))
        for tokenizer in (options.configs / family).glob("tokenizer*"):
            shutil.copytree(tokenizer, repos.snapshot(options.cache, base) / tokenizer.name, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
