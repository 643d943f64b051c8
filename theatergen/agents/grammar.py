"""Decoding under a grammar: llguidance says which tokens may come next."""

from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper
from torch import Tensor


class Constraint:
    """A logits processor for one call of `generate`, with any number of beams."""

    def __init__(self, tokens: LLTokenizer, grammar: str) -> None:
        self._matchers: dict[tuple[int, ...], LLMatcher] = {(): LLMatcher(tokens, grammar, log_level=0)}
        self._start: int | None = None

    def __call__(self, ids: Tensor, scores: Tensor) -> Tensor:
        self._start = self._start or ids.shape[1]
        beams = [tuple(beam) for beam in ids[:, self._start :].tolist()]
        self._matchers = {beam: self._after(beam) for beam in set(beams)}
        biases = bytearray().join(self._matchers[beam].compute_logit_bias() for beam in beams)
        allowed = torch.frombuffer(biases, dtype=torch.uint8).view(scores.shape).to(scores.device)
        return scores.masked_fill(allowed == 0, -torch.inf)

    def _after(self, beam: tuple[int, ...]) -> LLMatcher:
        matcher = self._matchers[beam[:-1]].deep_copy()
        matcher.consume_tokens(list(beam[-1:]))
        return matcher


def matching(pattern: str) -> str:
    """A grammar that forces no tokens, because SentencePiece would start a word at each forced piece."""
    return LLMatcher.grammar_from_lark(f'%llguidance {{"no_forcing": true}}\nstart: /{pattern}/')


class _Pieces:
    """A SentencePiece vocabulary in the shape that llguidance takes. It reads only byte-level ones by itself."""

    bos_token_id = None

    def __init__(self, tokenizer: Any, size: int) -> None:
        pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        self.tokens = [piece.replace("▁", " ").encode() for piece in pieces] + [b""] * (size - len(pieces))
        self.eos_token_id, self.special_token_ids = tokenizer.eos_token_id, tokenizer.all_special_ids
        self._tokenizer = tokenizer

    def __call__(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


def sentencepiece_tokens(tokenizer: Any, size: int) -> LLTokenizer:
    return LLTokenizer(TokenizerWrapper(_Pieces(tokenizer, size)))
