"""A judge of pocket pictures that no pocket model had a part in: DINOv2, taught on the world's true sprites."""

from collections.abc import Sequence
from functools import cached_property
from random import Random

import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor
from torchvision.transforms.functional import normalize, to_tensor
from transformers import AutoModel
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from theatergen import Box
from training.world.characters import Identity, random_identity, random_pose, sprite
from training.world.settings import BACKDROP, paint
from training.world.vocabulary import NOUNS, POSES, SETTINGS, Noun

SIDE = 112
LESSONS = 24  # for each noun
NAMES = [*(noun.name for noun in NOUNS), "nothing"]


def crop(image: Image.Image, box: Box) -> Image.Image:
    """A box's content on a square, unstretched, because a pose is a shape."""
    return ImageOps.pad(image.crop(box.corners), (SIDE, SIDE), Image.Resampling.BICUBIC, "grey")


def true_crop(figure: Image.Image, backdrop: Image.Image, box: Box) -> Image.Image:
    figure, scene = ImageOps.contain(figure, box[2:], Image.Resampling.LANCZOS), backdrop.copy()
    scene.paste(figure, (box.x + (box.width - figure.width) // 2, box.bottom - figure.height), figure)
    return crop(scene, box)


def _silhouette(image: Image.Image) -> Tensor:
    return (to_tensor(image) - to_tensor(Image.new("RGB", (1, 1), BACKDROP))).abs().amax(0) > 0.08


class Judge:
    def __init__(self) -> None:
        self._model = AutoModel.from_pretrained("facebook/dinov2-small")

    @torch.no_grad()
    def features(self, crops: Sequence[Image.Image]) -> Tensor:
        pixels = normalize(torch.stack([*map(to_tensor, crops)]), IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        return F.normalize(torch.cat([self._model(batch).pooler_output for batch in pixels.split(32)]))

    def name(self, crops: Sequence[Image.Image]) -> list[str]:
        """One of the 100 nouns for each crop, or "nothing"."""
        return [NAMES[best] for best in self._namer(self.features(crops)).argmax(1)] if crops else []

    def pose(self, features: Tensor, noun: Noun, size: tuple[int, int]) -> str:
        """The pose in which true sprites of `noun` look most like these features."""
        rng, plain = Random(noun.name), Image.new("RGB", size, BACKDROP)
        cast = [random_identity(rng, noun, coloured=0) for _ in range(4)]
        crops = [true_crop(sprite(who, pose), plain, Box(0, 0, *size)) for pose in POSES for who in cast]
        return list(POSES)[(self.features(crops) @ features).view(len(POSES), -1).mean(1).argmax()]

    @staticmethod
    def coat(image: Image.Image) -> Tensor:
        """The median colour of a figure on the plain setting. DINOv2 is trained to ignore colour."""
        return to_tensor(image)[:, _silhouette(image)].median(1).values

    @staticmethod
    def outline_pose(image: Image.Image, noun: Noun, size: tuple[int, int]) -> str:
        """The pose whose true silhouette fits best. DINOv2 hardly sees a tilt."""
        plain, seen = Image.new("RGB", size, BACKDROP), _silhouette(image)

        def fit(pose: str) -> Tensor:
            true = _silhouette(true_crop(sprite(Identity(noun, "black"), pose), plain, Box(0, 0, *size)))
            return (true & seen).sum() / (true | seen).sum()

        return max(POSES, key=fit)

    def own_accuracy(self) -> float:
        """On true sprites that it has not seen: the best that any renderer could score."""
        crops, labels = _lessons(Random("examination"), 2, 0)
        return sum(name == NAMES[label] for name, label in zip(self.name(crops), labels, strict=True)) / len(labels)

    @cached_property
    def _namer(self) -> torch.nn.Linear:
        crops, labels = _lessons(Random("lessons"), LESSONS, 400)
        features, namer = self.features(crops), torch.nn.Linear(384, len(NAMES))
        optimiser = torch.optim.LBFGS(namer.parameters(), max_iter=150, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            value = F.cross_entropy(namer(features), torch.tensor(labels)) + 5e-6 * namer.weight.square().sum()
            value.backward()
            return value

        optimiser.step(loss)
        return namer.requires_grad_(False)


def _lessons(rng: Random, each: int, empty: int) -> tuple[list[Image.Image], list[int]]:
    backdrops = [paint(setting, 384, rng) for setting in [*SETTINGS] * 4]
    labels = [*range(len(NOUNS))] * each + [len(NOUNS)] * empty
    crops = []
    for label in labels:
        side = rng.uniform(50, 170)
        width, height = (round(side * rng.uniform(0.8, 1.25)) for _ in "wh")
        box = Box(rng.randint(0, 384 - width), rng.randint(0, 384 - height), width, height)
        if label == len(NOUNS):
            crops.append(crop(rng.choice(backdrops), box))
        else:
            figure = sprite(random_identity(rng, NOUNS[label]), random_pose(rng, NOUNS[label]))
            crops.append(true_crop(figure, rng.choice(backdrops), box))
    return crops, labels
