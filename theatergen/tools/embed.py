"""Embed: the IP-Adapter's image encoder, which also says how alike two references are."""

from pathlib import Path

import torch
from PIL import Image, ImageOps
from torch import Tensor
from transformers import CLIPImageProcessor, CLIPVisionModelWithProjection

from theatergen.tools.weights import complete


class Embedder:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        self.model = complete(CLIPVisionModelWithProjection, folder, dtype=dtype).to(device)
        side = self.model.config.image_size
        self._processor = CLIPImageProcessor(size={"shortest_edge": side}, crop_size=side)
        self.width: int = self.model.config.projection_dim
        self.patch_width: int = self.model.config.hidden_size

    @torch.inference_mode()
    def embed(self, image: Image.Image) -> Tensor:
        """[width]"""
        embedding: Tensor = self.model(self._pixels(image)).image_embeds[0]
        return embedding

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
        pixels: Tensor = self._processor(square, return_tensors="pt").pixel_values
        return pixels.to(self.model.device, self.model.dtype)
