"""Detect: where in a picture a described character is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import clip_boxes_to_image, nms
from transformers import GroundingDinoForObjectDetection, GroundingDinoProcessor

from theatergen.book.model import Box
from theatergen.book.phrases import kind

THRESHOLD = 0.3


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float


class Detector(Protocol):
    def knows(self, prompt: str) -> bool:
        """Whether such a thing could be found at all."""

    def find(self, image: Image.Image, prompt: str) -> list[Detection]:
        """The likeliest first."""


def distinct(corners: Tensor, scores: Tensor, image: Image.Image) -> list[Detection]:
    """Confident boxes [n, 4], clipped to the picture, with one for each object."""
    corners = clip_boxes_to_image(corners.float().cpu(), (image.height, image.width)).round()
    scores = scores.float().cpu()
    usable = (scores > THRESHOLD) & (corners[:, 2:] - corners[:, :2] >= 2).all(1)
    corners, scores = corners[usable], scores[usable]
    kept = nms(corners, scores, 0.4)
    rows = zip(corners[kept].int().tolist(), scores[kept].tolist(), strict=True)
    return [Detection(Box(x, y, right - x, bottom - y), score) for (x, y, right, bottom), score in rows]


class GroundingDino:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._processor = GroundingDinoProcessor.from_pretrained(folder)
        self._model = GroundingDinoForObjectDetection.from_pretrained(folder, dtype=torch.float32).to(device)

    def knows(self, prompt: str) -> bool:
        return True

    @torch.inference_mode()
    def find(self, image: Image.Image, prompt: str) -> list[Detection]:
        # The kind alone: asked for "a dog in a hat", it finds the hat too.
        query = f"{kind(prompt).replace('.', ' ')}."
        inputs = self._processor(images=image, text=query, truncation=True, max_length=64, return_tensors="pt")
        (found,) = self._processor.post_process_grounded_object_detection(
            self._model(**inputs.to(self._model.device)),
            threshold=THRESHOLD,
            target_sizes=[(image.height, image.width)],
        )
        return distinct(found["boxes"], found["scores"], image)
