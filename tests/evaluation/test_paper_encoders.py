"""The default judges, on random stand-ins that are laid out as the published files are."""

import numpy as np
import pytest
import torch
import transformers
from torch_fidelity import feature_extractor_inceptionv3 as inception

from tests.evaluation.toys import LEFT, drawn, line, picture
from tests.standins import configs, networks, repos
from tests.standins.hub import Hub, files_in, using
from theatergen import Box, ModelError
from theatergen.evaluation import load_judges, score
from theatergen.evaluation.encoders import Inception
from theatergen.evaluation.resources import table
from theatergen.tools.weights import quietly

CLIP = table("encoders")["paper"]["clip"]


def publish_clip(folder):
    text, vision = configs.TINY["sd15/text_encoder"], configs.TINY["sd15/safety_checker"]["vision_config"]
    config = transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=8)
    config.save_pretrained(folder)
    positions = {"text_model.embeddings.position_ids": torch.arange(77)[None]}
    torch.save(transformers.CLIPModel(config).state_dict() | positions, folder / "pytorch_model.bin")
    networks.tokenizer(folder)
    networks.write_json(folder / "preprocessor_config.json", configs.TINY["sd15/feature_extractor"])
    for name in ("tf_model.h5", "flax_model.msgpack"):
        (folder / name).write_bytes(repos.NOT_WEIGHTS)


def cache_inception(patch, hub):
    """Where torch keeps its downloads, so that nothing is fetched."""
    with patch.context() as bare:
        bare.setattr(inception, "load_state_dict_from_url", lambda *_, **__: None)
        bare.setattr(inception.FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
        weights = inception.FeatureExtractorInceptionV3("bare", ["2048"]).state_dict()
    (hub / "checkpoints").mkdir(parents=True)
    torch.save(weights, hub / "checkpoints" / inception.URL_INCEPTION_V3.rpartition("/")[2])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("paper")


@pytest.fixture(scope="module")
def paper(home):
    with pytest.MonkeyPatch.context() as patch, torch.random.fork_rng(devices=[]), quietly():
        torch.manual_seed(0)
        patch.setitem(repos.COMMITS, CLIP["source"], CLIP["revision"])
        patch.setenv("TORCH_HOME", str(home))
        publish_clip(repos.snapshot(home / "published", CLIP["source"]))
        detector = configs.TINY["grounding-dino-tiny/model"], configs.TINY["grounding-dino-tiny/processor"]
        networks.grounding_dino(repos.snapshot(home / "published", repos.DETECTOR), *detector)
        cache_inception(patch, home / "hub")
        with using(Hub(home / "published"), home / "cache"):
            return load_judges(device="cpu")


@pytest.mark.parametrize("protocol", ["sound", "published"])
def test_they_score_a_dialogue(paper, home, tmp_path, protocol):
    lines = [line([["a ball", LEFT, 1]])] * 3
    scores = score([drawn(tmp_path, lines, {2: [("a red box", LEFT)]})], paper, protocol=protocol)
    assert (
        set(scores.estimates) == {"aCCS", "aFID", "aTIS"}
        and np.isfinite([e.value for e in scores.estimates.values()]).all()
    )
    assert scores.judges["text"] == CLIP["source"] and scores.judges["detector"] == repos.DETECTOR
    assert not [name for name in files_in(home / "cache") if name.endswith((".h5", ".msgpack"))]


def test_the_end_of_a_long_prompt_counts(paper):
    image = picture([("a ball", LEFT)])
    one, other = (paper.text.match(image, "a ball, " * 40 + end) for end in ("a fox", "a hen"))
    assert one != other


def test_clip_chooses_the_attribute_whose_sentence_matches_best(paper):
    image = picture([("a ball", LEFT)])
    best = max(table("attributes")["material"], key=lambda word: paper.text.match(image, f"a photo of a {word} ball"))
    assert paper.attributes.choose(image, Box(0, 0, *image.size), "ball", "material") == best


def test_the_published_protocol_gets_the_detectors_duplicates(paper):
    image = picture([("a ball", LEFT)])
    assert len(paper.detector.ask(image, "Ball", 0.3)) > len(paper.detector.find(image, "ball")) > 0
    assert paper.detector.ask(image, "ball", 1) == []


def test_weights_that_cannot_be_had_are_named(tmp_path, monkeypatch):
    with using(Hub(tmp_path), tmp_path / "cache"), pytest.raises(ModelError, match=r"CLIP weights .*--models pocket"):
        load_judges()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    (tmp_path / "hub/checkpoints" / inception.URL_INCEPTION_V3.rpartition("/")[2]).write_text("cut short")
    with pytest.raises(ModelError, match=r"Inception weights .*checkpoints.*--models pocket"):
        Inception(torch.device("cpu"))
