"""The tools of one model set. Each loads when it is first used."""

import gc
import json
import math
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Self

import torch
from diffusers import (
    AutoencoderKL,
    AutoencoderTiny,
    ControlNetModel,
    DiffusionPipeline,
    StableDiffusionPipeline,
    StableDiffusionXLPipeline,
)
from diffusers.models.embeddings import ImageProjection
from safetensors import safe_open

from theatergen.errors import InputError, ModelError, OutOfMemoryError
from theatergen.tools.adapter import Adapter
from theatergen.tools.codec import Codec
from theatergen.tools.detect import Detector, GroundingDino
from theatergen.tools.draw import Artist, Painter
from theatergen.tools.editor import Editor, LocalEditor
from theatergen.tools.embed import Embedder
from theatergen.tools.lineart import LineFinder
from theatergen.tools.meter import UNUSED, Meter, Usage
from theatergen.tools.model_sets import ModelSet, Weights
from theatergen.tools.residence import Offload, Residence, offload_for
from theatergen.tools.safety import Screen
from theatergen.tools.segment import Segmenter
from theatergen.tools.small_detector import SmallDetector
from theatergen.tools.weights import complete, enough_memory, gigabytes, opened

PIPELINES: dict[str, Any] = {"sd15": StableDiffusionPipeline, "sdxl": StableDiffusionXLPipeline}
# Screening is a tool of its own, so that a flagged picture raises instead of turning black.
LEFT_OUT: dict[str, dict[str, Any]] = {
    "sd15": {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False},
    "sdxl": {"add_watermarker": False},
}
CONFIGS = (
    "model_index.json",
    "scheduler/*",
    "tokenizer*/*",
    "text_encoder*/config.json",
    "unet/config.json",
    "vae/config.json",
)


