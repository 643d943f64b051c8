"""A small anchor-free detector for a fixed vocabulary, behind the same interface as Grounding DINO."""

from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms.functional import to_tensor

from theatergen.book.phrases import kind, singular, words
from theatergen.tools.detect import Detection, distinct

STRIDE = 8


def _layers(*widths: int) -> nn.Sequential:
    """Convolutions through `widths`, of which the first halves the picture."""
    layers = nn.Sequential()
    for before, after in pairwise(widths):
        convolution = nn.Conv2d(before, after, 3, 1 if layers else 2, 1, bias=False)
        layers.extend([convolution, nn.BatchNorm2d(after), nn.ReLU()])
    return layers


class DetectorNetwork(ModelMixin, ConfigMixin):  # type: ignore[misc]
    config_name = "config.json"

    @register_to_config  # type: ignore[untyped-decorator]
    def __init__(self, vocabulary: dict[str, int]) -> None:
        """`vocabulary` gives each word its class. Class 0 is the background."""
        super().__init__()
        self.fine = nn.Sequential(_layers(3, 24), _layers(24, 48), _layers(48, 80, 80))
        self.coarse = _layers(80, 112, 112, 112)
        self.head = nn.Sequential(nn.Conv2d(192, 160, 1), nn.ReLU(), nn.Conv2d(160, max(vocabulary.values()) + 5, 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From pixels in 0..1: class logits [batch, cells, classes] and corners [batch, cells, 4]."""
        fine = self.fine(pixels * 2 - 1)
        coarse = F.interpolate(self.coarse(fine), scale_factor=2.0)[..., : fine.shape[2], : fine.shape[3]]
        output = self.head(torch.cat([fine, coarse], 1)).flatten(2).mT.float()
        centres = cell_centres(*fine.shape[2:]).to(output)
        reach = 24 * output[..., -4:].clamp(max=3).exp()
        return output[..., :-4], torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)


def cell_centres(rows: int, columns: int) -> Tensor:
    """[cells, 2] as x and y."""
    return (torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1) + 0.5) * STRIDE


class SmallDetector:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._network = DetectorNetwork.from_pretrained(folder, dtype=torch.float32).to(device)
        self._vocabulary: dict[str, int] = self._network.config.vocabulary

    def knows(self, prompt: str) -> bool:
        return self._class(prompt) is not None

    @torch.inference_mode()
    def find(self, image: Image.Image, prompt: str) -> list[Detection]:
        if (wanted := self._class(prompt)) is None:
            return []
        corners, scores = [], []
        # It is trained at half size, and a quarter size brings the largest characters into range.
        for factor in (2, 4) if min(image.size) > 256 else (2,):
            logits, boxes = self._network(to_tensor(image.reduce(factor))[None].to(self._network.device))
            corners.append(boxes[0] * factor)
            scores.append(logits[0].softmax(-1)[:, wanted])
        return distinct(torch.cat(corners), torch.cat(scores), image)

    def _class(self, prompt: str) -> int | None:
        head, said = kind(prompt), [singular(word) for word in words(prompt)]
        before = said[: said.index(head)] if head in said else []
        names = [*(f"{word} {head}" for word in reversed(before[-3:])), head]  # "old man" before "man"
        return next((self._vocabulary[name] for name in names if name in self._vocabulary), None)
