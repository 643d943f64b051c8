"""Train the UNet together with its IP-Adapter."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler, UNet2DConditionModel
from diffusers.models.attention_processor import IPAdapterAttnProcessor2_0
from diffusers.models.embeddings import ImageProjection, MultiIPAdapterImageProjection
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from theatergen.tools.regions import regional_attention
from training import concepts, data
from training.batches import Batch, is_in_repertoire, padded, scene_batch, take_batch, timesteps
from training.concepts import concept
from training.loop import Run, train
from training.vae import LATENT_CHANNELS
from training.world.characters import CODE_SIZE

ADAPTER = "adapter/ip-adapter.safetensors"
IMAGE_TOKENS = 4
MEMORY_STEPS = 1500
PACES = {"attn2.to_k.": 0.08, "attn2.to_v.": 0.3}  # they read amplified concepts
OUTER = ("conv_in", "down_blocks.0", "up_blocks.2")
NOISE_PATH = ("conv_in.weight", "down_blocks.0.downsamplers.0.conv.weight")
SCHEDULER = DDIMScheduler(
    beta_schedule="squaredcos_cap_v2",
    prediction_type="v_prediction",
    timestep_spacing="trailing",
    clip_sample=False,
    steps_offset=1,
)


def build_unet() -> UNet2DConditionModel:
    return UNet2DConditionModel(
        sample_size=48,
        in_channels=LATENT_CHANNELS,
        out_channels=LATENT_CHANNELS,
        block_out_channels=(48, 96, 160),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=concepts.WIDTH,
        attention_head_dim=(2, 6, 10),
        norm_num_groups=8,
        resnet_time_scale_shift="scale_shift",
        use_linear_projection=True,
    )


def restrain(model: nn.Module) -> None:
    """Bound each layer's gain. Unchecked, the residual path drowns the later blocks and attention saturates."""
    for name, weight in model.named_parameters():
        if weight.ndim > 1:
            weight.pace = next((pace for part, pace in PACES.items() if part in name), 1.0)
            on_the_path = "samplers" in name or "shortcut" in name
            widening = max(1, len(weight) / weight[0].numel()) ** 0.5
            weight.most_gain = weight.pace * widening * (0.7 if on_the_path else 1.3)


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.unet = build_unet()
        self.projection = ImageProjection(CODE_SIZE, concepts.WIDTH, IMAGE_TOKENS)
        self.unet.encoder_hid_proj = MultiIPAdapterImageProjection([self.projection])
        self.unet.register_to_config(encoder_hid_dim_type="ip_image_proj")
        for name, layer in self.unet.named_modules():
            if name.endswith("attn2"):
                layer.set_processor(IPAdapterAttnProcessor2_0(layer.inner_dim, concepts.WIDTH, IMAGE_TOKENS))
                layer.processor.to_v_ip[0].weight.data *= 0.05
        self.unet.conv_norm_out.weight.data *= 2
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        restrain(self.unet)
        for weight in self.unet.parameters():
            weight.data *= getattr(weight, "pace", 1.0)

    def loss(self, batch: Batch, controlnet: nn.Module | None = None) -> Tensor:
        noise = torch.randn_like(batch.latents)
        noisy = SCHEDULER.add_noise(batch.latents, noise, batch.timesteps)
        velocity = self.predict(batch, noisy, controlnet)
        return F.mse_loss(velocity.float(), SCHEDULER.get_velocity(batch.latents, noise, batch.timesteps))

    def predict(self, batch: Batch, noisy: Tensor, controlnet: nn.Module | None = None) -> Tensor:
        noisy = noisy.contiguous(memory_format=torch.channels_last)
        text = concepts.conditioning(batch.prompts)
        codes = torch.zeros(len(noisy), CODE_SIZE) if batch.codes is None else batch.codes
        for processor in self.unet.attn_processors.values():
            if isinstance(processor, IPAdapterAttnProcessor2_0):
                processor.scale = [float(batch.codes is not None)]
        regions = (
            nullcontext()
            if batch.shares is None
            else regional_attention(
                [self.unet, *filter(None, [controlnet])],
                batch.shares,
                torch.arange(text.shape[1]) * batch.shares.shape[1] // text.shape[1],
            )
        )
        with regions:
            down, mid = None, None
            if controlnet:
                down, mid = controlnet(noisy, batch.timesteps, text, batch.lines, return_dict=False)
            output: Tensor = self.unet(
                noisy,
                batch.timesteps,
                text,
                added_cond_kwargs={"image_embeds": [codes[:, None]]},
                down_block_additional_residuals=down,
                mid_block_additional_residual=mid,
            ).sample
        return output

    def save(self, run: Run) -> None:
        """Write the UNet and the adapter as their makers publish theirs."""
        unet = build_unet()
        unet.load_state_dict(self.unet.state_dict(), strict=False)
        unet.half().save_pretrained(run.out / "base/unet", variant="fp16")
        SCHEDULER.save_pretrained(run.out / "base/scheduler")
        (run.out / "adapter").mkdir(exist_ok=True)
        save_file({name: weight.detach().half() for name, weight in self._adapter().items()}, run.out / ADAPTER)

    def load(self, run: Run) -> None:
        """What `save` wrote."""
        unet = UNet2DConditionModel.from_pretrained(run.out / "base/unet", variant="fp16")
        self.unet.load_state_dict(unet.state_dict(), strict=False)
        saved = load_file(run.out / ADAPTER)
        for name, weight in self._adapter().items():
            weight.data.copy_(saved[name])

    def _adapter(self) -> dict[str, Tensor]:
        adapter = {
            f"image_proj.{name.replace('image_embeds', 'proj')}": weight
            for name, weight in self.projection.state_dict().items()
        }
        for number, processor in enumerate(self.unet.attn_processors.values()):
            if isinstance(processor, IPAdapterAttnProcessor2_0):
                adapter[f"ip_adapter.{number}.to_k_ip.weight"] = processor.to_k_ip[0].weight
                adapter[f"ip_adapter.{number}.to_v_ip.weight"] = processor.to_v_ip[0].weight
        return adapter


