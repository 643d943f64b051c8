"""A user's own checkpoint, VAE and LoRAs, named in a TOML file."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from tests.real_sets.small import BASES, SKETCH, tools_with
from tests.standins import community, configs, networks, repos
from theatergen.errors import ModelError

OTHER = {"sd15": "sdxl", "sdxl": "sd15"}


@pytest.fixture
def base(family, published, offline):
    return repos.snapshot(published, BASES[family])


@pytest.fixture
def other_base(family, published):
    return repos.snapshot(published, BASES[OTHER[family]])


def own_copy(base, folder):
    """The half-precision files of the pipeline, with a UNet of its own."""
    shutil.copytree(base, folder, ignore=lambda _, names: [n for n in names if n.endswith("model.safetensors")])
    (folder / "unet/diffusion_pytorch_model.non_ema.safetensors").unlink(missing_ok=True)
    file = folder / "unet/diffusion_pytorch_model.fp16.safetensors"
    networks.write_weights(file, {key: weight * 1.1 for key, weight in load_file(file).items()})
    return folder


def weights_of(tools):
    parts = tools.painter.pipeline.components.items()
    models = {name: part for name, part in parts if isinstance(part, torch.nn.Module)}
    state = torch.nn.ModuleDict(models).state_dict()
    return {key.replace("text_encoder.", "text_encoder.text_model."): weight for key, weight in state.items()}


def test_a_checkpoint_draws_alike_as_a_folder_and_as_a_single_file(family, base, stock_pictures, tmp_path):
    community.single_file(tmp_path / "blob", own_copy(base, tmp_path / "my model"))
    (tmp_path / "my model [v2].safetensors").symlink_to("blob")
    folder = tools_with(tmp_path, family, 'checkpoint.source = "my model"').painter.draw(SKETCH)
    file = tools_with(tmp_path, family, 'checkpoint.source = "my model [v2].safetensors"').painter.draw(SKETCH)
    assert file == folder != stock_pictures(family)


@pytest.mark.parametrize("family", ["sd15"])
def test_a_pickled_checkpoint_and_a_single_file_vae_load(family, base, tmp_path):
    community.single_file(tmp_path / "model.safetensors", base)
    torch.save({"state_dict": load_file(tmp_path / "model.safetensors")}, tmp_path / "model.ckpt")
    networks.write_weights(tmp_path / "vae.safetensors", community.original_vae(base))
    files = tools_with(tmp_path, family, 'checkpoint.source = "model.ckpt"\nvae.source = "vae.safetensors"')
    folders = tools_with(tmp_path, family, f"vae = {{ source = '{base}', path = 'vae', variant = 'fp16' }}")
    assert files.painter.draw(SKETCH) == folders.painter.draw(SKETCH)


@pytest.mark.parametrize("family", ["sd15"])
def test_a_checkpoints_own_scheduler_does_not_make_ddim_clip(family, base, stock_pictures, tmp_path):
    shutil.copytree(base, tmp_path / "mine")
    config = {key: value for key, value in configs.TINY["sd15/scheduler"].items() if key != "clip_sample"}
    networks.write_json(tmp_path / "mine/scheduler/scheduler_config.json", config)
    tools = tools_with(tmp_path, family, 'checkpoint = { source = "mine", variant = "fp16" }')
    assert tools.painter.draw(SKETCH) == stock_pictures(family)


def test_a_checkpoint_of_the_other_family_is_a_clear_error(family, offline, other_base, tmp_path):
    community.single_file(tmp_path / "other.safetensors", other_base)
    for source in (other_base, "other.safetensors"):
        with pytest.raises(ModelError, match=f'needs `extends = "{OTHER[family]}"`'):
            tools_with(tmp_path, family, f"checkpoint.source = '{source}'").painter.draw(SKETCH)


def test_loras_add_their_scaled_weights(family, base, stock_tools, stock_pictures, tmp_path):
    ink, chalk = (community.kohya_lora(tmp_path / f"{name}.safetensors", base) for name in ("ink", "chalk"))
    tools = tools_with(
        tmp_path, family, 'loras = [{ source = "ink.safetensors" }, { source = "chalk.safetensors", scale = -0.5 }]'
    )
    before, after = weights_of(stock_tools), weights_of(tools)
    assert ink.keys() < before.keys() == after.keys()
    for key, weight in before.items():
        expected = weight + ink[key] - 0.5 * chalk[key] if key in ink else weight
        assert torch.allclose(after[key], expected, atol=1e-5), key
    assert tools.painter.draw(SKETCH) != stock_pictures(family)


def test_a_lora_at_scale_zero_changes_nothing(family, base, stock_pictures, tmp_path):
    community.kohya_lora(tmp_path / "ink/ink.safetensors", base)
    tools = tools_with(tmp_path, family, 'loras = [{ source = "ink", scale = 0 }]')
    assert tools.painter.draw(SKETCH) == stock_pictures(family)


def test_a_lora_of_the_other_family_is_a_clear_error(family, offline, other_base, tmp_path):
    community.kohya_lora(tmp_path / "ink.safetensors", other_base)
    with pytest.raises(ModelError, match=f"ink.safetensors: it is not a LoRA for an {family} model"):
        tools_with(tmp_path, family, 'loras = [{ source = "ink.safetensors" }]').painter.draw(SKETCH)


@pytest.mark.parametrize("family", ["sd15"])
def test_a_lora_and_a_checkpoint_are_not_taken_for_each_other(family, base, tmp_path):
    community.kohya_lora(tmp_path / "lora.safetensors", base)
    community.single_file(tmp_path / "model.safetensors", base)
    with pytest.raises(ModelError, match="not a whole Stable Diffusion checkpoint"):
        tools_with(tmp_path, family, 'checkpoint.source = "lora.safetensors"').painter.draw(SKETCH)
    with pytest.raises(ModelError, match="not a LoRA"):
        tools_with(tmp_path, family, 'loras = [{ source = "model.safetensors" }]').painter.draw(SKETCH)


@pytest.mark.parametrize("family", ["sd15"])
def test_parts_that_do_not_fit_are_named_before_the_first_step(family, base, published, tmp_path):
    networks.ip_adapter(tmp_path / "adapter.safetensors", configs.TINY["sd15/unet"], {"projection_dim": 20})
    inpainting = own_copy(base, tmp_path / "inpainting")
    networks.unet(inpainting / "unet", {**json.loads((base / "unet/config.json").read_text()), "in_channels": 9})
    control = repos.snapshot(published, repos.SDXL_CONTROL)
    for more, message in {
        'adapter.source = "adapter.safetensors"': "IP-Adapter .* another image encoder",
        'checkpoint.source = "inpainting"': "inpainting or editing model",
        f"controlnet = {{ source = '{control}' }}": "not a ControlNet",
    }.items():
        with pytest.raises(ModelError, match=message):
            tools_with(tmp_path, family, more).painter.draw(SKETCH)
