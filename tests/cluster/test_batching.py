"""Turns that share a worker's toolbox, on the pocket set. It needs no Ray."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.cluster.conftest import until
from theatergen import JobCancelledError
from theatergen.cluster.batching import BatchingToolbox
from theatergen.tools.draw import Drawing


@pytest.fixture
def shared(tools):
    shared = BatchingToolbox(tools.models, tools.device)
    shared.painter = tools.painter
    return shared


@pytest.fixture
def rows(tools):
    """Of each UNet pass."""
    rows = []
    with tools.painter.pipeline.unet.register_forward_pre_hook(lambda _, given: rows.append(len(given[0]))):
        yield rows


@pytest.fixture
def drawings(tools):
    size, takes = (tools.models.take_side,) * 2, tools.models.takes
    prompts = ["a dog", "a red car", ", ".join(["a very long prompt about an owl"] * 20)]
    return [Drawing([prompt], size, seed, takes) for seed, prompt in enumerate(prompts)]


def at_once(shared, drawings, watchers=None):
    """Each in a turn of its own. They all want the tools before any has them."""

    def turn(drawing, watcher):
        with shared.exclusive() as tools:
            return tools.artist.draw(drawing, watcher)

    with ThreadPoolExecutor(len(drawings)) as threads, shared._lock:
        watchers = watchers or [lambda _: None] * len(drawings)
        turns = [threads.submit(turn, *given) for given in zip(drawings, watchers, strict=True)]
        until(lambda: len(shared._working) == len(drawings))
    return turns


def apart(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).max()


def test_turns_share_every_unet_pass_and_each_gets_its_own_picture(shared, tools, drawings, rows):
    alone = [tools.painter.draw(drawing) for drawing in drawings]
    passes = rows[: len(rows) // 3]
    rows.clear()
    together = [turn.result() for turn in at_once(shared, drawings)]
    assert rows == [3 * count for count in passes]
    assert max(map(apart, alone, together, strict=True)) <= 2 < apart(*alone[:2])


def test_another_form_is_drawn_apart_and_no_batch_is_larger_than_the_sets(shared, drawings, monkeypatch):
    batches, draw = [], shared.painter.draw_together
    monkeypatch.setattr(shared.painter, "draw_together", lambda some, _: batches.append(len(some)) or draw(some, _))
    shared.models = shared.models.model_copy(update={"batch": 2})
    wide = replace(drawings[0], size=(2 * drawings[0].size[0], drawings[0].size[1]))
    pictures = [turn.result() for turn in at_once(shared, [*drawings, wide])]
    assert sorted(batches) == [1, 1, 2] and pictures[-1].size == wide.size


def test_a_turn_that_is_cancelled_or_fails_harms_no_other(shared, tools, drawings):
    def cancel(_):
        raise JobCancelledError

    cancelled, kept = at_once(shared, drawings[:2], [cancel, lambda _: None])
    broken, spared = at_once(shared, [replace(drawings[0], seed="no seed"), drawings[1]])
    assert isinstance(cancelled.exception(), JobCancelledError) and isinstance(broken.exception(), RuntimeError)
    assert max(apart(tools.painter.draw(drawings[1]), turn.result()) for turn in (kept, spared)) <= 2


def test_a_batch_stops_when_all_its_turns_are_cancelled(shared, drawings, rows):
    def cancel(_):
        raise JobCancelledError

    turns = at_once(shared, drawings[:2], [cancel] * 2)
    assert len(rows) == 1 and all(isinstance(turn.exception(), JobCancelledError) for turn in turns)


def test_no_turn_is_shown_a_preview_of_anothers_picture(shared, drawings):
    seen = [[], []]
    turns = at_once(shared, drawings[:2], [lambda step, own=own: own.append(step.preview()) for own in seen])
    ((shown, previews),) = [(number, own) for number, own in enumerate(seen) if any(own)]
    distances = [np.abs(np.asarray(previews[-1], float) - np.asarray(turn.result())).mean() for turn in turns]
    assert distances.index(min(distances)) == shown
