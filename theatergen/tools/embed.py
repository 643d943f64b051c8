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

    @torch.inference_mode()
    def embed(self, image: Image.Image) -> Tensor:
        """[width]. The picture is padded to a square, because the encoder would crop it."""
        square = ImageOps.pad(image.convert("RGB"), (max(image.size),) * 2, color="white")
        pixels = self._processor(square, return_tensors="pt").pixel_values
        embedding: Tensor = self.model(pixels.to(self.model.device, self.model.dtype)).image_embeds[0]
        return embedding

    def distance(self, one: Image.Image, other: Image.Image) -> float:
        return 1 - torch.cosine_similarity(self.embed(one).float(), self.embed(other).float(), dim=0).item()
