"""Detect: where in a picture a described character is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_convert, box_iou, clip_boxes_to_image, nms
from transformers import GroundingDinoForObjectDetection, GroundingDinoProcessor

from theatergen.book.model import Box
from theatergen.book.phrases import kind
from theatergen.tools.residence import Residence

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

    def find_all(self, image: Image.Image, prompts: Sequence[str]) -> list[list[Detection]]:
        """`find` for each prompt, from one pass."""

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
    def __init__(self, folder: Path, residence: Residence, side: int = 800) -> None:
        self._device = residence.device
        self._processor = GroundingDinoProcessor.from_pretrained(folder)
        size = self._processor.image_processor.size
        size.shortest_edge = min(side, size.shortest_edge)
        self._model = residence.helper(GroundingDinoForObjectDetection.from_pretrained(folder, dtype=torch.float32))

    def knows(self, prompt: str) -> bool:
        return True

    def find(self, image: Image.Image, prompt: str) -> list[Detection]:
        return self.find_all(image, [prompt])[0]

    def find_all(self, image: Image.Image, prompts: Sequence[str]) -> list[list[Detection]]:
        # The kind alone: asked for "a dog in a hat", it finds the hat too.
        kinds = [kind(prompt).replace(".", " ").strip() or "thing" for prompt in prompts]
        corners, scores = self._look(image, kinds)
        return [distinct(corners, own, [name] * len(own), image) for name, own in zip(kinds, scores.T, strict=True)]

    def subjects(self, image: Image.Image) -> list[Detection]:
        corners, scores = self._look(image, SITTERS)
        return distinct(corners, scores.amax(1), [SITTERS[k] for k in scores.argmax(1).tolist()], image)

    @torch.inference_mode()
    def _look(self, image: Image.Image, kinds: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Corners [boxes, 4], and for each kind the score of its best token [boxes, kinds]."""
        query = " ".join(f"{name}." for name in kinds)
        options = {"truncation": True, "max_length": 256, "return_tensors": "pt", "device": self._device}
        inputs = self._processor(images=image, text=query, **options)
        tokens, output = inputs.input_ids[0], self._model(**inputs.to(self._device))
        stops = tokens == self._processor.tokenizer.convert_tokens_to_ids(".")
        owners = torch.where(stops, -1, stops.cumsum(0))[1:-1].cpu()
        odds = output.logits[0, :, 1 : len(tokens) - 1].sigmoid().cpu()
        scores = (odds[..., None] * (owners[:, None] == torch.arange(len(kinds)))).amax(1)
        return box_convert(output.pred_boxes[0].cpu(), "cxcywh", "xyxy") * torch.tensor(image.size * 2), scores
