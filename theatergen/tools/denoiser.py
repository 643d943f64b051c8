"""One pass of the ControlNet and the UNet, as a function of tensors alone, so that a GPU can replay it."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from torch import Tensor, nn

from theatergen.tools.adapter import masked_adapters
from theatergen.tools.regions import regional_attention


class Pass(NamedTuple):
    inputs: tuple[Tensor, Tensor, Tensor]  # latents, the timestep and the text
    added: dict[str, Any]  # the adapters' embeddings, and what SDXL is told besides
    control: tuple[Tensor, float] | None  # lines, and their scale
    regions: tuple[Tensor, Tensor] | None  # shares and owners
    adapter_masks: list[Tensor | None]


def run_pass(
    unet: nn.Module, controlnet: nn.Module, given: Pass, about_unet: AbstractContextManager[object] | None = None
) -> Tensor:
    with regional_attention([unet, controlnet], *given.regions) if given.regions else nullcontext():
        down, mid = None, None
        if given.control:
            down, mid = controlnet(*given.inputs, *given.control, added_cond_kwargs=given.added, return_dict=False)
        with masked_adapters(unet, given.adapter_masks), about_unet or nullcontext():
            output: Tensor = unet(
                *given.inputs,
                added_cond_kwargs=given.added,
                down_block_additional_residuals=down,
                mid_block_additional_residual=mid,
            ).sample
    return output
