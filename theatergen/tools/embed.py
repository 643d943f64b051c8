"""Embed: the IP-Adapter's image encoder, which also says how alike two references are."""

import hashlib
from collections import OrderedDict
from pathlib import Path

import torch
from PIL import Image, ImageOps
from torch import Tensor
from transformers import CLIPImageProcessor, CLIPVisionModelWithProjection

from theatergen.tools.residence import Residence
from theatergen.tools.weights import complete

REMEMBERED = 256


class Embedder:
    def __init__(self, folder: Path, residence: Residence) -> None:
        self.model = residence.helper(complete(CLIPVisionModelWithProjection, folder, dtype=residence.dtype))
        self.model.forward = residence.replayed(self.model.forward)
        self.device = residence.device
        self._known = OrderedDict[bytes, Tensor]()
        side = self.model.config.image_size
        self._processor = CLIPImageProcessor(size={"shortest_edge": side}, crop_size=side)
        self.width: int = self.model.config.projection_dim
        self.patch_width: int = self.model.config.hidden_size

    @torch.inference_mode()
    def embed(self, image: Image.Image) -> Tensor:
        """[width]. A reference is read for every take and every check, so the last few are remembered."""
        key = hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).digest()
        if key not in self._known:
            self._known[key] = self.model(self._pixels(image)).image_embeds[0]
        self._known.move_to_end(key)
        if len(self._known) > REMEMBERED:
            self._known.popitem(last=False)
        return self._known[key]

    @torch.inference_mode()
    def patches(self, image: Image.Image) -> Tensor:
        """[2, patches, patch_width], as a Plus adapter reads them: of no picture, for guidance, and of `image`."""
        pixels = self._pixels(image)
        output = self.model(torch.cat([torch.zeros_like(pixels), pixels]), output_hidden_states=True)
        states: Tensor = output.hidden_states[-2]
        return states

    def _pixels(self, image: Image.Image) -> Tensor:
        """Padded to a square, because the processor would crop it."""
        square = ImageOps.pad(image.convert("RGB"), (max(image.size),) * 2, color="white")
        pixels: Tensor = self._processor(square, return_tensors="pt", device=self.device).pixel_values
        return pixels.to(self.device, self.model.dtype)
