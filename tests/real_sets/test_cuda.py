"""Half precision, CUDA graphs and offloading, on a real GPU."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import ImageOps

from tests.real_sets.small import FIRST, SECOND, SKETCH, difference, small_set
from tests.real_sets.test_painter import HINTS, MASK, PICTURE
from theatergen import Theater
from theatergen.book.script import Line
from theatergen.tools.adapter import Likeness
from theatergen.tools.draw import Drawing, Hint, Region
from theatergen.tools.model_sets import model_set
from theatergen.tools.replay import SIGHTINGS, Recorder
from theatergen.tools.residence import Offload
from theatergen.tools.toolbox import Toolbox

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
GPU = torch.device("cuda")
HINTED = replace(SKETCH, **HINTS)
ELSEWISE = replace(
    HINTED,
    prompt=["a blue whale"],
    likenesses=[Likeness([ImageOps.invert(PICTURE)], 0.6, mask=MASK)],
    lines=Hint(ImageOps.invert(PICTURE), 1.0),
    regions=[Region(["a green frog"], ImageOps.mirror(MASK))],
)


def on_gpu(folder, family, offload=Offload.NOTHING):
    tools = Toolbox(model_set(small_set(folder, family)), GPU)
    tools.release(offload)
    return tools


def mean_difference(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other)).mean()


def test_a_recorded_function_is_not_run_again_and_follows_its_inputs():
    calls = []
    double = Recorder(GPU).replayed(lambda x, more: calls.append(0) or {"sum": 2 * x + more})
    results = [double(torch.full([3], float(k), device=GPU), more=1)["sum"] for k in range(20)]
    assert [result.tolist() for result in results] == [[2.0 * k + 1] * 3 for k in range(20)]
    assert len(calls) == SIGHTINGS + 1
    assert double(torch.ones(3, device=GPU), more=5)["sum"].tolist() == [7.0] * 3


@pytest.mark.parametrize("offload", [Offload.HELPERS, Offload.EVERYTHING])
def test_graphs_and_offloading_draw_the_same(family, offload, offline, tmp_path, monkeypatch):
    monkeypatch.setenv("THEATERGEN_CUDA_GRAPHS", "1")
    drawings = [SKETCH, HINTED, HINTED, HINTED, ELSEWISE, SKETCH, replace(SKETCH, prompt=["an owl"]), HINTED]
    quick, frugal = on_gpu(tmp_path, family).painter, on_gpu(tmp_path, family, offload).painter
    for drawing in drawings:
        with ThreadPoolExecutor() as new_thread:
            drawn = new_thread.submit(quick.draw, drawing).result()
        assert mean_difference(drawn, frugal.draw(drawing)) < 1
    assert mean_difference(quick.draw(HINTED), quick.draw(ELSEWISE)) > 2


def test_half_precision_draws_what_the_cpu_does(family, stock_tools, tmp_path):
    assert mean_difference(on_gpu(tmp_path, family).painter.draw(HINTED), stock_tools.painter.draw(HINTED)) < 2


def test_the_pocket_set_draws_in_half_precision_what_it_does_on_the_cpu():
    models = model_set("pocket")
    drawing = Drawing(["figure: a red dog running"], (128, 128), 3, models.takes)
    gpu, cpu = (Toolbox(models, device).painter.draw(drawing) for device in (GPU, torch.device("cpu")))
    assert mean_difference(gpu, cpu) < 1


def test_turns_and_a_board(family, offline, tmp_path):
    theater = Theater(small_set(tmp_path, family, "recipe.critic = false"), home=tmp_path / "home", seed=1)
    frames = [theater.story(name).stage(book) for name in "ab" for book in (FIRST, SECOND)]
    assert theater.tools().device.type == "cuda"
    assert difference(frames[1].image, frames[3].image) == 0
    panels = theater.story("board").board([Line.staged(FIRST), Line.staged(SECOND)], renderer="storybooth")
    assert [np.asarray(frame.image).std() > 1 for frame in panels] == [True, True]
