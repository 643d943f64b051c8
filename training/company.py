"""Teach the UNet's up blocks that takes which attend to one another show one character.

A large model knows from photographs that like things in one picture look alike. StoryBooth relies on that.
"""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from random import Random

import numpy as np
import torch
from diffusers import AutoencoderKL
from torch import Tensor, nn

from training import concepts, data
from training.batches import Batch, is_in_repertoire, padded, scene_batch, take_batch, timesteps
from training.concepts import concept
from training.loop import Run, train
from training.unet import Denoiser
from training.world.characters import random_identity, random_pose
from training.world.pictures import random_style, take

Group = list[data.Example]
GROUPS = 3000
LARGEST = 4
TAKES = 12  # in a batch
NOISE_LEVELS = (600, 999)  # a coat is settled between these timesteps


def groups(run: Run) -> list[Group]:
    """Each is one character, in poses that may repeat."""
    path = run.work / "groups.pickle"
    if not path.exists():
        rng, rows = Random(f"{run.seed} groups"), []
        vae = AutoencoderKL.from_pretrained(run.out / "base/vae", variant="fp16", dtype=torch.float32)
        for _ in range(GROUPS):
            who, style = replace(random_identity(rng, coloured=0.15), mirrored=False), random_style(rng)
            poses = [random_pose(rng, who.noun) if who.noun.lively else "standing" for _ in range(LARGEST)]
            drawn = {pose: data.encoded(vae, take(who, pose, style), rng) for pose in dict.fromkeys(poses)}
            rows.append([drawn[pose] for pose in poses])
        path.write_bytes(pickle.dumps(rows))
    return list(pickle.loads(path.read_bytes()))


@contextmanager
def joined(unet: nn.Module, size: int) -> Iterator[None]:
    """Each run of `size` pictures is one sequence to the up blocks' self-attention."""
    with ExitStack() as hooks:
        for name, layer in unet.up_blocks.named_modules():
            if name.endswith("attn1"):
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, given: _regrouped(given[0], 1 / size)))
                hooks.enter_context(layer.register_forward_hook(lambda _, __, output: _regrouped(output, size)))
        yield


def _regrouped(tokens: Tensor, factor: float) -> Tensor:
    return tokens.reshape(round(len(tokens) * factor), -1, tokens.shape[-1])


def group_batch(rng: Random, pool: list[Group], size: int) -> Batch:
    chosen = [one for group in rng.sample(pool, TAKES // size) for one in rng.sample(group, size)]
    prompts = [[*concepts.of_actor(one.actors[0]), concept("style", one.style)] for one in chosen]
    least, most = NOISE_LEVELS
    levels = least + timesteps(TAKES // size, 1.0, most - least)
    latents = torch.from_numpy(np.stack([one.latents for one in chosen])).float()
    return Batch("together", latents, levels.repeat_interleave(size), padded(prompts))


def free_the_up_blocks(denoiser: Denoiser) -> None:
    """The ControlNet copies only what comes before them, and so needs no new training."""
    for name, weight in denoiser.named_parameters():
        weight.requires_grad_(name.startswith(("unet.up_blocks", "unet.conv_norm_out", "unet.conv_out")))
        if weight.ndim > 1 and ".attn1." in name:
            weight.most_gain = 3.0
        elif weight.ndim > 1:
            weight.pace = 0.4 * getattr(weight, "pace", 1.0)


def main() -> None:
    run = Run.from_arguments(__doc__, steps=3000)
    denoiser, examples, pool = Denoiser(), data.load(run), groups(run)
    denoiser.load(run)
    free_the_up_blocks(denoiser)
    examples.takes = [*filter(is_in_repertoire, examples.takes), *(group[0] for group in pool)]
    backdrops = list({(backdrop.setting, backdrop.style): backdrop for backdrop in examples.backdrops}.values())

    def as_before(rng: Random) -> Batch:
        if (chance := rng.random()) < 0.6:
            return take_batch(rng, examples)
        if chance < 0.78:
            return scene_batch(rng, "backdrop", backdrops, (48, 48), timesteps(1, 2.0))
        return scene_batch(rng, "window", examples.scenes, (16, 16), timesteps(6, 0.5))

    def losses(rng: Random) -> dict[str, Tensor]:
        size, other = rng.choice([2, 3, 4, 4]), as_before(rng)
        with joined(denoiser.unet, size):
            together = denoiser.loss(group_batch(rng, pool, size))
        return {"together": together, other.name: denoiser.loss(other)}

    train(run, "company", denoiser, losses, rate=2e-3)
    denoiser.save(run)


if __name__ == "__main__":
    main()
