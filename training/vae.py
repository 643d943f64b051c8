"""Train the VAE: 8 times down, 16 latent channels."""

from random import Random

import numpy as np
import torch
from diffusers import AutoencoderKL
from PIL import Image
from torch import Tensor

from training.loop import Run, train
from training.world.pictures import Picture, random_scene, random_take

LATENT_CHANNELS = 16


def build() -> AutoencoderKL:
    vae = AutoencoderKL(
        block_out_channels=(16, 32, 48, 64),
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        latent_channels=LATENT_CHANNELS,
        norm_num_groups=1,  # the statistics then differ least between crops and whole frames
        mid_block_add_attention=False,
        sample_size=384,
        force_upcast=False,
    )
    return torch.nn.Module.to(vae, memory_format=torch.channels_last)


def pixels(images: list[Image.Image]) -> Tensor:
    """[batch, 3, height, width] in -1..1."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 127.5 - 1


def crop(rng: Random, picture: Picture, side: int) -> Image.Image:
    """A random crop, usually on a character, where the detail is."""
    whole = (0, 0, *picture.image.size)
    aimed = picture.actors and rng.random() < 0.6
    left, top, right, bottom = rng.choice(picture.actors).corners if aimed else whole
    x = min(max(0, rng.randint(left, right) - side // 2), picture.image.width - side)
    y = min(max(0, rng.randint(top, bottom) - side // 2), picture.image.height - side)
    return picture.image.crop((x, y, x + side, y + side))


class Crops:
    """Batches of equal pixel count and mixed crop size, so the norms meet every size."""

    def __init__(self, seed: int) -> None:
        rng = Random(seed)
        self._scenes = [random_scene(rng, rng.randint(2, 6)) for _ in range(700)]
        self._takes = [random_take(rng) for _ in range(2000)]

    def batch(self, rng: Random) -> Tensor:
        side, count = rng.choices([(48, 10), (64, 6), (128, 2), (256, 1)], [12, 12, 4, 0.4])[0]
        pools = [self._takes if side <= 128 and rng.random() < 0.35 else self._scenes for _ in range(count)]
        return pixels([crop(rng, rng.choice(pool), side) for pool in pools])


def reconstruction_losses(output: Tensor, target: Tensor) -> dict[str, Tensor]:
    error = output.float() - target
    edges = error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()
    return {"l1": error.abs().mean(), "l2": 4 * error.square().mean(), "edges": 0.5 * edges}


@torch.no_grad()
def save(run: Run, vae: AutoencoderKL) -> None:
    """Centre the latents, and record the scale that gives them unit variance."""
    rng = Random(run.seed)
    takes = vae.encode(pixels([random_take(rng).image for _ in range(64)]))
    scenes = vae.encode(pixels([random_scene(rng, 3).image for _ in range(8)]))
    cells = torch.cat([x.latent_dist.mode().transpose(0, 1).flatten(1) for x in (takes, scenes)], 1)
    mean = cells.mean(1)
    vae.quant_conv.bias[: len(mean)] -= mean
    vae.quant_conv.weight[len(mean) :] = 0
    vae.quant_conv.bias[len(mean) :] = -16  # trained without a variance
    vae.post_quant_conv.bias += vae.post_quant_conv.weight.flatten(1) @ mean
    vae.register_to_config(scaling_factor=round(1 / (cells - mean[:, None]).std().item(), 4))
    torch.nn.Module.to(vae, torch.float16, memory_format=torch.contiguous_format)
    vae.save_pretrained(run.out / "base/vae", variant="fp16")


def main() -> None:
    run = Run.from_arguments(__doc__, steps=4400)
    vae, crops = build(), Crops(run.seed)

    def losses(rng: Random) -> dict[str, Tensor]:
        images = crops.batch(rng)
        latents = vae.encode(images).latent_dist.mode().float()
        # Noise makes the decoder forgive the UNet's small errors.
        noisy = latents + rng.uniform(0, 0.15) * torch.randn_like(latents)
        spread = 0.02 * (latents.square().mean() - 1).relu()
        return {**reconstruction_losses(vae.decode(noisy).sample, images), "spread": spread}

    train(run, "vae", vae, losses, rate=3e-3)
    save(run, vae)


if __name__ == "__main__":
    main()
