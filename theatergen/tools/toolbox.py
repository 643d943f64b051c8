"""The tools of one model set. Each loads when it is first used."""

import json
import threading
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL, ControlNetModel, StableDiffusionPipeline, StableDiffusionXLPipeline
from safetensors.torch import load_file

from theatergen.tools.detect import Detector, GroundingDino
from theatergen.tools.draw import Painter
from theatergen.tools.embed import Embedder
from theatergen.tools.lineart import LineFinder
from theatergen.tools.model_sets import ModelSet
from theatergen.tools.safety import Screen
from theatergen.tools.segment import Segmenter
from theatergen.tools.small_detector import SmallDetector
from theatergen.tools.weights import opened

PIPELINES: dict[str, Any] = {"sd15": StableDiffusionPipeline, "sdxl": StableDiffusionXLPipeline}
# Screening is a tool of its own, so that a flagged picture raises instead of turning black.
LEFT_OUT: dict[str, dict[str, Any]] = {
    "sd15": {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False},
    "sdxl": {"add_watermarker": False},
}


class Toolbox:
    def __init__(self, models: ModelSet, device: torch.device) -> None:
        self.models = models
        self.device = device
        self.dtype = torch.float32 if device.type == "cpu" else torch.float16
        # The adapter's scale and the attention hooks are state that two drawings must not share.
        self.lock = threading.RLock()

    @cached_property
    def painter(self) -> Painter:
        pipeline = self._pipeline()
        with opened("ControlNet", self.models.controlnet) as path:
            variant = self.models.controlnet.variant
            controlnet = ControlNetModel.from_pretrained(path, variant=variant, dtype=self.dtype).to(self.device)
        screen = None
        if self.models.screen and self.models.safety_checker:
            with opened("safety checker", self.models.safety_checker) as path:
                screen = Screen(path, self.models.safety_checker.variant, self.device, self.dtype)
        return Painter(pipeline, controlnet, self.embedder, screen)

    @cached_property
    def embedder(self) -> Embedder:
        with opened("image encoder", self.models.image_encoder) as path:
            return Embedder(path, self.device, self.dtype)

    @cached_property
    def detector(self) -> Detector:
        with opened("detector", self.models.detector) as path:
            small = "vocabulary" in json.loads((path / "config.json").read_bytes())
            return (SmallDetector if small else GroundingDino)(path, self.device)

    @cached_property
    def segmenter(self) -> Segmenter:
        with opened("segmenter", self.models.segmenter, advice="") as path:
            return Segmenter(path, self.models.sheet_side, self.device)

    @cached_property
    def line_finder(self) -> LineFinder:
        if not self.models.lineart:
            return LineFinder(None, self.device)
        with opened("lineart", self.models.lineart) as path:
            return LineFinder(path, self.device)

    def _pipeline(self) -> Any:
        models = self.models
        parts = {**LEFT_OUT[models.family], "dtype": self.dtype}
        if models.vae:
            with opened("VAE", models.vae) as path:
                parts["vae"] = AutoencoderKL.from_pretrained(path, variant=models.vae.variant, dtype=self.dtype)
        weights = models.checkpoint or models.base
        with opened("image model", weights) as path:
            if path.is_file():
                pipeline = PIPELINES[models.family].from_single_file(str(path), config=self._configs(), **parts)
            else:
                pipeline = PIPELINES[models.family].from_pretrained(path, variant=weights.variant, **parts)
            pipeline.to(self.device)
        for lora in models.loras:
            with opened("LoRA", lora) as path:
                pipeline.load_lora_weights(load_file(_one_file(path)))
                if not any(pipeline.get_list_adapters().values()):
                    raise ValueError(f"it has no layer of an {models.family} model")
                pipeline.fuse_lora(lora_scale=lora.scale)
                pipeline.unload_lora_weights()
        with opened("IP-Adapter", models.adapter) as path:
            pipeline.load_ip_adapter(str(path.parent), "", path.name, image_encoder_folder=None)
        return pipeline

    def _configs(self) -> str:
        """A single-file checkpoint holds only weights, so it borrows the base's configs."""
        small_files = tuple(name for name in self.models.base.files if not name.endswith(".safetensors"))
        with opened("image model", self.models.base.model_copy(update={"files": small_files})) as path:
            return str(path)


def _one_file(path: Path) -> Path:
    files = [path] if path.is_file() else list(path.glob("*.safetensors"))
    if len(files) != 1:
        raise ValueError(f"it holds {len(files)} .safetensors files, so name one with `path`")
    return files[0]
