"""Screen: Stable Diffusion's safety checker, for the pictures of any model."""

from pathlib import Path

import torch
from diffusers.pipelines.stable_diffusion.safety_checker import StableDiffusionSafetyChecker
from PIL import Image, ImageOps
from transformers import CLIPImageProcessor

from theatergen.errors import UnsafePictureError
from theatergen.tools.residence import Residence
from theatergen.tools.weights import complete, quietly


class Screen:
    def __init__(self, folder: Path, variant: str | None, residence: Residence) -> None:
        dtype, self._device = residence.dtype, residence.device
        self._processor = CLIPImageProcessor.from_pretrained(folder / "feature_extractor")
        checker = complete(StableDiffusionSafetyChecker, folder / "safety_checker", variant=variant, dtype=dtype)
        checker.vision_model.forward = residence.replayed(checker.vision_model.forward)
        self._checker = residence.helper(checker)

    @torch.inference_mode()
    def check(self, image: Image.Image, subject: str) -> None:
        # Padded, so that the ends of a wide frame are not cropped out of the checker's sight.
        square = ImageOps.pad(image, (max(image.size),) * 2)
        pixels = self._processor(square, return_tensors="pt", device=self._device).pixel_values
        pixels = pixels.to(self._device, self._checker.dtype)
        with quietly():  # it would announce a black picture
            _, flagged = self._checker(clip_input=pixels, images=pixels.clone())
        if flagged[0]:
            raise UnsafePictureError(
                f"The safety checker flagged the picture of {subject!r}, so it was not kept. "
                "Reword the request, or try another seed."
            )
