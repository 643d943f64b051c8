"""Draw: the one denoising loop, for takes, backdrops and frames alike."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import diffusers
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import to_tensor

from theatergen.errors import ModelError
from theatergen.tools.adapter import Adapter, Likeness
from theatergen.tools.model_sets import Sampling
from theatergen.tools.regions import regional_attention
from theatergen.tools.safety import Screen
from theatergen.tools.text import Conditioning, Phrases, PromptEncoder

SAMPLERS: dict[str, Any] = {
    "ddim": diffusers.DDIMScheduler,
    "dpm": diffusers.DPMSolverMultistepScheduler,
    "euler": diffusers.EulerDiscreteScheduler,
    "euler-ancestral": diffusers.EulerAncestralDiscreteScheduler,
}


@dataclass(frozen=True)
class Hint:
    """Lines for the ControlNet."""

    image: Image.Image
    scale: float


@dataclass(frozen=True)
class Region:
    prompt: Phrases
    mask: Image.Image


@dataclass(frozen=True)
class Guide:
    """Latent guidance: under `mask`, the drawing is held to `image` until `release` of the noise is left."""

    image: Image.Image
    mask: Image.Image
    release: float
    strength: float = 1.0  # below 1, the whole drawing starts from `image` with that much noise


@dataclass(frozen=True)
class Drawing:
    prompt: Phrases  # for all that no region covers
    size: tuple[int, int]
    seed: int
    sampling: Sampling
    negative: Phrases = ()
    regions: Sequence[Region] = ()
    likenesses: Sequence[Likeness] = ()
    lines: Hint | None = None
    guide: Guide | None = None


def hold(latents: Tensor, guidance: Tensor, mask: Tensor) -> Tensor:
    """Equation 5, on latents [1, channels, height, width] and a 0-or-1 mask [1, 1, height, width]."""
    return latents * (1 - mask) + guidance * mask


class Painter:
    def __init__(self, pipeline: Any, controlnet: Any, adapter: Adapter, screen: Screen | None) -> None:
        self.pipeline = pipeline
        self.controlnet = controlnet
        self.prompts = PromptEncoder(pipeline)
        self._adapter = adapter
        self._screen = screen

    @torch.inference_mode()
    def draw(self, drawing: Drawing, on_step: Callable[[int, int], None] = lambda *_: None) -> Image.Image:
        image = self.decode(self._denoise(drawing, on_step))
        if self._screen:
            self._screen.check(image, ", ".join(filter(None, drawing.prompt)))
        return image

    def encode(self, image: Image.Image) -> Tensor:
        vae = self.pipeline.vae
        latents: Tensor = vae.encode(self._pixels(image) * 2 - 1).latent_dist.mode() * vae.config.scaling_factor
        return latents

    def decode(self, latents: Tensor) -> Image.Image:
        vae = self.pipeline.vae
        pixels = vae.decode(latents / vae.config.scaling_factor).sample
        if not pixels.isfinite().all():
            raise ModelError(f"The model overflowed in {pixels.dtype}, which would give a black picture.")
        image: Image.Image = self.pipeline.image_processor.postprocess(pixels)[0]
        return image

    def _denoise(self, drawing: Drawing, on_step: Callable[[int, int], None]) -> Tensor:
        unet, guide = self.pipeline.unet, drawing.guide
        scheduler = SAMPLERS[drawing.sampling.sampler].from_config(self.pipeline.scheduler.config)
        scheduler.set_timesteps(drawing.sampling.steps, device=unet.device)
        timesteps = scheduler.timesteps[-math.ceil(drawing.sampling.steps * (guide.strength if guide else 1)) :]

        # Noise is made on the CPU, so that a seed means the same on every device.
        generator = torch.Generator().manual_seed(drawing.seed)
        width, height = (side // self.pipeline.vae_scale_factor for side in drawing.size)
        noise = torch.randn(1, unet.config.in_channels, height, width, generator=generator).to(unet.device, unet.dtype)
        latents: Tensor = noise * scheduler.init_noise_sigma
        if guide:
            clean, mask = self.encode(guide.image), (self._cells(guide.mask) > 0.99).to(noise)
            last_held = guide.release * scheduler.config.num_train_timesteps
            if guide.strength < 1:
                latents = scheduler.add_noise(clean, noise, timesteps[:1])

        guided = drawing.sampling.guidance > 1
        prompts = [drawing.prompt, *(region.prompt for region in drawing.regions)]
        text = self.prompts.encode(prompts, drawing.negative if guided else None)
        everywhere = Image.new("L", drawing.size, 255)
        cells = [self._cells(likeness.mask or everywhere) for likeness in drawing.likenesses]
        regions = (
            nullcontext()
            if not drawing.regions
            else regional_attention(
                [unet, self.controlnet], self._shares(drawing.regions, len(text.tokens)), text.owners
            )
        )
        with regions, self._adapter.applied(drawing.likenesses, cells, len(text.tokens), drawing.seed) as embeds:
            predict = self._predictor(drawing, text, embeds)
            for step, timestep in enumerate(timesteps):
                if guide and timestep >= last_held:
                    # Equation 4, at the noise level of the step that is about to read it.
                    latents = hold(latents, scheduler.add_noise(clean, noise, timestep[None]), mask)
                prediction = predict(scheduler.scale_model_input(latents, timestep), timestep)
                latents = scheduler.step(prediction, timestep, latents, generator=generator).prev_sample
                on_step(step + 1, len(timesteps))
        return hold(latents, clean, mask) if guide and not guide.release else latents

    def _predictor(
        self, drawing: Drawing, text: Conditioning, embeds: list[Tensor]
    ) -> Callable[[Tensor, Tensor], Tensor]:
        rows = len(text.tokens)
        added: dict[str, Any] = {"image_embeds": embeds}
        if text.pooled is not None:
            width, height = drawing.size
            added |= {
                "text_embeds": text.pooled,
                "time_ids": text.tokens.new_tensor([[height, width, 0, 0, height, width]] * rows),
            }
        lines = self._pixels(drawing.lines.image).expand(rows, -1, -1, -1) if drawing.lines else None

        def predict(latents: Tensor, timestep: Tensor) -> Tensor:
            inputs = (latents.expand(rows, -1, -1, -1), timestep, text.tokens)
            down, mid = None, None
            if drawing.lines:
                down, mid = self.controlnet(
                    *inputs, lines, drawing.lines.scale, added_cond_kwargs=added, return_dict=False
                )
            output: Tensor = self.pipeline.unet(
                *inputs,
                added_cond_kwargs=added,
                down_block_additional_residuals=down,
                mid_block_additional_residual=mid,
            ).sample
            return output if rows == 1 else output[:1].lerp(output[1:], drawing.sampling.guidance)

        return predict

    def _shares(self, regions: Sequence[Region], rows: int) -> Tensor:
        """[rows, 1 + regions, height, width]. The first is whatever the regions leave."""
        covered = torch.cat([self._cells(region.mask) for region in regions], 1)
        rest = (1 - covered.sum(1, keepdim=True)).clamp(min=0)
        return torch.cat([rest, covered], 1).expand(rows, -1, -1, -1)

    def _cells(self, mask: Image.Image) -> Tensor:
        """How much of each latent cell `mask` covers."""
        return F.avg_pool2d(to_tensor(mask)[None], self.pipeline.vae_scale_factor).to(self.pipeline.device)

    def _pixels(self, image: Image.Image) -> Tensor:
        pixels: Tensor = to_tensor(image)[None].to(self.pipeline.device, self.pipeline.unet.dtype)
        return pixels
