"""Draw: the one denoising loop, for takes, backdrops, frames and boards alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import diffusers
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import to_tensor

from theatergen.book.model import Box
from theatergen.errors import UnsafePictureError
from theatergen.tools.adapter import Adapter, Likeness
from theatergen.tools.codec import Codec
from theatergen.tools.denoiser import Pass, run_pass
from theatergen.tools.residence import Residence
from theatergen.tools.safety import Screen
from theatergen.tools.settings import Sampling
from theatergen.tools.text import Phrases, PromptEncoder

SAMPLERS: dict[str, Any] = {
    "ddim": diffusers.DDIMScheduler,
    "dpm": diffusers.DPMSolverMultistepScheduler,
    "euler": diffusers.EulerDiscreteScheduler,
    "euler-ancestral": diffusers.EulerAncestralDiscreteScheduler,
    "lcm": diffusers.LCMScheduler,
}


@dataclass(frozen=True)
class Hint:
    """Lines for the ControlNet, which runs until this much of the noise is left."""

    image: Image.Image
    scale: float
    until: float = 0.0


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
    crop: Box | None = None  # the only part to draw. Its noise is that of the whole
    # An editor reads these in place of all from `negative` on.
    pictures: Sequence[Image.Image] = ()  # that the prompt refers to by number
    mask: Image.Image | None = None  # white where the first of them is to change

    @property
    def window(self) -> Box:
        return self.crop or Box(0, 0, *self.size)

    @property
    def form(self) -> object:
        """What the drawings of one batch must share."""
        likenesses = tuple((one.scale, bool(one.face), one.mask and id(one.mask)) for one in self.likenesses)
        lines, guide = self.lines, self.guide
        holds = guide and (guide.release, guide.strength)
        return self.size, self.crop, self.sampling, likenesses, lines and (lines.scale, lines.until), holds


@dataclass(frozen=True)
class Step:
    done: int
    total: int
    preview: Callable[[], Image.Image | None]  # of the first drawing; None if the safety checker flags it


Watcher = Callable[[Step], None]
During = Callable[[float], AbstractContextManager[object]]
Predictor = Callable[[Tensor, Tensor], Tensor]


def hold(latents: Tensor, guidance: Tensor, mask: Tensor) -> Tensor:
    """Equation 5, on latents [batch, channels, height, width] and a 0-or-1 mask [batch, 1, height, width]."""
    return latents * (1 - mask) + guidance * mask


def estimate(noisy: Tensor, prediction: Tensor, signal: Tensor, kind: str) -> Tensor:
    """The clean latents that a prediction implies, where noisy = √signal · clean + √(1 - signal) · noise."""
    kept, lost = signal.sqrt().item(), (1 - signal).sqrt().item()
    return kept * noisy - lost * prediction if kind == "v_prediction" else (noisy - lost * prediction) / kept


class Artist(ABC):
    """Whatever turns drawings into pictures."""

    _screen: Screen | None

    def draw(self, drawing: Drawing, on_step: Watcher = lambda _: None) -> Image.Image:
        if isinstance(image := self.draw_together([drawing], on_step)[0], UnsafePictureError):
            raise image
        return image

    @abstractmethod
    def draw_together(self, drawings: Sequence[Drawing], on_step: Watcher) -> list[Image.Image | UnsafePictureError]:
        """One batch, of one `form`."""

    def _screened(self, image: Image.Image, drawing: Drawing) -> Image.Image | UnsafePictureError:
        try:
            if self._screen:
                self._screen.check(image, ", ".join(filter(None, drawing.prompt)))
        except UnsafePictureError as flagged:
            return flagged
        return image


class Painter(Artist):
    def __init__(
        self,
        pipeline: Any,
        controlnet: Any,
        adapter: Adapter,
        screen: Screen | None,
        codec: Codec,
        previewer: Callable[[], Codec],
        residence: Residence,
    ) -> None:
        self.pipeline, self.controlnet, self.codec = pipeline, controlnet, codec
        self.device, self.dtype = codec.vae.device, pipeline.unet.dtype
        self.prompts = PromptEncoder(pipeline, self.device)
        self._adapter, self._screen, self._previewer = adapter, screen, previewer
        self._run = partial(run_pass, pipeline.unet, controlnet)
        self._replay = residence.replayed(self._run)

    @torch.inference_mode()
    def draw_together(
        self, drawings: Sequence[Drawing], on_step: Watcher = lambda _: None, during: During | None = None
    ) -> list[Image.Image | UnsafePictureError]:
        """Each UNet pass runs inside `during(timestep)`.

        Its rows are all the negative prompts, while guidance lasts, and then all the positive ones.
        """
        assert len({drawing.form for drawing in drawings}) == 1
        images = self.codec.decode(self._denoise(drawings, on_step, during))
        return [self._screened(image, drawing) for image, drawing in zip(images, drawings, strict=True)]

    def _denoise(self, drawings: Sequence[Drawing], on_step: Watcher, during: During | None) -> Tensor:
        sampling, guide, window = drawings[0].sampling, drawings[0].guide, drawings[0].window
        spacing = {"timestep_spacing": sampling.spacing} if sampling.spacing else {}
        scheduler = SAMPLERS[sampling.sampler].from_config(self.pipeline.scheduler.config, **spacing)
        scheduler.set_timesteps(sampling.steps)  # on the CPU, so that comparing a timestep never waits for the device
        timesteps = scheduler.timesteps[-math.ceil(sampling.steps * (guide.strength if guide else 1)) :]

        # Noise is made on the CPU, so that a seed means the same on every device.
        generators = [torch.Generator().manual_seed(drawing.seed) for drawing in drawings]
        noise = torch.cat([self._noise(drawings[0], generator) for generator in generators])
        latents: Tensor = noise * scheduler.init_noise_sigma
        if guide:
            guides = [drawing.guide or guide for drawing in drawings]
            clean = torch.cat([self.codec.encode(one.image.crop(window.corners)) for one in guides])
            mask = torch.cat([self._cells(one.mask, window) > 0.99 for one in guides]).to(noise)
            if guide.strength < 1:
                latents = scheduler.add_noise(clean, noise, timesteps[:1])

        predict = self._predictor(drawings, during)
        for step, timestep in enumerate(timesteps):
            if guide and self._level(timestep) >= guide.release:
                # Equation 4, at the noise level of the step that is about to read it.
                latents = hold(latents, scheduler.add_noise(clean, noise, timestep[None]), mask)
            prediction = predict(noisy := scheduler.scale_model_input(latents, timestep), timestep)
            latents = scheduler.step(prediction, timestep, latents, generator=generators).prev_sample
            on_step(Step(step + 1, len(timesteps), partial(self._preview, noisy, prediction, timestep)))
        return hold(latents, clean, mask) if guide and not guide.release else latents

    def _predictor(self, drawings: Sequence[Drawing], during: During | None) -> Predictor:
        first, count, window = drawings[0], len(drawings), drawings[0].window
        sampling, hint, sides = first.sampling, first.lines, 1 + (first.sampling.guidance > 1)
        drawings = [replace(one, regions=[r for r in one.regions if _reaches(r.mask, window)]) for one in drawings]
        prompts = [[one.prompt, *(region.prompt for region in one.regions)] for one in drawings]
        text = self.prompts.encode_all(prompts, [one.negative for one in drawings] if sides == 2 else None)
        added = {} if text.pooled is None else {"text_embeds": text.pooled, "time_ids": self._framing(first)}
        lines = torch.cat([self._pixels(one.lines.image, window) for one in drawings if one.lines]) if hint else None
        cells = [self._cells(one.mask or Image.new("L", first.size, 255), window) for one in first.likenesses]
        embeds, masks = self._adapter.prepare([(one.likenesses, one.seed) for one in drawings], cells)
        regions = None
        if text.owners.any():
            regions = self._shares(drawings).repeat(sides, 1, 1, 1), text.owners.repeat(sides, 1).to(self.device)

        def predict(latents: Tensor, timestep: Tensor) -> Tensor:
            level = self._level(timestep)
            copies = sides if level >= sampling.guided_until else 1
            rows = copies * count
            more: dict[str, Any] = {name: value.expand(sides * count, -1)[-rows:] for name, value in added.items()}
            more["image_embeds"] = [embed[-rows:] for embed in embeds]
            control = None
            if hint and lines is not None and level >= hint.until:
                control = lines.repeat(copies, 1, 1, 1), hint.scale
            inputs = (latents.repeat(copies, 1, 1, 1), timestep.to(self.device), text.tokens[-rows:])
            given = Pass(inputs, more, control, regions, masks)
            output = self._run(given, during(float(timestep))) if during else self._replay(given)
            return output if copies == 1 else output[:count].lerp(output[count:], sampling.guidance)

        return predict

    def _shares(self, drawings: Sequence[Drawing]) -> Tensor:
        """[drawings, 1 + regions + 1, height, width]: what the regions leave, each region, and nothing for padding."""
        window, most = drawings[0].window, max(len(drawing.regions) for drawing in drawings)
        shares = self._cells(Image.new("L", drawings[0].size), window).repeat(len(drawings), most + 2, 1, 1)
        for row, drawing in zip(shares, drawings, strict=True):
            for number, region in enumerate(drawing.regions, 1):
                row[number] = self._cells(region.mask, window)[0, 0]
            row[0] = (1 - row.sum(0)).clamp(min=0)
        return shares

    def _noise(self, drawing: Drawing, generator: torch.Generator) -> Tensor:
        cell = self.pipeline.vae_scale_factor
        (width, height), (x, y, right, bottom) = drawing.size, (side // cell for side in drawing.window.corners)
        noise = torch.randn(
            1, self.pipeline.unet.config.in_channels, height // cell, width // cell, generator=generator
        )
        return noise[..., y:bottom, x:right].to(self.device, self.dtype)

    def _framing(self, drawing: Drawing) -> Tensor:
        """SDXL is told the whole picture's size, and where the crop lies in it."""
        (width, height), window = drawing.size, drawing.window
        framing = [[height, width, window.y, window.x, window.height, window.width]]
        return torch.tensor(framing, device=self.device, dtype=self.dtype)

    def _level(self, timestep: Tensor) -> float:
        return float(timestep) / int(self.pipeline.scheduler.config.num_train_timesteps)

    def _preview(self, noisy: Tensor, prediction: Tensor, timestep: Tensor) -> Image.Image | None:
        scheduler = self.pipeline.scheduler
        signal = scheduler.alphas_cumprod[int(timestep)]
        (image,) = self._previewer().decode(
            estimate(noisy[:1], prediction[:1], signal, scheduler.config.prediction_type)
        )
        with suppress(UnsafePictureError):
            if self._screen:
                self._screen.check(image, "")
            return image
        return None

    def _cells(self, mask: Image.Image, window: Box) -> Tensor:
        """How much of each latent cell `mask` covers."""
        return F.avg_pool2d(to_tensor(mask.crop(window.corners))[None], self.pipeline.vae_scale_factor).to(self.device)

    def _pixels(self, image: Image.Image, window: Box) -> Tensor:
        pixels: Tensor = to_tensor(image.crop(window.corners))[None].to(self.device, self.dtype)
        return pixels


def _reaches(mask: Image.Image, window: Box) -> bool:
    return mask.crop(window.corners).getbbox() is not None
