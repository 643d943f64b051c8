"""Where models live between their passes, so that a set fits the memory that is free."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import torch
from diffusers.hooks import apply_group_offloading
from torch import nn

from theatergen.tools.replay import Recorder


class Offload(IntEnum):
    NOTHING = 0
    HELPERS = 1  # encoders, detector, SAM and safety checker come to the device for each pass
    EVERYTHING = 2  # and the denoisers come layer by layer


def offload_for(free: float, needs: tuple[float, float]) -> Offload:
    return Offload(sum(free < need for need in needs))


@dataclass(frozen=True)
class Residence:
    device: torch.device
    dtype: torch.dtype = torch.float32
    offload: Offload = Offload.NOTHING

    def replayed[**P, T](self, function: Callable[P, T]) -> Callable[P, T]:
        """As a CUDA graph, if the user asks for that and the weights stay put."""
        wanted = os.environ.get("THEATERGEN_CUDA_GRAPHS") == "1" and self.device.type == "cuda" and not self.offload
        return self._recorder.replayed(function) if wanted else function

    @cached_property
    def _recorder(self) -> Recorder:
        return Recorder(self.device)

    def helper[Model: nn.Module](self, model: Model) -> Model:
        if not self.offload:
            return model.to(self.device)
        model.register_forward_pre_hook(lambda *_: _move(model, self.device))
        model.register_forward_hook(lambda *_: _move(model, torch.device("cpu")), always_call=True)
        return model

    def denoiser(self, model: Any) -> None:
        if self.offload == Offload.EVERYTHING:
            apply_group_offloading(model, self.device, offload_type="leaf_level")
        else:
            model.to(self.device, memory_format=torch.channels_last)

    def pipeline(self, pipeline: Any) -> None:
        """One that runs its own loop. Its text encoder is as large as its denoiser, so they take turns."""
        if self.offload == Offload.EVERYTHING:
            pipeline.enable_group_offload(self.device, offload_type="leaf_level")
        elif self.offload:
            pipeline.enable_model_cpu_offload(device=self.device)
        else:
            pipeline.to(self.device)


@torch.inference_mode(False)  # weights that were copied in that mode could not be moved again
def _move(model: nn.Module, device: torch.device) -> None:
    model.to(device)
