"""Files as people share them: checkpoints in the original key layout, and LoRAs with Kohya's names."""

import re
from pathlib import Path

import torch
from safetensors.torch import load_file

from tests.standins.networks import write_weights

RANK, ALPHA = 4, 2.0
RESNET = {
    "norm1": "in_layers.0",
    "conv1": "in_layers.2",
    "time_emb_proj": "emb_layers.1",
    "norm2": "out_layers.0",
    "conv2": "out_layers.3",
    "conv_shortcut": "skip_connection",
}
UNET = [
    (r"(resnets\.\d)\.(\w+)", lambda m: f"{m[1]}.{RESNET[m[2]]}"),
    (r"^time_embedding\.linear_(\d)", lambda m: f"time_embed.{2 * int(m[1]) - 2}"),
    (r"^add_embedding\.linear_(\d)", lambda m: f"label_emb.0.{2 * int(m[1]) - 2}"),
    (r"^conv_in", "input_blocks.0.0"),
    (r"^conv_norm_out", "out.0"),
    (r"^conv_out", "out.2"),
    (r"down_blocks\.(\d)\.resnets\.(\d)", lambda m: f"input_blocks.{3 * int(m[1]) + int(m[2]) + 1}.0"),
    (r"down_blocks\.(\d)\.attentions\.(\d)", lambda m: f"input_blocks.{3 * int(m[1]) + int(m[2]) + 1}.1"),
    (r"down_blocks\.(\d)\.downsamplers\.0\.conv", lambda m: f"input_blocks.{3 * int(m[1]) + 3}.0.op"),
    (r"mid_block\.resnets\.(\d)", lambda m: f"middle_block.{2 * int(m[1])}"),
    (r"mid_block\.attentions\.0", "middle_block.1"),
    (r"up_blocks\.(\d)\.resnets\.(\d)", lambda m: f"output_blocks.{3 * int(m[1]) + int(m[2])}.0"),
    (r"up_blocks\.(\d)\.attentions\.(\d)", lambda m: f"output_blocks.{3 * int(m[1]) + int(m[2])}.1"),
    (r"up_blocks\.(\d)\.upsamplers\.0", lambda m: f"output_blocks.{3 * int(m[1]) + 2}.2"),
]
# SD1.5's first up block has no attention, so its upsampler comes second.
SD15_UNET = [*UNET, (r"output_blocks\.2\.2", "output_blocks.2.1")]
VAE = [
    (r"down_blocks\.(\d)\.resnets", r"down.\1.block"),
    (r"down_blocks\.(\d)\.downsamplers\.0", r"down.\1.downsample"),
    (r"up_blocks\.(\d)\.resnets", lambda m: f"up.{3 - int(m[1])}.block"),
    (r"up_blocks\.(\d)\.upsamplers\.0", lambda m: f"up.{3 - int(m[1])}.upsample"),
    (r"mid_block\.resnets\.(\d)", lambda m: f"mid.block_{int(m[1]) + 1}"),
    (r"mid_block\.attentions\.0", "mid.attn_1"),
    (r"to_([qkv])", r"\1"),
    (r"to_out\.0", "proj_out"),
    ("group_norm", "norm"),
    ("conv_shortcut", "nin_shortcut"),
    ("conv_norm_out", "norm_out"),
]
OPEN_CLIP = [
    (r"text_model\.embeddings\.position_embedding\.weight", "positional_embedding"),
    (r"text_model\.embeddings\.", ""),
    (r"text_model\.final_layer_norm", "ln_final"),
    (r"text_model\.encoder\.layers", "transformer.resblocks"),
    ("layer_norm", "ln_"),
    ("fc1", "c_fc"),
    ("fc2", "c_proj"),
    ("self_attn", "attn"),
]


def single_file(file: Path, base: Path) -> None:
    """The pipeline in the folder `base`, as one file."""
    sdxl = (base / "text_encoder_2").exists()
    weights = _renamed(_weights(base / "unet"), UNET if sdxl else SD15_UNET, "model.diffusion_model.")
    weights |= _renamed(original_vae(base), [], "first_stage_model.")
    prefix = "conditioner.embedders.0.transformer." if sdxl else "cond_stage_model.transformer."
    weights |= _renamed(_weights(base / "text_encoder"), [], prefix)
    if sdxl:
        weights |= _renamed(_open_clip(_weights(base / "text_encoder_2")), OPEN_CLIP, "conditioner.embedders.1.model.")
    write_weights(file, weights)


def original_vae(base: Path) -> dict:
    weights = _renamed(_weights(base / "vae"), VAE)
    # Its attention is made of convolutions.
    return {key: weight[..., None, None] if weight.dim() == 2 else weight for key, weight in weights.items()}


def kohya_lora(file: Path, base: Path) -> dict[str, torch.Tensor]:
    """A LoRA for the pipeline in `base`. Returns what it adds to each weight, by part and key."""
    sdxl = (base / "text_encoder_2").exists()
    prefixes = {"text_encoder": "te1", "text_encoder_2": "te2"} if sdxl else {"text_encoder": "te"}
    lora, changes = {}, {}
    for part, prefix in {"unet": "unet", **prefixes}.items():
        for key, weight in _weights(base / part).items():
            if weight.dim() < 2 or not re.search(r"\.(attentions|self_attn|mlp)\.", key):
                continue
            # Kohya names SDXL's layers as the original layout does, and SD1.5's as diffusers does.
            layer = _rename(key, UNET if sdxl and part == "unet" else []).removesuffix(".weight")
            name, kernel = f"lora_{prefix}_{layer.replace('.', '_')}", weight.shape[2:]
            down, up = torch.randn(RANK, weight.shape[1]) / 4, torch.randn(weight.shape[0], RANK) / 4
            lora[f"{name}.lora_down.weight"] = down.view(*down.shape, *kernel)
            lora[f"{name}.lora_up.weight"] = up.view(*up.shape, *kernel)
            lora[f"{name}.alpha"] = torch.tensor(ALPHA)
            changes[f"{part}.{key}"] = (up @ down * ALPHA / RANK).view(weight.shape)
    write_weights(file, lora, torch.float32)
    return changes


def _open_clip(weights: dict) -> dict:
    weights["text_projection"] = weights.pop("text_projection.weight").T
    for key in [key for key in weights if ".q_proj." in key]:
        joined = [weights.pop(key.replace("q_proj", f"{letter}_proj")) for letter in "qkv"]
        weights[key.replace("q_proj.", "in_proj_")] = torch.cat(joined)
    return weights


def _weights(folder: Path) -> dict:
    return load_file(next(folder.glob("*.fp16.safetensors")))


def _renamed(weights: dict, rules: list, prefix: str = "") -> dict:
    return {prefix + _rename(key, rules): weight for key, weight in weights.items()}


def _rename(key: str, rules: list) -> str:
    for pattern, replacement in rules:
        key = re.sub(pattern, replacement, key)
    return key
