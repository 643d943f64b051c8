"""The real model sets on tiny stand-ins, downloaded once from a stand-in Hub and then used offline."""

import functools

import pytest
import torch

from tests.real_sets.small import FAMILIES, SKETCH, small_set
from tests.standins import configs, repos
from tests.standins.hub import Hub, using
from theatergen.tools.model_sets import Weights, model_set
from theatergen.tools.toolbox import Toolbox
from theatergen.tools.weights import opened, quietly


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """Every file of every repo."""
    folder = tmp_path_factory.mktemp("published")
    with torch.random.fork_rng(devices=[]), quietly():
        torch.manual_seed(0)
        repos.publish_sd15(folder, configs.TINY)
        repos.publish_sdxl(folder, configs.TINY)
    return folder


@pytest.fixture(scope="session")
def downloads(published, tmp_path_factory):
    """For each family, a cache of only what its set downloads. A file that the patterns miss fails every test."""
    caches = {family: tmp_path_factory.mktemp(family) for family in FAMILIES}
    for family, cache in caches.items():
        with using(Hub(published), cache):
            for role, weights in model_set(family):
                if isinstance(weights, Weights):
                    with opened(role, weights):
                        pass
    return caches


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def offline(family, published, downloads):
    with using(Hub(published), downloads[family], offline=True) as hub:
        yield hub


@pytest.fixture
def online(published, tmp_path):
    """The stand-in Hub, and an empty cache in `tmp_path / "cache"`."""
    with using(Hub(published), tmp_path / "cache") as hub:
        yield hub


@pytest.fixture(scope="session")
def loaded(tmp_path_factory):
    return functools.cache(
        lambda family: Toolbox(model_set(small_set(tmp_path_factory.mktemp("set"), family)), torch.device("cpu"))
    )


@pytest.fixture
def stock_tools(family, offline, loaded):
    """The family's tools, shared between tests: leave them as they were."""
    return loaded(family)


@pytest.fixture
def stock_pictures(loaded):
    """What a family's published weights make of the sketch."""
    return lambda family: loaded(family).painter.draw(SKETCH)
