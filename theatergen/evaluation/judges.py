"""The models that judge pictures. Each is a small interface, so that any can be replaced."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from theatergen.book.model import Box
from theatergen.errors import InputError
from theatergen.evaluation.resources import table

if TYPE_CHECKING:
    from theatergen.tools.detect import Detection

Vectors = NDArray[np.float32]


class Finder(Protocol):
    """As much of a model set's detector as scoring needs."""

    def knows(self, prompt: str) -> bool:
        """Whether such a thing could be found at all. If not, it is left out of the scores."""

    def find(self, image: Image.Image, prompt: str) -> "Sequence[Detection]":
        """One box for each thing of the prompt's kind, the likeliest first."""


class ImageEncoder(Protocol):
    def embed(self, images: Sequence[Image.Image]) -> Vectors:
        """[images, width]"""


class TextMatcher(Protocol):
    def match(self, image: Image.Image, text: str) -> float:
        """A cosine."""


class AttributeJudge(Protocol):
    @property
    def groups(self) -> Sequence[str]:
        """The tables of `attributes.toml` that it can choose from."""

    def choose(self, image: Image.Image, box: Box, noun: str, group: str) -> str:
        """The colour, say, of the `noun` in `box`."""


@runtime_checkable
class RawFinder(Protocol):
    def ask(self, image: Image.Image, text: str, threshold: float) -> list[Box]:
        """Every box for the text as it stands, unsorted and with duplicates, as the published protocol takes them."""


@dataclass(frozen=True)
class Judges:
    """A judge is known by its `name`, or else by its class. Results are reused only under the same names."""

    detector: Finder
    likeness: ImageEncoder  # for aCCS
    features: ImageEncoder | None  # for aFID
    text: TextMatcher | None  # for aTIS
    attributes: AttributeJudge

    @property
    def names(self) -> dict[str, str]:
        return {role: getattr(judge, "name", type(judge).__name__) for role, judge in vars(self).items() if judge}


def load_judges(models: str = "paper", device: str | None = None, detector: Finder | None = None) -> Judges:
    """The paper's encoders or the pocket ones. A `detector` is used in place of theirs."""
    encoders = encoders_for(models)
    from theatergen.evaluation.encoders import load

    return load(encoders, device, detector)


def encoders_for(models: str) -> dict[str, Any]:
    for name, encoders in table("encoders").items():
        if models == name or models.partition("-")[0] in encoders["model_sets"]:
            return dict(encoders)
    raise InputError(f"There are no encoders called {models!r}. Choose {' or '.join(table('encoders'))}.")


def cosine(one: Vectors, other: Vectors) -> float:
    return float(np.clip(one @ other / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-12), -1, 1))
