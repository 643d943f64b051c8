"""Tune the Screenwriter: a LoRA on FLAN-T5 that writes cues in the short notation."""

from collections.abc import Iterable
from functools import partial
from random import Random
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoTokenizer, T5ForConditionalGeneration

from training.loop import FAST_BF16, Run, train
from training.talk.requests import example

BASE, REVISION = "google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
BATCH = 8
TYPICAL_TOKENS = 15  # a fixed divisor, so that a token weighs the same in every batch


class _Int8Product:
    """`x @ weight.T` in 8 bits. A Hadamard rotation first spreads T5's outliers, as in QuaRot (arXiv:2404.00456)."""

    def __init__(self, weight: Tensor) -> None:
        self._rotation = torch.tensor(hadamard(32) / 32**0.5, dtype=torch.float32)
        weight = self._rotated(weight)
        self._scale = weight.abs().amax(1) / 63  # 7 bits, or AVX2 overflows
        self._zero = torch.zeros(len(weight), dtype=torch.long)
        self._weight = torch.ops.onednn.qlinear_prepack((weight / self._scale[:, None]).round().to(torch.int8), None)

    def __call__(self, x: Tensor) -> Tensor:
        rows = self._rotated(x)
        scale = rows.abs().amax(1, keepdim=True).clamp_min(1e-20) / 127
        rows = rows.div_(scale).add_(128.5).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 128, self._weight, self._scale, self._zero, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(scale).view(*x.shape[:-1], -1)

    def _rotated(self, x: Tensor) -> Tensor:
        return (x.reshape(-1, len(self._rotation)) @ self._rotation).view(-1, x.shape[-1])


class _FrozenLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, there: _Int8Product, back: _Int8Product, x: Tensor) -> Tensor:
        context.back = back
        return there(x)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        return None, None, context.back(gradients[0])


def hasten(model: nn.Module) -> None:
    """Run the frozen layers in 8 bits: a third more steps a minute on AVX2, with gradients at a cosine of 0.99."""
    for layer in model.modules():
        if isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
            products = _Int8Product(layer.weight), _Int8Product(layer.weight.T)
            layer.forward = partial(_FrozenLinear.apply, *products)  # type: ignore[method-assign]


def packed_losses(model: T5ForConditionalGeneration, prompts: list[list[int]], answers: list[list[int]]) -> Tensor:
    """Each answer token's loss. The examples lie end to end in one row, because padding would waste a third."""
    read, written = (torch.tensor([k for k, row in enumerate(rows) for _ in row]) for rows in (prompts, answers))

    def mask(allowed: Tensor) -> Tensor:
        return torch.where(allowed, 0.0, torch.finfo(torch.float32).min)[None, None]

    def joined(rows: Iterable[list[int]]) -> Tensor:
        return torch.tensor([[token for row in rows for token in row]])

    memory = model.encoder(input_ids=joined(prompts), attention_mask=mask(read[:, None] == read)).last_hidden_state
    hidden = model.decoder(
        input_ids=joined([model.config.decoder_start_token_id, *answer[:-1]] for answer in answers),
        attention_mask=mask((written[:, None] == written).tril()),
        encoder_hidden_states=memory,
        encoder_attention_mask=mask(written[:, None] == read),
        use_cache=False,
    ).last_hidden_state
    return cross_entropy(model.lm_head(hidden[0]), joined(answers)[0], reduction="none")


def main() -> None:
    run = Run.from_arguments(__doc__, steps=3200)
    tokenizer = AutoTokenizer.from_pretrained(BASE, revision=REVISION)
    base = T5ForConditionalGeneration.from_pretrained(BASE, revision=REVISION, dropout_rate=0.0)
    for layer in base.modules():
        if hasattr(layer, "act"):
            layer.act = nn.GELU("tanh")  # the same function, fused
    # The lowest encoder layers stay as they are, which spares their backward pass.
    layers = r"(encoder\.block\.([4-9]|1[01])|decoder\.block\.\d+)\..*\.(q|k|v|o|wo)"
    # T5 folds attention's 1/8 into its query weights, which the usual scale would swamp.
    config = LoraConfig(r=8, lora_alpha=16, alpha_pattern={"q": 2}, target_modules=layers, revision=REVISION)
    model = get_peft_model(base, config)
    if torch.backends.mkldnn.is_available() and not FAST_BF16:
        hasten(base)

    def losses(rng: Random) -> dict[str, Tensor]:
        prompts, answers = zip(*(example(rng) for _ in range(BATCH)), strict=True)
        read, written = tokenizer(list(prompts)).input_ids, tokenizer(list(answers)).input_ids
        return {"cues": packed_losses(base, read, written).sum() / (BATCH * TYPICAL_TOKENS)}

    train(run, "screenwriter", model, losses, rate=2e-3)
    folder = run.out / "screenwriter"
    model.save_pretrained(folder)
    (folder / "README.md").unlink()
    weights = folder / "adapter_model.safetensors"
    save_file({name: value.to(torch.float16) for name, value in load_file(weights).items()}, weights)


if __name__ == "__main__":
    main()
