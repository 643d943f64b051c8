"""One SD1.5 turn with every network at its published size. It takes about 7 GB of disk and 13 GB of memory."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.real_sets.small import FIRST
from tests.standins import repos
from tests.standins.hub import Hub, using
from theatergen import Theater

CONFIGS = os.environ.get("THEATERGEN_MODEL_CONFIGS")
CONFIG_NAMES = {"config.json", "model_index.json", "scheduler_config.json", "preprocessor_config.json"}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CONFIGS, reason="THEATERGEN_MODEL_CONFIGS names no folder of the published configs"),
]


@pytest.fixture
def full_size(tmp_path):
    """The folder's layout is that of the keys of `tests.standins.configs.TINY`, with `sd15/tokenizer` too."""
    folder, cache = Path(CONFIGS), tmp_path / "cache"
    files = [file for file in folder.rglob("*.json") if file.name in CONFIG_NAMES]
    configs = {file.parent.relative_to(folder).as_posix(): json.loads(file.read_bytes()) for file in files}
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            repos.publish_sd15(cache, configs)
        shutil.copytree(folder / "sd15/tokenizer", repos.snapshot(cache, repos.SD15) / "tokenizer", dirs_exist_ok=True)
        with using(Hub(cache), cache, offline=True):
            yield
    finally:
        shutil.rmtree(cache, ignore_errors=True)  # pytest would keep it for three runs


def test_a_full_size_sd15_turn(full_size, tmp_path):
    models = tmp_path / "models.toml"
    models.write_text('extends = "sd15"\ntakes.steps = 2\nframes.steps = 2\nrecipe.critic = false\n')
    story = Theater(models=models, home=tmp_path / "home").story("woods")
    story.stage(FIRST)
    (frame,) = story.history()

    assert frame.image.size == (512, 512)
    assert np.asarray(frame.image).std() > 1
    assert not frame.notes
    assert story.cast[1].reference.is_file()