class Toolbox:
    def __init__(self, models: ModelSet, device: torch.device) -> None:
        self.models = models
        self.device = device
        self.dtype = torch.float32 if device.type == "cpu" else torch.float16
        self.meter = Meter(models.most_calls if models.family == "hosted" else math.inf)
        self._residence: Residence | None = None
        self._lock = threading.RLock()

    @property
    def residence(self) -> Residence:
        """Chosen when the first model loads, by the memory that is free then."""
        if not self._residence:
            needs = self.models.gigabytes if self.device.type == "cuda" else (0, 0)
            self._residence = Residence(self.device, self.dtype, offload_for(gigabytes(self.device), needs))
        return self._residence

    @property
    def _has_own_memory(self) -> bool:
        return self.device.type == "cuda"

    @property
    def batch(self) -> int:
        return 1 if self.residence.offload else self.models.batch

    @contextmanager
    def exclusive(self, spent: Usage = UNUSED) -> Iterator[Self]:
        """The adapter's scale, the attention hooks and the meter are state that two turns must not share."""
        with self._lock:
            self.meter.usage = spent
            try:
                with enough_memory():
                    yield self
            except OutOfMemoryError as error:
                if not error.made_room and self._has_own_memory and self.residence.offload < max(Offload):
                    traceback.clear_frames((error.__cause__ or error).__traceback__)  # they hold the models
                    self.release(Offload(self.residence.offload + 1))
                    error.made_room = True
                raise

    def release(self, offload: Offload | None = None) -> None:
        """Drop every model. The next turn loads what it needs."""
        with self._lock:
            for tool in ("painter", "editor", "embedder", "detector", "segmenter", "line_finder"):
                vars(self).pop(tool, None)
            self._residence = None if offload is None else Residence(self.device, self.dtype, offload)
            gc.collect()
            if self.device.type != "cpu":
                torch.accelerator.empty_cache()

    @property
    def artist(self) -> Artist:
        """What draws in this set, whatever its family."""
        return self.editor if self.models.redraws else self.painter

    @cached_property
    def editor(self) -> Editor:
        models, screen = self.models, self._new_screen()
        if models.family == "hosted":
            from theatergen.tools.hosted import HostedEditor  # the client takes a second to import

            return HostedEditor(models.editing, screen, self.meter)
        assert models.base
        with opened("image model", models.base) as path:
            # They are published in bfloat16, whose range float16 lacks.
            dtype = torch.float32 if self.device.type == "cpu" else torch.bfloat16
            pipeline = DiffusionPipeline.from_pretrained(path, variant=models.base.variant, dtype=dtype)
            self.residence.pipeline(pipeline)
            return LocalEditor(models.editing, screen, pipeline)

    @cached_property
    def painter(self) -> Painter:
        if self.models.redraws:
            raise InputError(f"The {self.models.name} models have no Stable Diffusion painter. Draw with `artist`.")
        models, residence, pipeline = self.models, self.residence, self._pipeline()
        assert models.controlnet
        with opened("ControlNet", models.controlnet) as path:
            controlnet = complete(ControlNetModel, path, variant=_variant(models.controlnet, path), dtype=self.dtype)
            if controlnet.config.cross_attention_dim != pipeline.unet.config.cross_attention_dim:
                raise ValueError(f"it is not a ControlNet for this {models.family} model")
        faces = partial(self._add_face_adapter, pipeline) if models.face_adapter else None
        if faces and residence.offload == Offload.EVERYTHING:
            faces()  # layers that came later would never be brought to the device
        with enough_memory():
            for denoiser in (pipeline.unet, controlnet):
                residence.denoiser(denoiser)
            for name, part in pipeline.components.items():
                if name.startswith("text_encoder"):
                    residence.helper(part)
        screen = self._new_screen()
        previewer = cache(partial(self._codec, pipeline, tiny=True))
        codec = previewer() if models.tiny_pictures else self._codec(pipeline, tiny=False)
        adapter = Adapter(pipeline, self.embedder, faces)
        return Painter(pipeline, controlnet, adapter, screen, codec, previewer, residence)

    @cached_property
    def embedder(self) -> Embedder:
        with opened("image encoder", self.models.image_encoder) as path:
            return Embedder(path, self.residence)

    @cached_property
    def detector(self) -> Detector:
        with opened("detector", self.models.detector) as path:
            if "characters" in json.loads((path / "config.json").read_bytes()):
                return SmallDetector(path, self.residence)
            return GroundingDino(path, self.residence, self.models.detector_side)

    @cached_property
    def segmenter(self) -> Segmenter:
        with opened("segmenter", self.models.segmenter, advice="") as path:
            return Segmenter(path, self.models.sheet_side, self.residence)

    @cached_property
    def line_finder(self) -> LineFinder:
        if not self.models.lineart:
            return LineFinder(None, self.device)
        with opened("lineart", self.models.lineart) as path:
            return LineFinder(path, self.device)

    def _new_screen(self) -> Screen | None:
        if not (self.models.screen and (checker := self.models.safety_checker)):
            return None
        with opened("safety checker", checker) as path:
            return Screen(path, checker.variant, self.residence)

    def _codec(self, pipeline: Any, tiny: bool) -> Codec:
        vae = pipeline.vae
        if tiny and self.models.tiny_vae:
            with opened("tiny VAE", self.models.tiny_vae) as path:
                vae = complete(AutoencoderTiny, path, dtype=self.dtype)
        elif self.residence.offload:
            vae.enable_tiling()
        return Codec(vae.to(self.device, memory_format=torch.channels_last))

    def _pipeline(self) -> Any:
        models = self.models
        pipeline = self._checkpoint()
        # Only DDIM reads this, and its default clips latents if a checkpoint's config is silent.
        pipeline.scheduler.register_to_config(clip_sample=False)
        for lora in models.loras:
            with opened("LoRA", lora) as path:
                _fuse(pipeline, _one_file(path), lora.scale, models.family)
        width = self.embedder.width
        assert models.adapter
        with opened("IP-Adapter", models.adapter) as path:
            pipeline.load_ip_adapter(str(path.parent), "", path.name, image_encoder_folder=None)
            # Nothing else compares the two before the first step.
            (projection,) = pipeline.unet.encoder_hid_proj.image_projection_layers
            if not (isinstance(projection, ImageProjection) and projection.image_embeds.in_features == width):
                raise ValueError("it is a Plus or FaceID adapter, or is made for another image encoder")
        return pipeline

    def _add_face_adapter(self, pipeline: Any) -> None:
        assert self.models.adapter and self.models.face_adapter
        with (
            opened("IP-Adapter", self.models.adapter) as body,
            opened("face adapter", self.models.face_adapter) as face,
        ):
            with safe_open(face, "pt") as file:  # checked first, because a failed load leaves the UNet with neither
                if file.get_slice("image_proj.proj_in.weight").get_shape()[1] != self.embedder.patch_width:
                    raise ValueError("it is made for another image encoder")
            folders, names = [str(body.parent), str(face.parent)], [body.name, face.name]
            with torch.inference_mode(False):
                pipeline.load_ip_adapter(folders, ["", ""], names, image_encoder_folder=None)

    def _checkpoint(self) -> Any:
        models, weights = self.models, self.models.base
        assert weights
        kind, parts = PIPELINES[models.family], {**LEFT_OUT[models.family], "dtype": self.dtype}
        if models.vae:
            with opened("VAE", models.vae) as path:
                if path.is_file():
                    parts["vae"] = AutoencoderKL.from_single_file(
                        str(path), config=self._configs(), subfolder="vae", dtype=self.dtype
                    )
                else:
                    parts["vae"] = complete(AutoencoderKL, path, variant=_variant(models.vae, path), dtype=self.dtype)
        if models.checkpoint:
            weights = models.checkpoint.model_copy(update={"files": _pipeline_files(models.checkpoint)})
        with opened("image model", weights) as path:
            if (family := _family(path)) and family != models.family:
                raise ModelError(f'{path} is an {family} model, so its model set needs `extends = "{family}"`.')
            if path.is_file():
                pipeline = kind.from_single_file(str(path), config=self._configs(), **parts)
            else:
                pipeline = kind.from_pretrained(path, variant=_variant(weights, path / "unet"), **parts)
            if pipeline.unet.config.in_channels != pipeline.vae.config.latent_channels:
                raise ValueError("it is an inpainting or editing model, not a text-to-image one")
            return pipeline

    def _configs(self) -> str:
        """A single file holds only weights, so it borrows the base's configs."""
        assert self.models.base
        with opened("image model", self.models.base.model_copy(update={"files": CONFIGS})) as path:
            return str(path)


