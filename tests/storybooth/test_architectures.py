"""Boards from noise on the SD1.5 and SDXL architectures, with tiny random weights."""

import pytest
import torch
from PIL import Image

from tests.real_sets.conftest import downloads, family, loaded, offline, published, stock_tools  # noqa: F401
from tests.real_sets.small import BASES, difference
from tests.standins.repos import snapshot
from tests.storybooth.boards import LEFT, RIGHT, board, book, frames, panels
from theatergen.book.model import Box, Photos, Reference
from theatergen.errors import UnsafePictureError
from theatergen.renderers.storybooth import renderer
from theatergen.renderers.storybooth.renderer import draw_board
from theatergen.tools.draw import SAMPLERS, Painter
from theatergen.tools.safety import Screen
from theatergen.tools.settings import Sampling
from theatergen.tools.toolbox import LEFT_OUT, PIPELINES

FOX, OWL = (1, "a fox", LEFT), (2, "an owl", RIGHT)
PAIR = board(book(FOX, OWL), book((2, "an owl flying", LEFT), (1, "a fox", RIGHT), background="a wood"))
# Its timesteps are 999, 666 and 332: one to unmerge, one to merge and one only to bound.
SAMPLING = Sampling(sampler="ddim", steps=3, guidance=5, guided_until=0.5, spacing="trailing")
only_sdxl = pytest.mark.parametrize("family", ["sdxl"])


@pytest.fixture
def tools(stock_tools, monkeypatch):  # noqa: F811
    # The stand-in detector sees things in noise, and cutting them out is slow.
    monkeypatch.setattr(renderer, "views_in", lambda *_: ())
    return stock_tools


@pytest.fixture
def batches(monkeypatch):
    drawn, draw = [], Painter.draw_together
    monkeypatch.setattr(Painter, "draw_together", lambda *given: drawn.append(given[1]) or draw(*given))
    return drawn


def test_with_every_part_off_it_equals_the_stock_pipeline(family, tools, settings, cache, published, batches):  # noqa: F811
    settings(regional=False, across=False, bounded=False, sampling=Sampling(sampler="euler", steps=3, guidance=5))
    drawn, parts = frames(tools, cache, PAIR), {"vae": tools.painter.pipeline.vae, **LEFT_OUT[family]}
    base = snapshot(published, BASES[family])
    stock = PIPELINES[family].from_pretrained(base, variant="fp16", dtype=torch.float32, **parts)
    stock.scheduler = SAMPLERS["euler"].from_config(stock.scheduler.config)
    for frame, drawing in zip(drawn, batches[0], strict=True):
        prompt, negative = (", ".join(filter(None, side)) for side in (drawing.prompt, drawing.negative))
        options = {"width": frame.width, "height": frame.height, "num_inference_steps": 3, "guidance_scale": 5}
        generator = torch.Generator().manual_seed(drawing.seed)
        (expected,) = stock(prompt, negative_prompt=negative, generator=generator, **options)[0]
        assert "fox" in prompt and difference(frame, expected) <= 1


def test_every_part_reaches_the_picture(tools, settings, cache):
    settings(sampling=SAMPLING)
    whole = frames(tools, cache, PAIR)
    for part in ("regional", "across", "bounded", "dropout", "merge", "unmerge"):
        settings(sampling=SAMPLING, **{part: False})
        assert frames(tools, cache, PAIR)[0] != whole[0], part
    settings(sampling=SAMPLING)
    assert frames(tools, cache, PAIR) == whole


@only_sdxl
def test_the_processor_alone_changes_nothing(tools, settings, cache):
    settings(across=False, bounded=False)
    stock = frames(tools, cache, PAIR)
    settings(across=False, dropout=1, blocks=("down", "mid", "up"))
    assert max(map(difference, frames(tools, cache, PAIR), stock, strict=True)) <= 1


@only_sdxl
def test_only_up_blocks_are_changed_and_an_error_restores_them(tools, cache):
    unet, changed = tools.painter.pipeline.unet, []
    before = unet.attn_processors

    def fail(*_):
        changed.extend(name for name, processor in unet.attn_processors.items() if processor is not before[name])
        raise KeyboardInterrupt

    with unet.conv_out.register_forward_hook(fail), pytest.raises(KeyboardInterrupt):
        panels(tools, cache, PAIR)
    assert changed == [name for name in before if name.startswith("up_blocks") and "attn1" in name]
    assert unet.attn_processors == before


@only_sdxl
def test_a_known_character_is_shown_in_one_anchor_frame(tools, settings, cache, batches):
    def known(colour):
        key = cache.images.put(Image.new("RGB", (64, 64), colour))
        fox = PAIR.cast[1].model_copy(update={"reference": Reference(image=key, look="a fox", seed=0)})
        owl = PAIR.cast[2].model_copy(update={"photos": Photos(look="an owl", images=[key])})
        return frames(tools, cache, PAIR.model_copy(update={"cast": {1: fox, 2: owl}}))

    assert known("red") != known("blue")
    assert [len(batch) for batch in batches] == [3, 3] and len(batches[0][0].regions) == 2
    settings(anchor=False)
    assert known("red") == frames(tools, cache, PAIR)


@only_sdxl
@pytest.mark.parametrize("steps", [1, 2])
def test_odd_boards_and_few_steps(tools, settings, cache, batches, steps):
    settings(sampling=SAMPLING.model_copy(update={"steps": steps}), window=3)
    speck, over = (3, "a bee", Box(509, 509, 3, 3)), (2, "an owl", LEFT)
    job = board(book(), book(FOX, over, speck), book(FOX, (1, "a fox", RIGHT)), book(), book(FOX, size=(768, 512)))
    assert [frame.size for frame in frames(tools, cache, job)] == [(96, 96)] * 4 + [(128, 64)]
    assert [len(batch) for batch in batches] == [3, 1, 1]


@only_sdxl
def test_a_flagged_frame_is_drawn_again_and_never_kept(tools, cache, monkeypatch):
    flagged, most = [], 1

    def check(_, image, subject):
        if "wood" in subject and len(flagged) < most:
            flagged.append(image)
            raise UnsafePictureError("flagged")

    monkeypatch.setattr(Screen, "check", check)
    assert frames(tools, cache, PAIR)[1] != flagged[0]
    most = 100
    with pytest.raises(UnsafePictureError):
        next(draw_board(tools, cache, PAIR, lambda _: None))
