"""Train the UNet together with its IP-Adapter."""

from contextlib import nullcontext
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler, UNet2DConditionModel
from diffusers.models.attention_processor import IPAdapterAttnProcessor2_0
from diffusers.models.embeddings import ImageProjection, MultiIPAdapterImageProjection
from safetensors.torch import save_file
from torch import Tensor, nn

from theatergen.tools.regions import regional_attention
from training import concepts, data
from training.concepts import NOTHING, concept
from training.loop import Run, train
from training.vae import LATENT_CHANNELS
from training.world.characters import CODE_SIZE
from training.world.vocabulary import POSES

IMAGE_TOKENS = 4
SCHEDULER = DDIMScheduler(
    beta_schedule="squaredcos_cap_v2",
    prediction_type="v_prediction",
    timestep_spacing="trailing",
    clip_sample=False,
    steps_offset=1,
)


@dataclass
class Batch:
    name: str
    latents: Tensor
    timesteps: Tensor
    prompts: Tensor  # concept ids [batch, tokens]
    codes: Tensor | None = None
    shares: Tensor | None = None  # per-box prompts: the regions, equal runs of tokens each
    lines: Tensor | None = None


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
        use_linear_projection=True,
    )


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
            if name.endswith(("conv2", "proj_out", "conv_out")):
                layer.weight.data *= 0.05  # each block starts close to the identity
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(self, batch: Batch, controlnet: nn.Module | None = None) -> Tensor:
        noise = torch.randn_like(batch.latents)
        noisy = SCHEDULER.add_noise(batch.latents, noise, batch.timesteps)
        velocity = self.predict(batch, noisy, controlnet)
        return F.mse_loss(velocity.float(), SCHEDULER.get_velocity(batch.latents, noise, batch.timesteps))

    def predict(self, batch: Batch, noisy: Tensor, controlnet: nn.Module | None = None) -> Tensor:
        noisy = noisy.contiguous(memory_format=torch.channels_last)
        text = concepts.VECTORS[batch.prompts]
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
        adapter = {
            f"image_proj.{name.replace('image_embeds', 'proj')}": weight
            for name, weight in self.projection.state_dict().items()
        }
        for number, processor in enumerate(self.unet.attn_processors.values()):
            if isinstance(processor, IPAdapterAttnProcessor2_0):
                adapter[f"ip_adapter.{number}.to_k_ip.weight"] = processor.to_k_ip[0].weight
                adapter[f"ip_adapter.{number}.to_v_ip.weight"] = processor.to_v_ip[0].weight
        (run.out / "adapter").mkdir(exist_ok=True)
        save_file({k: v.detach().half() for k, v in adapter.items()}, run.out / "adapter/ip-adapter.safetensors")


def is_in_repertoire(take: data.Example) -> bool:
    """One facing, and poses only for the living: so small a UNet draws 240 shapes far better than 800."""
    (actor,) = take.actors
    return not actor.who.mirrored and (actor.who.noun.lively or actor.pose == "standing")


def take_batch(rng: Random, examples: data.Examples) -> Batch:
    adapted = rng.random() < 0.5
    pools = [examples.takes if adapted or rng.random() < 0.94 else examples.pairs for _ in range(32)]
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
        timesteps(len(chosen), skew=2.2),
        _pad(prompts, rng.choice((12, 32, 32))),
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
    regional = rng.random() < 0.5 and pool[0].actors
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
            prompts.append(_pad([scenery + part for part in [[], *cast, [], [], [], []][:5]], 12).flatten())
        else:
            seen = [c for k, part in enumerate(cast, 1) if shares[-1][k].any() for c in part]
            prompts.append(_pad([[] if rng.random() < 0.08 else scenery + seen], 32)[0])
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


def _pad(prompts: list[list[int]], length: int) -> Tensor:
    return torch.tensor([prompt + [NOTHING] * (length - len(prompt)) for prompt in prompts])


def random_batch(rng: Random, examples: data.Examples) -> Batch:
    kind = rng.choices(["take", "backdrop", "scene", "window"], [66, 18, 3, 13])[0]
    if kind == "take":
        return take_batch(rng, examples)
    if kind == "window":
        # Detail is local, so it is learnt on cheap windows and only the layout on whole frames.
        side, count = rng.choice([(16, 28), (24, 12)])
        return scene_batch(rng, kind, examples.scenes, (side, side), timesteps(count, 0.9, 800))
    size = rng.choices([(48, 48), (32, 48), (48, 32)], [12, 1, 1])[0]
    pool = examples.backdrops if kind == "backdrop" else examples.scenes
    return scene_batch(rng, kind, pool, size, timesteps(4, 2.5 if kind == "backdrop" else 1.0))


def main() -> None:
    run = Run.from_arguments(__doc__, steps=7000)
    denoiser, examples = Denoiser(), data.load(run)
    examples.takes = [*filter(is_in_repertoire, examples.takes)]

    def losses(rng: Random) -> dict[str, Tensor]:
        batch = random_batch(rng, examples)
        return {batch.name: denoiser.loss(batch)}

    train(run, "unet", denoiser, losses, rate=4.5e-3)
    denoiser.save(run)


if __name__ == "__main__":
    main()
