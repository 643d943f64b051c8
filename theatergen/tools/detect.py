"""Detect: where in a picture a described character is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_iou, clip_boxes_to_image, nms
from transformers import GroundingDinoForObjectDetection, GroundingDinoProcessor

from theatergen.book.model import Box
from theatergen.book.phrases import kind

THRESHOLD = 0.3
NESTED = 0.6  # a box this far inside a likelier one shows a part of the same thing
SITTERS = ("man", "woman", "boy", "girl", "baby", "dog", "cat", "horse", "rabbit", "bird")


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float
    kind: str


class Detector(Protocol):
    def knows(self, prompt: str) -> bool:
        """Whether such a character could be drawn and found at all."""

    def find(self, image: Image.Image, prompt: str) -> list[Detection]:
        """The likeliest first."""

    def subjects(self, image: Image.Image) -> list[Detection]:
        """Whom a photo may be of, for when no words say."""


def distinct(corners: Tensor, scores: Tensor, kinds: Sequence[str], image: Image.Image) -> list[Detection]:
    """Confident boxes [n, 4], clipped to the picture, with one for each object."""
    corners = clip_boxes_to_image(corners.float().cpu(), (image.height, image.width)).round()
    scores = scores.float().cpu()
    usable = ((scores > THRESHOLD) & (corners[:, 2:] - corners[:, :2] >= 2).all(1)).nonzero()[:, 0]
    found: list[Detection] = []
    for index in usable[nms(corners[usable], scores[usable], 0.4)].tolist():
        # The mean of the boxes that agree is steadier than the likeliest alone.
        votes = scores[usable] * (box_iou(corners[index, None], corners[usable])[0] > 0.5)
        x, y, right, bottom = (votes @ corners[usable] / votes.sum()).round().int().tolist()
        box = Box(x, y, right - x, bottom - y)
        if all(box.overlap(other.box) < NESTED for other in found):
            found.append(Detection(box, scores[index].item(), kinds[index]))
    return found


class GroundingDino:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._processor = GroundingDinoProcessor.from_pretrained(folder)
        self._model = GroundingDinoForObjectDetection.from_pretrained(folder, dtype=torch.float32).to(device)

    def knows(self, prompt: str) -> bool:
        return True

    def find(self, image: Image.Image, prompt: str) -> list[Detection]:
        # The kind alone: asked for "a dog in a hat", it finds the hat too.
        return self._find(image, [kind(prompt).replace(".", " ")])

    def subjects(self, image: Image.Image) -> list[Detection]:
        return self._find(image, SITTERS)

    @torch.inference_mode()
    def _find(self, image: Image.Image, kinds: Sequence[str]) -> list[Detection]:
        query = " ".join(f"{name}." for name in kinds)
        inputs = self._processor(images=image, text=query, truncation=True, max_length=64, return_tensors="pt")
        (found,) = self._processor.post_process_grounded_object_detection(
            self._model(**inputs.to(self._model.device)),
            threshold=THRESHOLD,
            target_sizes=[(image.height, image.width)],
        )
        # A label holds every word that fits the box, or none.
        named = [next((word for word in label.split() if word in kinds), kinds[0]) for label in found["text_labels"]]
        return distinct(found["boxes"], found["scores"], named, image)
