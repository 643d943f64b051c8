"""What the UNet is conditioned on: one fixed vector for each thing that a prompt can mean.

The text encoder learns to produce these vectors from words, so a new synonym costs minutes.
"""

import torch
from scipy.fft import dct

from training.world.pictures import Actor
from training.world.vocabulary import COLOURS, NOUNS, POSES, SETTINGS, STYLES

WIDTH = 144
LENGTH = 32  # tokens
NOTHING = 0
_NAMES = [
    *(("noun", noun.name) for noun in NOUNS),
    *(("colour", colour) for colour in COLOURS),
    *(("pose", pose) for pose in POSES if pose != "standing"),
    *(("style", style) for style in STYLES if style != "cartoon"),
    *(("setting", setting) for setting in SETTINGS),
]
_IDS = {name: number for number, name in enumerate(_NAMES, 1)}
# Cosines are orthogonal, with the zero mean and unit variance of a text encoder's last layer.
VECTORS = torch.tensor(dct(torch.eye(WIDTH).numpy(), norm="ortho").T[1 : len(_IDS) + 2]) * WIDTH**0.5
# The UNet reads them amplified and with nothing as zero. It then learns what each means several times faster.
GAIN = 10


def conditioning(prompts: torch.Tensor) -> torch.Tensor:
    """For concept ids, what the text encoder will give, small errors and all."""
    return GAIN * (VECTORS[prompts] - VECTORS[NOTHING] + 0.02 * torch.randn(*prompts.shape, WIDTH))


def concept(kind: str, name: str | None) -> int:
    """The defaults, standing and cartoon, are what is drawn when nothing is said."""
    return _IDS.get((kind, name or ""), NOTHING)


def of_actor(actor: Actor) -> list[int]:
    who = actor.who
    return [concept("noun", who.noun.name), concept("colour", who.colour), concept("pose", actor.pose)]
