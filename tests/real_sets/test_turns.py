"""Whole turns on each real set."""

import logging
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from diffusers import UNet2DConditionModel
from PIL import Image

from tests.real_sets.small import FIRST, FRAME_SIDE, SECOND, TAKE_SIDE, difference, small_set
from theatergen import Theater
from theatergen.errors import ModelError, UnsafePictureError
from theatergen.tools.safety import Screen


@pytest.fixture
def library_log(caplog, monkeypatch):
    for name in ("diffusers", "transformers"):
        monkeypatch.setattr(logging.getLogger(name), "propagate", True)
    return caplog


def new_story(folder, models, more=""):
    return Theater(models=small_set(folder, models, more), home=folder / "home", device="cpu").story("woods")


def snapshot_of(story):
    return [frame.path for frame in story.history()], story.cast


@pytest.mark.parametrize("twin", ["", "-paper"])
def test_two_turns_are_drawn(family, twin, offline, tmp_path, library_log):
    story = new_story(tmp_path, family + twin, "recipe.critic = false")  # it would object to noise
    first = story.stage(FIRST)
    fox = story.cast[1].reference
    # Wide, and with a latent height that the UNet cannot halve evenly.
    second = story.stage({**SECOND, "size": [768, 512]})

    assert (first.image.size, second.image.size) == ((FRAME_SIDE, FRAME_SIDE), (128, 64))
    assert np.asarray(second.image).std() > 5
    assert not first.notes and not second.notes
    assert story.cast[1].reference == fox
    assert difference(Image.open(fox), Image.open(story.cast[2].reference)) > 0
    assert len(story.history()) == 2
    assert offline.requests == library_log.messages == []


def test_the_critic_objects_to_noise(family, offline, tmp_path):
    story = new_story(tmp_path, family)
    assert story.stage(FIRST).faults and story.cast[1].reference is None


def test_a_flagged_picture_is_an_error_and_is_not_kept(family, offline, tmp_path, monkeypatch, library_log):
    story = new_story(tmp_path, family)
    story.stage(FIRST)
    before, check, flagged = snapshot_of(story), Screen.check, []

    for side, subject in [(TAKE_SIDE, "fox"), (FRAME_SIDE, "forest")]:

        def strict_for_one_size(screen, image, subject, side=side):
            screen._checker.concept_embeds_weights.fill_(-2 if image.width == side else 1)
            flagged.extend([image] if image.width == side else [])
            check(screen, image, subject)

        monkeypatch.setattr(Screen, "check", strict_for_one_size)
        with pytest.raises(UnsafePictureError, match=f"safety checker flagged .*{subject}"):
            story.stage({**FIRST, "characters": [{**FIRST["characters"][0], "prompt": "a blue fox"}]})
        assert snapshot_of(story) == before
        kept = [Image.open(file).convert("RGB") for file in (tmp_path / "home").rglob("*.png")]
        assert flagged.pop() not in kept
        assert kept and all(np.asarray(image).any() for image in kept)
    assert library_log.messages == []


@pytest.mark.parametrize("family", ["sd15"])
def test_running_out_of_memory_is_a_clear_error(family, offline, tmp_path, monkeypatch):
    story = new_story(tmp_path, family)
    story.stage(FIRST)
    before = snapshot_of(story)

    for error in [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 4294967296 bytes"),
    ]:

        def fail(*_, error=error, **__):
            raise error

        monkeypatch.setattr(UNet2DConditionModel, "forward", fail)
        with pytest.raises(ModelError, match="ran out of memory"):
            story.stage(SECOND)
        assert snapshot_of(story) == before


def test_a_turn_in_a_new_process_prints_nothing(downloads, tmp_path):
    """A process of its own, because the libraries give many warnings only once."""
    program = f"import sys, theatergen; theatergen.Theater(sys.argv[1], home=sys.argv[2]).story('a').stage({FIRST})"
    result = subprocess.run(
        [sys.executable, "-c", program, small_set(tmp_path, "sd15"), tmp_path / "home"],
        env={**os.environ, "HF_HUB_CACHE": str(downloads["sd15"]), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
