"""The pocket Screenwriter: FLAN-T5 with a small adapter, writing cues in the short notation."""

import re
import threading
from pathlib import Path

import torch
from peft import PeftConfig, PeftModel
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from theatergen.agents.grammar import Constraint, matching, sentencepiece_tokens
from theatergen.agents.notation import pattern, read_cues, slips, spell_out, write_stage
from theatergen.agents.screenwriter import Brief, Draft, InvalidReplyError
from theatergen.errors import BookError, InputError
from theatergen.tools.model_sets import Weights
from theatergen.tools.weights import opened

ADAPTER = Path(__file__).parents[1] / "pocket" / "screenwriter"
LONGEST = 1000  # characters
MOST_TOKENS = 160
BEAMS = 4
LARGER = "Use a larger model, with `--llm`."


class PocketScreenwriter:
    def __init__(self, device: torch.device, adapter: Path = ADAPTER) -> None:
        config = PeftConfig.from_pretrained(str(adapter))
        files = ("*.json", "spiece.model", "model.safetensors")
        base = Weights(source=config.base_model_name_or_path, revision=config.revision, files=files)
        with opened("language model", base, advice="") as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
            self._model = PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload().to(device)
        self._tokens = sentencepiece_tokens(self._tokenizer, model.config.vocab_size)
        self._lock = threading.Lock()

    def write(self, brief: Brief) -> Draft:
        text = _last_moment(brief.text) if brief.prose else brief.text
        if len(text) > LONGEST:
            raise InputError(f"The pocket Screenwriter reads {LONGEST:,} characters, not {len(text):,}. {LARGER}")
        if sum(map(str.isascii, text)) < len(text) / 2:
            raise InputError(f"The pocket Screenwriter reads only English. {LARGER}")
        reply = self._choose(brief, text)
        try:
            return Draft(reply=reply, plan=read_cues(spell_out(reply, brief.stage)))
        except BookError as error:
            raise InvalidReplyError(reply, f"{error}.") from None

    def _choose(self, brief: Brief, text: str) -> str:
        """The likeliest answer that makes sense. It cannot read a complaint, so a rejected one only goes last."""
        rejected = {rejection.reply for rejection in brief.rejected}
        if not rejected and not slips(reply := self._generate(brief, text, 1)[0], brief.stage, text):
            return reply
        replies = self._generate(brief, text, BEAMS)
        return min(replies, key=lambda reply: (reply in rejected, slips(reply, brief.stage, text)))

    def _generate(self, brief: Brief, text: str, beams: int) -> list[str]:
        constraint = Constraint(self._tokens, matching(pattern(brief.stage)))
        with self._lock:
            inputs = self._tokenizer(write_stage(brief.stage, text), return_tensors="pt", verbose=False)
            outputs = self._model.generate(
                **inputs.to(self._model.device),
                logits_processor=[constraint],
                max_new_tokens=MOST_TOKENS,
                num_beams=beams,
                num_return_sequences=beams,
            )
            whole = [output for output in outputs if self._tokenizer.eos_token_id in output]
            if not whole:
                raise InputError(f"That is too much at once for the pocket Screenwriter. Say less in a turn. {LARGER}")
            return [reply.strip() for reply in self._tokenizer.batch_decode(whole, skip_special_tokens=True)]


def _last_moment(story: str) -> str:
    """The last sentence of the last message, with its speaker for "I"."""
    speaker, _, text = story.splitlines()[-1].partition(": ")
    sentence = re.split(r"(?<=[.!?])\s+", text.strip())[-1][-LONGEST // 2 :]
    return re.sub(r"\bI\b", lambda _: speaker, sentence)[-LONGEST:]
