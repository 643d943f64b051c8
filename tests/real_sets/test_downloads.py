"""What is fetched, what is said about it, and what happens when it cannot be."""

import logging
import re
import shutil
import sys
import warnings

import pytest
import torch
from diffusers import ControlNetModel
from diffusers.utils import logging as diffusers_logging
from huggingface_hub.utils import are_progress_bars_disabled
from transformers.utils import logging as transformers_logging

from tests.real_sets.small import BASES, FIRST, SKETCH, tools_with
from tests.standins import networks, repos
from tests.standins.hub import Hub, files_in, using
from theatergen import Theater
from theatergen.errors import ModelError
from theatergen.tools.model_sets import Weights, model_set
from theatergen.tools.weights import opened

VAE = model_set("sd15").vae


def fetch(weights):
    with opened("test", weights) as path:
        return path


def unwanted(cache):
    return [name for name in files_in(cache) if (cache / name).read_bytes() == repos.NOT_WEIGHTS]


def test_no_duplicate_is_downloaded(family, downloads, published):
    assert unwanted(published)
    assert unwanted(downloads[family]) == []
    # The set has a VAE of its own, and the other family's adapters are of no use.
    names = files_in(downloads[family])
    assert not [name for name in names if "/vae/" in name and name.endswith(".safetensors")]
    assert [family in name.rpartition("/")[2] for name in names if "ip-adapter" in name] == [True, True]  # body, face


def test_a_users_repos_are_downloaded_without_their_duplicates(family, online, stock_pictures, tmp_path):
    control = {"sd15": repos.SD15_CONTROL, "sdxl": repos.SDXL_CONTROL}[family]
    more = f'checkpoint = {{ source = "{BASES[family]}", variant = "fp16" }}\n'
    more += f'controlnet = {{ source = "{control}", variant = "fp16" }}'
    assert tools_with(tmp_path, family, more).painter.draw(SKETCH) == stock_pictures(family)
    assert unwanted(tmp_path / "cache") == []


def test_without_a_variant_only_the_plain_weights_are_downloaded(online):
    assert files_in(fetch(Weights(source=repos.SD15_CONTROL))) == ["config.json", "diffusion_pytorch_model.safetensors"]


def test_a_repo_with_only_half_precision_weights_asks_for_its_variant(online, tmp_path):
    with pytest.raises(ModelError, match='set `variant = "fp16"`'):
        tools_with(tmp_path, "sdxl", f'controlnet.source = "{repos.SDXL_CONTROL}"').painter.draw(SKETCH)


def test_downloaded_weights_need_no_request(online):
    first = fetch(VAE)
    online.reachable, online.requests = False, []
    assert fetch(VAE) == first
    assert online.requests == []


def test_a_cache_from_another_program_loads_without_the_network(published):
    """Such a cache has the files, but no listing of the repo."""
    with using(Hub(published), published, offline=True):
        assert fetch(VAE) == repos.snapshot(published, repos.SD15_VAE)


@pytest.mark.parametrize("listed", [True, False])
def test_an_interrupted_download_is_finished(listed, online):
    file = fetch(VAE) / "diffusion_pytorch_model.safetensors"
    file.resolve().unlink()
    file.unlink()
    if not listed:
        shutil.rmtree(file.parents[2] / "trees")
    assert (fetch(VAE) / file.name).is_file()


def test_without_a_network_the_error_names_the_repo_the_cause_and_the_way_out(online, tmp_path):
    online.reachable = False
    story = Theater(models="sd15", home=tmp_path / "home").story("woods")
    with pytest.raises(ModelError, match=rf"({'|'.join(repos.UNWANTED)}).*name resolution.*`--models pocket`"):
        story.stage(FIRST)
    assert (story.history(), story.cast) == ([], {})


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (Weights(source="nobody/nothing"), "Repository Not Found"),
        (Weights(source=repos.SD15_VAE, revision="v9"), "Revision Not Found"),
        (Weights(source=repos.SD15_VAE, path="absent.safetensors"), "absent.safetensors does not exist"),
    ],
)
def test_weights_that_are_not_there_say_why(weights, cause, online):
    with pytest.raises(ModelError, match=f"{weights.source}: .*{cause}.*`--models pocket`"):
        fetch(weights)


@pytest.mark.parametrize("family", ["sd15"])
@pytest.mark.parametrize(("damage", "cause"), [("cut short", "header"), ("other keys", "lacks")])
def test_a_damaged_safety_checker_never_passes_pictures(damage, cause, family, offline, published, tmp_path):
    for part in ("safety_checker", "feature_extractor"):
        shutil.copytree(repos.snapshot(published, repos.SD15) / part, tmp_path / "checker" / part)
    file = tmp_path / "checker/safety_checker/model.fp16.safetensors"
    if damage == "cut short":
        file.write_bytes(file.read_bytes()[:1000])
    else:
        networks.write_weights(file, {"concept_embeds_weights": torch.ones(17)})
    tools = tools_with(tmp_path, family, 'safety_checker = { source = "checker", variant = "fp16" }')
    with pytest.raises(ModelError, match=f"safety checker weights from {re.escape(str(tmp_path))}.*{cause}"):
        tools.painter.draw(SKETCH)


@pytest.mark.parametrize("family", ["sd15"])
def test_running_out_of_memory_while_loading_is_a_clear_error(family, offline, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(ControlNetModel, "to", fail)
    with pytest.raises(ModelError, match=r"^The device ran out of memory"):
        tools_with(tmp_path, family).painter.draw(SKETCH)


def test_only_a_real_download_shows_progress(online, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    # Inside another load, as when a single file needs the base's configs.
    with opened("test", Weights(source=str(online.published))):
        fetch(VAE)
    shown = capsys.readouterr()
    assert "100%" in shown.err and not shown.out
    fetch(VAE)
    assert capsys.readouterr() == ("", "")


def test_the_hosts_logging_is_left_as_it_was(tmp_path, capsys):
    def settings():
        list(transformers_logging.tqdm([1], desc="a bar of the host's"))
        levels = [logging.getLogger(name).level for name in ("diffusers", "transformers", "huggingface_hub")]
        bars = diffusers_logging.is_progress_bar_enabled(), are_progress_bars_disabled(), bool(capsys.readouterr().err)
        return levels, bars, list(warnings.filters)

    before = settings()
    with pytest.raises(ModelError), opened("test", Weights(source=str(tmp_path))):
        during = settings()
        raise OSError
    assert during != before == settings()
