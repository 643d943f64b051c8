"""The savings: each leaves the picture as it was, or does just what it says."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from tests.real_sets.small import BASES, FIRST, SKETCH, difference, small_set, tools_with
from tests.standins import repos
from tests.standins.community import kohya_lora
from theatergen import Box, ModelError, Theater
from theatergen.tools.adapter import Likeness
from theatergen.tools.detect import GroundingDino
from theatergen.tools.draw import Guide, Hint, Region
from theatergen.tools.model_sets import model_set
from theatergen.tools.residence import Offload, offload_for
from theatergen.tools.settings import Sampling
from theatergen.tools.weights import opened

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8))
SMALL = NOISE.resize((64, 64))


def mask(*corners, size=(64, 64)):
    image = Image.new("L", size)
    image.paste(255, corners)
    return image


def passes(model, action):
    shapes = []
    with model.register_forward_pre_hook(lambda _, inputs: shapes.append(tuple(inputs[0].shape))):
        action()
    return shapes


def test_a_batch_draws_what_its_members_would_alone(stock_tools):
    guided = replace(SKETCH, sampling=Sampling(sampler="euler-ancestral", steps=3, guidance=5, guided_until=0.5))
    drawings = [
        replace(guided, prompt=[prompt], seed=seed, regions=regions, likenesses=[Likeness([like], 0.7)])
        for seed, (prompt, regions, like) in enumerate(
            [
                ("a fox", [], SMALL),
                ("an owl in a tall tree " * 9, [], SMALL.rotate(90)),
                ("a wood", [Region(["a fox"], mask(0, 0, 32, 64)), Region(["an owl"], mask(32, 0, 64, 32))], SMALL),
            ]
        )
    ]
    together = stock_tools.painter.draw_together(drawings)
    assert all(difference(one, stock_tools.painter.draw(d)) <= 2 for one, d in zip(together, drawings, strict=True))
    assert difference(*together[:2]) > 20


def test_guidance_and_control_end_where_they_are_told_to(stock_tools):
    sampling = Sampling(sampler="ddim", steps=4, guidance=5, guided_until=0.6, spacing="trailing")
    painter, drawing = stock_tools.painter, replace(SKETCH, sampling=sampling, lines=Hint(SMALL, 1.0, until=0.3))
    assert [rows for rows, *_ in passes(painter.pipeline.unet, lambda: painter.draw(drawing))] == [2, 2, 1, 1]
    assert [rows for rows, *_ in passes(painter.controlnet, lambda: painter.draw(drawing))] == [2, 2, 1]


def test_a_crop_denoises_only_its_cells_from_the_noise_of_the_whole(stock_tools):
    painter, seen = stock_tools.painter, []
    whole = replace(SKETCH, size=(96, 96), lines=Hint(NOISE, 1.0), guide=Guide(NOISE, Image.new("L", (96, 96)), 0.1))
    with painter.pipeline.unet.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        sizes = [painter.draw(drawing).size for drawing in (whole, replace(whole, crop=Box(24, 8, 64, 32)))]
    assert sizes == [(96, 96), (64, 32)] and torch.equal(seen[0][..., 1:5, 3:11], seen[2])


def test_offloading_changes_no_pixel(family, stock_tools, tmp_path):
    drawing = replace(SKETCH, lines=Hint(SMALL, 1.0), likenesses=[Likeness([SMALL], 1.0)])
    tools = tools_with(tmp_path, family)
    tools.release(Offload.EVERYTHING)
    assert difference(tools.painter.draw(drawing), stock_tools.painter.draw(drawing)) <= 1 and tools.batch == 1
    assert tools.painter.draw(replace(drawing, likenesses=[Likeness([SMALL], 1.0, face=SMALL)]))


def test_the_offloading_follows_the_free_memory():
    needs = {name: model_set(name).gigabytes for name in ("sd15", "sdxl")}
    assert [offload_for(free, needs["sd15"]) for free in (24, 5.8, 3)] == list(Offload)
    assert [offload_for(free, needs["sdxl"]) for free in (24, 11.8, 6)] == list(Offload)


@pytest.mark.parametrize("family", ["sd15"])
def test_a_turn_that_runs_out_of_memory_is_offloaded_further_and_tried_again(family, offline, tmp_path, monkeypatch):
    theater = Theater(small_set(tmp_path, family, "recipe.critic = false"))
    tools, levels, enough = theater.tools(), [], [Offload.EVERYTHING]
    monkeypatch.setattr(type(tools), "_has_own_memory", True)

    def fill_up(progress):
        if progress.done:
            levels.append(tools.residence.offload)
            if levels[-1] not in enough:
                raise torch.OutOfMemoryError

    assert theater.story("tight").stage(FIRST, on_progress=fill_up).image and levels[:3] == list(Offload)
    enough.clear()
    with pytest.raises(ModelError, match="ran out of memory"):
        theater.story("too tight").stage(FIRST, on_progress=fill_up)


def test_a_fast_set_draws_with_its_lora_and_the_tiny_vae_and_no_negative_pass(family, offline, published, tmp_path):
    kohya_lora(tmp_path / "few.safetensors", repos.snapshot(published, BASES[family]))
    more = 'loras = [{ source = "few.safetensors" }]\nrecipe.critic = false'
    theater, frames = Theater(small_set(tmp_path, f"{family}-fast", more)), []
    pipeline = theater.tools().painter.pipeline
    with pipeline.vae.decoder.register_forward_pre_hook(lambda *_: pytest.fail("the full VAE ran")):
        shapes = passes(pipeline.unet, lambda: frames.append(theater.story("fast").stage(FIRST)))
    assert {rows for rows, *_ in shapes} == {1} and np.asarray(frames[0].image).std() > 0


def test_a_preview_is_the_clean_picture_so_far_and_is_screened(stock_tools, monkeypatch):
    painter, previews = stock_tools.painter, []
    monkeypatch.setattr(painter, "_previewer", lambda: painter.codec)
    sampling = Sampling(sampler="euler", steps=3, guidance=1)
    image = painter.draw(replace(SKETCH, sampling=sampling), lambda step: previews.append(step.preview()))
    assert difference(previews[-1], image) <= 2 < difference(previews[0], image)
    monkeypatch.setattr(painter._screen._checker.concept_embeds_weights, "data", -torch.ones(17))
    painter.draw_together([SKETCH], lambda step: previews.append(step.preview()))
    assert previews[3:] == [None, None]


@pytest.mark.parametrize("family", ["sd15"])
def test_the_detector_enlarges_a_picture_only_to_the_sets_side(stock_tools):
    seen = []
    with opened("detector", stock_tools.models.detector) as folder:
        for side in (80, 800):  # the stand-in's own side is 96
            detector = GroundingDino(folder, stock_tools.residence, side)
            detector._model.model.backbone.register_forward_pre_hook(lambda _, given: seen.append(given[0].shape[2:]))
            assert all(max(one.box.corners) <= 64 for one in detector.find(SMALL, "a fox"))
    assert seen == [(80, 80), (96, 96)]


@pytest.mark.parametrize("family", ["sd15"])
def test_one_pass_of_the_detector_answers_for_every_kind(stock_tools):
    detector = stock_tools.detector
    with detector._model.register_forward_pre_hook(lambda *_: calls.append(1)):
        calls = []
        foxes, owls = detector.find_all(SMALL, ["a red fox", "an owl"])
    assert calls == [1] and {one.kind for one in foxes} == {"fox"} and {one.kind for one in owls} == {"owl"}
