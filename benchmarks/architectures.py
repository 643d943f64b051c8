"""What one pass costs on the published architectures, under torch's counter. Meta tensors make that quick."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import diffusers
import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode

from theatergen.tools.lineart import Generator

FOLDERS = {
    "sd15": {"controlnet": "controlnet-sd15-lineart/controlnet", "vae": "sd-vae-ft-mse/vae"},
    "sdxl": {"controlnet": "mistoline/controlnet", "vae": "sdxl-vae-fp16-fix/vae"},
}
ADAPTER_TOKENS = 4


class Pass(NamedTuple):
    """Of one picture or text through one model."""

    model: str
    size: tuple[int, int] = (0, 0)  # in pixels, as height and width
    chunks: int = 0  # of 77 text tokens


class Architectures:
    def __init__(self, configs: Path) -> None:
        self._configs = configs
        self.tflop, self._network = cache(self._count), cache(self._build)

    def _count(self, family: str, one: Pass) -> float:
        if one.model == "detector":  # its shapes depend on its values, so it needs real ones
            return self._detector(one.size) if family == "sd15" else self.tflop("sd15", one)
        network = self._network(family, one.model)
        with torch.device("meta"), torch.no_grad(), FlopCounterMode(display=False) as counter:
            pixels, latents = torch.zeros(1, 3, *one.size), torch.zeros(1, 4, *(side // 8 for side in one.size))
            match one.model:
                case "unet" | "controlnet":
                    text = torch.zeros(1, 77 * one.chunks + ADAPTER_TOKENS, network.config.cross_attention_dim)
                    added = {"text_embeds": torch.zeros(1, 1280), "time_ids": torch.zeros(1, 6)}
                    network(latents, 1, text, *[pixels] * (one.model == "controlnet"), added_cond_kwargs=added)
                case "decode" | "tiny decode":
                    network.decode(latents)
                case "encode" | "tiny encode":
                    network.encode(pixels)
                case "text":
                    for encoder in network:
                        for layer in (part for name, part in encoder.named_modules() if name.endswith("layers")):
                            [block(torch.zeros(1, 77, encoder.config.hidden_size), None) for block in layer]
                case _:
                    network(pixels)
        return counter.get_total_flops() / 1e12

    def _build(self, family: str, model: str) -> torch.nn.Module:
        with torch.device("meta"):
            match model:
                case "unet":
                    return diffusers.UNet2DConditionModel.from_config(self._config(f"{family}/unet"))
                case "controlnet":
                    return diffusers.ControlNetModel.from_config(self._config(FOLDERS[family]["controlnet"]))
                case "decode" | "encode":
                    return diffusers.AutoencoderKL.from_config(self._config(FOLDERS[family]["vae"]))
                case "tiny decode" | "tiny encode":
                    return diffusers.AutoencoderTiny()
                case "text":
                    names = ["text_encoder", "text_encoder_2"][: 1 + (family == "sdxl")]
                    configs = [transformers.CLIPTextConfig(**self._config(f"{family}/{name}")) for name in names]
                    return torch.nn.ModuleList(map(transformers.CLIPTextModel, configs))
                case "embedder":
                    return _vision(self._config("ip-adapter/image_encoder_vit_h"))
                case "safety":
                    return _vision(self._config("sd15/safety_checker")["vision_config"])
                case "segmenter":
                    return transformers.SamVisionModel(transformers.SamVisionConfig())
                case _:
                    return Generator(3, 1, 3)

    def _detector(self, size: tuple[int, int]) -> float:
        config = transformers.GroundingDinoConfig.from_dict(self._config("grounding-dino-tiny/model"))
        network = transformers.GroundingDinoForObjectDetection(config).eval().requires_grad_(False)
        with FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 3, *size), torch.tensor([[101, 3899, 1012, 4937, 1012, 102]]))
        return counter.get_total_flops() / 1e12

    def _config(self, folder: str) -> dict:
        return json.loads((self._configs / folder / "config.json").read_bytes())


def _vision(config: dict) -> torch.nn.Module:
    return transformers.CLIPVisionModel(transformers.CLIPVisionConfig(**config))
