"""Language models that write a whole dialogue. They are loaded and fail as the Screenwriters do."""

from typing import Any

import torch
from langchain_core.language_models import BaseChatModel
from llguidance import LLMatcher

from theatergen.agents.briefing import Message
from theatergen.agents.chat import ChatScreenwriter
from theatergen.agents.grammar import Constraint
from theatergen.agents.local import MOST_TOKENS, LocalScreenwriter
from theatergen.evaluation.plans import TURNS
from theatergen.tools.weights import enough_memory


class ChatAuthor(ChatScreenwriter):
    def __init__(self, model: BaseChatModel) -> None:
        self._model = model

    def answer(self, chat: list[Message]) -> str:
        return str(self._ask(self._model, chat).text)


class LocalAuthor(LocalScreenwriter):
    """It decodes under the dialogue's schema, so even a small model keeps to the form."""

    def __init__(self, source: str, device: torch.device) -> None:
        super().__init__(source, device)
        text, number = {"type": "string", "maxLength": 200}, {"type": "integer", "minimum": 0, "maximum": 512}
        row = {"type": "array", "prefixItems": [text, _list(number, 4, 4), number], "minItems": 3, "maxItems": 3}
        turn = _object({"caption": text, "objects": _list(row, 1, 5), "background": text, "negative": text})
        spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        self._grammar = LLMatcher.grammar_from_json_schema(_object(dict.fromkeys(TURNS, turn)), overrides=spacing)  # type: ignore[arg-type]

    def answer(self, chat: list[Message]) -> str:
        with enough_memory():
            inputs = self._tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, enable_thinking=False, return_tensors="pt"
            ).to(self._model.device)
            options = {"logits_processor": [Constraint(self._tokens, self._grammar)], "do_sample": False}
            output = self._model.generate(**inputs, **options, max_new_tokens=MOST_TOKENS)
        return str(self._tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True))


def _list(items: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
