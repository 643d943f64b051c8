"""Tune the Screenwriter: a LoRA on FLAN-T5 that writes cues in the short notation."""

from random import Random

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from theatergen.agents.notation import read_cues
from training.loop import Run, train
from training.talk.requests import example

BASE, REVISION = "google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
BATCH, BUCKETS = 6, 16


def main() -> None:
    run = Run.from_arguments(__doc__, steps=800)
    tokenizer = AutoTokenizer.from_pretrained(BASE, revision=REVISION)
    base = AutoModelForSeq2SeqLM.from_pretrained(BASE, revision=REVISION, dropout_rate=0.0)
    # The lowest encoder layers stay as they are, which spares their backward pass.
    layers = r"(encoder\.block\.([4-9]|1[01])|decoder\.block\.\d+)\..*\.(q|k|v|o|wo)"
    model = get_peft_model(base, LoraConfig(r=8, lora_alpha=16, target_modules=layers, revision=REVISION))

    def losses(rng: Random) -> dict[str, Tensor]:
        # Examples of about one length waste the least on padding.
        pool = sorted((example(rng) for _ in range(BATCH * BUCKETS)), key=lambda e: len(e[0]) + 2 * len(e[1]))
        start = BATCH * rng.randrange(BUCKETS)
        prompts, answers = zip(*pool[start : start + BATCH], strict=True)
        for answer in answers:
            read_cues(answer)
        batch = tokenizer(list(prompts), text_target=list(answers), padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        return {"cues": model(**batch, use_cache=False).loss}

    train(run, "screenwriter", model, losses, rate=2e-3)
    folder = run.out / "screenwriter"
    model.save_pretrained(folder)
    (folder / "README.md").unlink()
    weights = folder / "adapter_model.safetensors"
    save_file({name: value.to(torch.float16) for name, value in load_file(weights).items()}, weights)


if __name__ == "__main__":
    main()
