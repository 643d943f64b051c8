"""Draw and encode the takes and scenes that the later stages learn from."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import repeat
from multiprocessing import get_context
from random import Random

import numpy as np
import torch
from diffusers import AutoencoderKL
from numpy.typing import NDArray
from PIL import Image

from theatergen.tools.lineart import LineFinder
from training import vae as vae_stage
from training.loop import Run
from training.world.characters import Floats, identity_code, random_identity
from training.world.pictures import Actor, Picture, random_pair, random_scene, random_take

Bytes = NDArray[np.uint8]


@dataclass
class Example:
    latents: NDArray[np.float16]
    actors: list[Actor]
    setting: str
    style: str
    thumbnail: Bytes  # half size
    cutouts: Bytes | None = None  # half size, RGBA
    code: Floats | None = None
    recoloured_code: Floats | None = None  # the same character in another coat
    lines: list[Bytes] = field(default_factory=list)  # of the whole scene; of its characters alone


@dataclass
class Examples:
    takes: list[Example] = field(default_factory=list)
    pairs: list[Example] = field(default_factory=list)
    backdrops: list[Example] = field(default_factory=list)
    scenes: list[Example] = field(default_factory=list)


def load(run: Run) -> Examples:
    examples = Examples()
    for path in sorted(run.work.glob("examples-*.pickle")):
        for kind, rows in pickle.loads(path.read_bytes()).items():
            getattr(examples, kind).extend(Example(**row) for row in rows)
    return examples


def write_shard(run: Run, shard: int) -> None:
    path = run.work / f"examples-{shard:03}.pickle"
    if path.exists():
        return
    torch.set_num_threads(1)
    rng = Random(f"{run.seed} shard {shard}")
    vae = AutoencoderKL.from_pretrained(run.out / "base/vae", variant="fp16", dtype=torch.float32)
    pictures = {
        "takes": [random_take(rng) for _ in range(1000)],
        "pairs": [random_pair(rng) for _ in range(50)],
        "backdrops": [random_scene(rng, 0) for _ in range(25)],
        "scenes": [random_scene(rng, rng.randint(1, 4)) for _ in range(45)],
    }
    rows = {kind: [vars(encoded(vae, p, rng)) for p in group] for kind, group in pictures.items()}
    partial = path.with_suffix(".partial")
    partial.write_bytes(pickle.dumps(rows))
    partial.replace(path)


@torch.no_grad()
def encoded(vae: AutoencoderKL, picture: Picture, rng: Random) -> Example:
    latents = vae.encode(vae_stage.pixels([picture.image])).latent_dist.mode()[0]
    latents = (latents * vae.config.scaling_factor).half().numpy()
    thumbnail = np.asarray(picture.image.reduce(2))
    example = Example(latents, picture.actors, picture.setting, picture.style, thumbnail)
    if picture.image.width > 128:
        alone = Image.new("RGB", picture.image.size)
        alone.paste(picture.image, mask=picture.cutouts)
        example.lines = [_lines(picture.image), _lines(alone)]
    elif len(picture.actors) == 1:
        who = picture.actors[0].who
        coat = random_identity(rng, who.noun)
        example.cutouts = np.asarray(picture.cutouts.reduce(2))
        example.code = identity_code(who)
        if who.colour:
            recoloured = replace(who, colour=coat.colour, shade=coat.shade, tint=coat.tint)
            example.recoloured_code = identity_code(recoloured)
    return example


def _lines(image: Image.Image) -> Bytes:
    lines = LineFinder(None, torch.device("cpu")).lines(image)
    return np.asarray(lines.getchannel(0))


def main() -> None:
    run = Run.from_arguments(f"{__doc__} A step is a shard of 1,120 pictures.", steps=24)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(write_shard, repeat(run), range(run.steps)))


if __name__ == "__main__":
    main()
