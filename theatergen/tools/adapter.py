"""IP-Adapter: making a drawing, or each part of one, look like its references."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from theatergen.tools.embed import Embedder
from theatergen.tools.regions import cross_attention_option, pooled


@dataclass(frozen=True)
class Likeness:
    images: Sequence[Image.Image]  # of one character; their embeddings are averaged
    scale: float
    face: Image.Image | None = None
    mask: Image.Image | None = None  # by default, the whole drawing
    noise: float = 0.0  # seeded, on the embedding, which makes a relative of the character


class Adapter:
    def __init__(self, pipeline: Any, embedder: Embedder, load_faces: Callable[[], None] | None) -> None:
        """`load_faces` adds the adapter for faces as the pipeline's second. Few stories need it, so it waits."""
        self._pipeline, self._embedder, self._load_faces = pipeline, embedder, load_faces

    def prepare(
        self, drawings: Sequence[tuple[Sequence[Likeness], int]], cells: Sequence[Tensor]
    ) -> tuple[list[Tensor], list[Tensor | None]]:
        """For each adapter, the `image_embeds` of these likenesses and seeds (negative rows, then positive), and masks.

        The k-th likeness of each acts only in `cells[k]` [1, 1, height, width].
        """
        unet, embedder, likenesses = self._pipeline.unet, self._embedder, drawings[0][0]
        masks = [likeness.scale * mask for likeness, mask in zip(likenesses, cells, strict=True)]
        bodies = [([self._body(own[k], seed) for own, seed in drawings], mask) for k, mask in enumerate(masks)]
        faces = [
            ([embedder.patches(face) for own, _ in drawings if (face := own[k].face)], mask)
            for k, mask in enumerate(masks)
            if likenesses[k].face and self._load_faces
        ]
        if faces and self._load_faces and len(unet.encoder_hid_proj.image_projection_layers) == 1:
            self._load_faces()
        uses = [bodies, faces][: len(unet.encoder_hid_proj.image_projection_layers)]
        self._pipeline.set_ip_adapter_scale([float(bool(use)) for use in uses])
        # A UNet needs an embedding for each adapter, even for one whose scale is zero.
        blanks = [torch.zeros(embedder.width), torch.zeros(1, embedder.patch_width)]
        embeds = [
            torch.stack([torch.stack(pairs, 1).flatten(0, 1) for pairs, _ in use], 1)
            if use
            else blank.expand(2 * len(drawings), 1, *blank.shape)
            for use, blank in zip(uses, blanks, strict=False)
        ]
        masks_by_use = [torch.cat([mask for _, mask in use], 1) if use else None for use in uses]
        return [embed.to(embedder.device, unet.dtype) for embed in embeds], masks_by_use

    def _body(self, likeness: Likeness, seed: int) -> Tensor:
        """[2, width]: for the negative prompt, and for the positive."""
        embedding = torch.stack([*map(self._embedder.embed, likeness.images)]).mean(0)
        noise = torch.randn(len(embedding), generator=torch.Generator().manual_seed(seed))
        return torch.stack([torch.zeros_like(embedding), embedding + likeness.noise * noise.to(embedding)])


def masked_adapters(unet: nn.Module, masks: Sequence[Tensor | None]) -> AbstractContextManager[None]:
    def layer_masks(queries: int) -> list[Tensor | None]:
        # One row, because diffusers would guess the layer's grid, and guesses wrong for some shapes.
        return [None if mask is None else pooled(mask, queries)[:, :, None] for mask in masks]

    return cross_attention_option([unet] if masks[0] is not None else [], "ip_adapter_masks", layer_masks)
