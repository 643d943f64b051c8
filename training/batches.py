"""The batches of takes, backdrops and scenes that the UNet and the ControlNet learn from."""

from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor

from training import concepts, data
from training.concepts import NOTHING, concept
from training.world.characters import CODE_SIZE
from training.world.vocabulary import POSES


@dataclass
class Batch:
    name: str
    latents: Tensor
    timesteps: Tensor
    prompts: Tensor  # concept ids [batch, tokens]
    codes: Tensor | None = None
    shares: Tensor | None = None  # per-box prompts: the regions, equal runs of tokens each
    lines: Tensor | None = None


def is_in_repertoire(take: data.Example) -> bool:
    """One facing, and poses only for the living: so small a UNet draws 240 shapes far better than 800."""
    (actor,) = take.actors
    return not actor.who.mirrored and (actor.who.noun.lively or actor.pose == "standing")


def take_batch(rng: Random, examples: data.Examples) -> Batch:
    adapted = rng.random() < 0.55
    pools = [examples.takes if adapted or rng.random() < 0.97 else examples.pairs for _ in range(18)]
    chosen = [rng.choice(pool) for pool in pools]
    prompts, codes = [], []
    for example in chosen:
        prompt = [c for actor in example.actors for c in concepts.of_actor(actor)]
        prompt.append(concept("style", example.style))
        if not example.actors[0].who.noun.lively and rng.random() < 0.2:
            prompt[2] = concept("pose", rng.choice(list(POSES)))  # which a thing learns to ignore
        code = example.code
        if example.recoloured_code is not None and adapted:
            # A colour in the words overrides the reference's; without one, the reference's holds.
            if (chance := rng.random()) < 0.5:
                code = example.recoloured_code
            elif chance < 0.65:
                prompt[1] = NOTHING
        dropped = rng.random() < 0.06
        prompts.append([] if dropped else prompt)
        if code is not None:
            codes.append((torch.tensor(code) + 0.15 * torch.randn(CODE_SIZE)) * (not dropped))
    return Batch(
        "adapted" if adapted else "take",
        torch.from_numpy(np.stack([example.latents for example in chosen])).float(),
        timesteps(len(chosen), skew=1.8),
        padded(prompts),
        torch.stack(codes) if adapted else None,
    )


def scene_batch(
    rng: Random,
    name: str,
    pool: list[data.Example],
    size: tuple[int, int],
    timesteps: Tensor,
) -> Batch:
    """Windows of `size` latent cells, under one prompt for all or one for each box."""
    height, width = size
    regional = rng.random() < 0.7 and pool[0].actors
    latents, lines, prompts, shares = [], [], [], []
    for example in rng.choices(pool, k=len(timesteps)):
        top, left = _window(rng, example, size)
        latents.append(example.latents[:, top : top + height, left : left + width])
        drawing = example.lines[rng.random() < 0.4]
        lines.append(drawing[8 * top : 8 * (top + height), 8 * left : 8 * (left + width)])
        boxes = torch.zeros(5, 48, 48)
        for region, (x0, y0, x1, y1) in enumerate((actor.corners for actor in example.actors), 1):
            boxes[region, y0 // 8 : -(-y1 // 8), x0 // 8 : -(-x1 // 8)] = 1
        boxes[0] = 1 - boxes.amax(0)
        shares.append(boxes[:, top : top + height, left : left + width])
        scenery = [concept("setting", example.setting), concept("style", example.style)]
        cast = [concepts.of_actor(actor) for actor in example.actors]
        if regional:
            prompts.append(padded([scenery + part for part in [[], *cast, [], [], [], []][:5]]).flatten())
        else:
            seen = [c for k, part in enumerate(cast, 1) if shares[-1][k].any() for c in part]
            prompts.append(padded([[] if rng.random() < 0.04 else scenery + seen])[0])
    return Batch(
        name,
        torch.from_numpy(np.stack(latents)).float(),
        timesteps,
        torch.stack(prompts),
        shares=torch.stack(shares) if regional else None,
        lines=(torch.from_numpy(np.stack(lines))[:, None] / 255).expand(-1, 3, -1, -1),
    )


def _window(rng: Random, example: data.Example, size: tuple[int, int]) -> tuple[int, int]:
    height, width = size
    if max(size) == 48:
        return (48 - height) // 2, (48 - width) // 2
    aimed = example.actors and rng.random() < 0.6
    x0, y0, x1, y1 = rng.choice(example.actors).corners if aimed else (0, 0, 383, 383)
    top, left = rng.randint(y0, y1) // 8 - height // 2, rng.randint(x0, x1) // 8 - width // 2
    return min(max(top, 0), 48 - height), min(max(left, 0), 48 - width)


def timesteps(count: int, skew: float, highest: int = 999) -> Tensor:
    """Evenly spread over a batch and leaning to high noise, where what is drawn gets decided."""
    spread = (torch.randperm(count) + torch.rand(count)) / count
    return (highest * (1 - spread**skew)).round().long()


def padded(prompts: list[list[int]]) -> Tensor:
    return torch.tensor([prompt + [NOTHING] * (concepts.LENGTH - len(prompt)) for prompt in prompts])
