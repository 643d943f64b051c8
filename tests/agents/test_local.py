import json

import pytest
import torch

from theatergen import ModelError, Theater
from theatergen.agents import local
from theatergen.agents.screenwriter import Brief
from theatergen.book.cues import Direction
from theatergen.book.model import Stage

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_model_too_small_to_follow_the_format_still_writes_valid_cues(monkeypatch):
    schema = json.loads(json.dumps(local.cue_schema()))
    schema["properties"]["cues"] |= {"minItems": 1, "maxItems": 1}  # or it may ramble for minutes
    monkeypatch.setattr(local, "cue_schema", lambda: schema)
    monkeypatch.setattr(local, "messages", lambda _: [{"role": "user", "content": "Say hello."}])
    draft = local.LocalScreenwriter(SMALL_MODEL, torch.device("cpu")).write(Brief(stage=Stage(), text="A dog."))
    assert len(Direction.model_validate_json(draft.reply).cues) == 1


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=f"language model weights from {tmp_path}"):
        Theater(llm=f"hf:{tmp_path}", plan_only=True).story("test").say("A dog.")
