"""Segment: cut characters out of their takes with SAM."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor
from transformers import SamConfig, SamImageProcessor, SamModel

from theatergen.book.model import Box
from theatergen.tools.residence import Residence

CONFIDENT = 0.85
SMALLEST_TILE = 224  # one window of the encoder's attention


class Segmenter:
    def __init__(self, folder: Path, side: int, residence: Residence) -> None:
        self._side, self._device, self._dtype = side, residence.device, residence.dtype
        self._model = residence.helper(_load(folder, side))
        self._processor = SamImageProcessor.from_pretrained(folder, do_resize=False, do_pad=False)

    def masks(self, takes: Sequence[tuple[Image.Image, Box]]) -> list[Image.Image]:
        """A mask for each square take, given a tight box around its character.

        The encoder is the cost and its size is fixed, so small takes share a sheet.
        """
        if not takes:
            return []
        across = max(1, self._side // max(SMALLEST_TILE, *(image.width for image, _ in takes)))
        starts = range(0, len(takes), across**2)
        return [mask for start in starts for mask in self._sheet(takes[start : start + across**2], across)]

    @torch.inference_mode()
    def _sheet(self, takes: Sequence[tuple[Image.Image, Box]], across: int) -> list[Image.Image]:
        tile = self._side // across
        sheet = Image.new("RGB", (self._side, self._side), takes[0][0].getpixel((0, 0)))
        origins = [(tile * (place % across), tile * (place // across)) for place in range(len(takes))]
        prompts = []
        for (image, box), origin in zip(takes, origins, strict=True):
            sheet.paste(image.resize((tile, tile), Image.Resampling.BICUBIC), origin)
            prompts.append(torch.tensor(box.corners) * tile / image.width + torch.tensor(origin * 2))
        device = self._device
        pixels = self._processor(sheet, return_tensors="pt", device=device).pixel_values
        with torch.autocast(device.type, self._dtype, enabled=self._dtype != torch.float32):
            output = self._model(pixels, input_boxes=torch.stack(prompts)[None].to(device))
        masks = []
        for (image, box), (x, y), logits, scores in zip(
            takes, origins, output.pred_masks[0].float().cpu(), output.iou_scores[0].float().cpu(), strict=True
        ):
            own = logits[None, :, y // 4 : (y + tile) // 4, x // 4 : (x + tile) // 4]
            candidates = F.interpolate(own, (image.height, image.width), mode="bicubic")[0] > 0
            masks.append(Image.fromarray(choose_mask(candidates, scores, box).numpy().astype(np.uint8) * 255))
        return masks


def choose_mask(candidates: Tensor, scores: Tensor, box: Box) -> Tensor:
    """The largest confident one of [n, height, width]: the best score often covers only a part.

    SAM sometimes answers with the backdrop. That mask holds the picture's rim, and is inverted.
    """
    rim = torch.cat([candidates[:, [0, -1]].flatten(1), candidates[:, :, [0, -1]].flatten(1)], 1)
    candidates = candidates ^ (rim.float().mean(1) > 0.5)[:, None, None]
    near = torch.zeros_like(candidates[0])
    margin = max(near.shape) // 16
    near[max(0, box.y - margin) : box.bottom + margin, max(0, box.x - margin) : box.right + margin] = True
    candidates = candidates & near
    areas = candidates.sum((1, 2))
    confident = scores >= min(CONFIDENT, scores.max().item() - 0.05)
    return candidates[(areas * confident).argmax()]


def _load(folder: Path, side: int) -> SamModel:
    """SAM for sheets of `side`. Its position tables are resampled, as ViTs allow."""
    config = SamConfig.from_pretrained(folder)
    weights = load_file(folder / "model.safetensors")
    cells = side // config.vision_config.patch_size
    if side != config.vision_config.image_size:
        table = weights["vision_encoder.pos_embed"].permute(0, 3, 1, 2)
        table = F.interpolate(table, (cells, cells), mode="bicubic", antialias=True)
        weights["vision_encoder.pos_embed"] = table.permute(0, 2, 3, 1).contiguous()
        for layer in config.vision_config.global_attn_indexes:
            for axis in "hw":
                name = f"vision_encoder.layers.{layer}.attn.rel_pos_{axis}"
                weights[name] = F.interpolate(weights[name].T[None], 2 * cells - 1, mode="linear")[0].T.contiguous()
        config.vision_config.image_size = config.prompt_encoder_config.image_size = side
        config.prompt_encoder_config.image_embedding_size = cells
    return SamModel.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)
