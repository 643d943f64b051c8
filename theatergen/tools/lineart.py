"""Lineart: white lines on black, as the ControlNets want them."""

import warnings
from pathlib import Path
from unittest.mock import patch

import torch
from PIL import Image

# Its detectors that are not used here warn as they are imported, and call TorchScript, which torch no longer has.
with warnings.catch_warnings(action="ignore"), patch.object(torch.jit, "script", lambda code: code, create=True):
    from controlnet_aux.lineart import Generator, LineartDetector
    from controlnet_aux.lineart_standard import LineartStandardDetector

__all__ = ["Generator", "LineFinder"]


class LineFinder:
    def __init__(self, folder: Path | None, device: torch.device) -> None:
        self._detector = LineartDetector.from_pretrained(folder).to(device) if folder else LineartStandardDetector()

    def lines(self, image: Image.Image) -> Image.Image:
        side = min(image.size)
        resolution = {"image_resolution": side} if isinstance(self._detector, LineartDetector) else {}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a blank picture has no median line
            found: Image.Image = self._detector(image, detect_resolution=side, **resolution)
        return found.convert("RGB").resize(image.size)