def _pipeline_files(checkpoint: Weights) -> tuple[str, ...]:
    """What to download. A pipeline's repo often holds the same weights again, as single files."""
    stem = f"*model.{checkpoint.variant}" if checkpoint.variant else "*model"
    endings = (".safetensors", "-*.safetensors", ".safetensors.index*.json")
    tensors = [f"{part}/{stem}{ending}" for part in ("unet", "text_encoder*", "vae") for ending in endings]
    return checkpoint.files or (*CONFIGS, *tensors)


def _variant(weights: Weights, folder: Path) -> str | None:
    """A folder that holds only half-precision files need not be declared as such."""
    if not (files := list(folder.glob("diffusion_pytorch_model*"))):
        hint = "" if weights.variant else '; if they are named .fp16.safetensors, set `variant = "fp16"`'
        raise FileNotFoundError(f"it has no diffusion_pytorch_model weights{hint}")
    files = [file for file in files if file.suffix == ".safetensors"] or files
    return weights.variant or ("fp16" if all(".fp16" in file.name for file in files) else None)


def _family(checkpoint: Path) -> str | None:
    """Told by the text encoders, where that needs no unpickling."""
    if checkpoint.is_dir():
        return "sdxl" if "text_encoder_2" in json.loads((checkpoint / "model_index.json").read_bytes()) else "sd15"
    if checkpoint.suffix != ".safetensors":
        return None
    with safe_open(checkpoint, "pt") as file:
        parts = {key.partition(".")[0] for key in file.offset_keys()}
    if not parts & {"conditioner", "cond_stage_model"}:
        raise ValueError("it is not a whole Stable Diffusion checkpoint, for it has no text encoder")
    return "sdxl" if "conditioner" in parts else "sd15"


def _fuse(pipeline: Any, lora: Path, scale: float, family: str) -> None:
    with safe_open(lora, "pt") as file:
        layers = sum(key.endswith(("down.weight", "lora_A.weight")) for key in file.offset_keys())
    misfit = f"it is not a LoRA for an {family} model"
    try:
        with enough_memory():
            pipeline.load_lora_weights(str(lora.parent), weight_name=lora.name)
    except (ValueError, RuntimeError, LookupError) as error:  # their messages list every layer
        raise ValueError(misfit) from error
    # Layers that the model lacks are skipped with no error. A few are usual; more mean another model.
    models = [part for part in pipeline.components.values() if isinstance(part, torch.nn.Module)]
    placed = sum(hasattr(layer, "lora_A") for model in models for layer in model.modules())
    if placed <= 0.9 * layers:
        raise ValueError(misfit)
    pipeline.fuse_lora(lora_scale=scale)
    pipeline.unload_lora_weights()


def _one_file(path: Path) -> Path:
    files = [path] if path.is_file() else list(path.glob("*.safetensors"))
    if len(files) != 1:
        raise ValueError(f"it holds {len(files)} .safetensors files, so name one with `path`")
    return files[0]
