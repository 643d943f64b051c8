"""Thumbnails as tensors, roughened to look as drawn ones do."""

from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from training.data import Bytes


def roughened(rng: Random, thumbnails: list[Bytes]) -> Tensor:
    """[batch, 3, height, width] in 0..1, with some blur, blotches and colour shift."""
    pixels = torch.from_numpy(np.stack(thumbnails)).permute(0, 3, 1, 2) / 255
    count, _, height, width = pixels.shape
    blurred = F.avg_pool2d(pixels, 3, 1, 1, count_include_pad=False)
    blotches = F.interpolate(torch.randn(count, 3, height // 4, width // 4), (height, width), mode="bilinear")
    pixels = pixels.lerp(blurred, torch.rand(count, 1, 1, 1) ** 2) + rng.uniform(0, 0.03) * blotches
    return (pixels + 0.012 * torch.randn(count, 3, 1, 1)).contiguous(memory_format=torch.channels_last)