def memorise(run: Run, denoiser: Denoiser, takes: list[data.Example], backdrops: list[data.Example]) -> None:
    """Learn each shape and setting from its prompt alone. Through noise, this takes many times longer."""
    plain = defaultdict(list)
    for take in takes:
        if take.style == "cartoon" and not take.actors[0].who.colour:
            plain[tuple(concepts.of_actor(take.actors[0]))].append(take.latents)
    shapes = [(list(prompt), np.mean(latents, 0, np.float32)) for prompt, latents in plain.items()]
    settings = [([concept("setting", b.setting)], b.latents) for b in backdrops if b.style == "cartoon"]

    def loss(chosen: list[tuple[list[int], NDArray[np.floating]]]) -> Tensor:
        prompts, latents = zip(*chosen, strict=True)
        clean = torch.from_numpy(np.stack(latents)).float()
        batch = Batch("", clean, torch.full([len(clean)], 999), padded(list(prompts)))
        return F.mse_loss(denoiser.predict(batch, torch.zeros_like(clean)).float(), -clean)

    def losses(rng: Random) -> dict[str, Tensor]:
        return {"shapes": loss(rng.sample(shapes, 16)), "settings": 0.7 * loss(rng.sample(settings, 1))}

    # What carries the noise and its level stays shut for now, and opens gently, so that nothing is unlearnt.
    shut = {n: w for n, w in denoiser.unet.named_parameters() if n.endswith(("time_emb_proj.weight", *NOISE_PATH))}
    for weight in shut.values():
        weight.requires_grad_(False).zero_()
    train(replace(run, steps=MEMORY_STEPS), "memory", denoiser, losses, rate=2.2e-3)
    for name, weight in shut.items():
        weight.requires_grad_().pace = 1.0 if name.startswith(OUTER) and "downsamplers" not in name else 0.2
        weight.most_gain *= weight.pace
    for name, weight in denoiser.unet.named_parameters():
        if weight.ndim > 1 and not name.startswith(OUTER) and "_ip" not in name:
            weight.pace *= 0.5


def main() -> None:
    run = Run.from_arguments(__doc__, steps=6500)
    denoiser, examples = Denoiser(), data.load(run)
    examples.takes = [*filter(is_in_repertoire, examples.takes)]
    one_each = {(backdrop.setting, backdrop.style): backdrop for backdrop in examples.backdrops}
    backdrops = [one_each[backdrop.setting, backdrop.style] for backdrop in examples.backdrops]
    memorise(run, denoiser, examples.takes, list(one_each.values()))

    def wide_batch(rng: Random) -> Batch:
        if rng.random() < 0.4:
            return scene_batch(rng, "backdrop", backdrops, (48, 48), timesteps(1, 2.0))
        # Detail is local, so it is learnt on cheap windows too.
        name, side, count = rng.choice([("scene", 48, 1), ("window", 16, 6), ("window", 16, 6)])
        return scene_batch(rng, name, examples.scenes, (side, side), timesteps(count, 0.5))

    def losses(rng: Random) -> dict[str, Tensor]:
        takes, wide = take_batch(rng, examples), wide_batch(rng)
        return {takes.name: denoiser.loss(takes), wide.name: 0.5 * denoiser.loss(wide)}

    train(run, "unet", denoiser, losses, rate=2e-3)
    denoiser.save(run)


if __name__ == "__main__":
    main()
