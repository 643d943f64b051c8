"""The one training loop: Muon and AdamW, warm-up, flat, linear decay, and resumable checkpoints."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn

CHECKPOINT_SECONDS = 30
# Emulated bfloat16 is many times slower than float32.
FAST_BF16 = torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class Run:
    work: Path
    out: Path
    seed: int
    steps: int

    @classmethod
    def from_arguments(cls, description: str | None, steps: int) -> Run:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("work", type=Path, help="folder for data and checkpoints")
        parser.add_argument("--out", type=Path, default=Path("theatergen/pocket"))
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--steps", type=int, default=steps)
        run = cls(**vars(parser.parse_args()))
        run.work.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(run.seed)
        return run


def train(
    run: Run,
    name: str,
    model: nn.Module,
    losses: Callable[[Random], dict[str, Tensor]],
    rate: float,
) -> None:
    """Minimise the sum of `losses`, carrying on from the checkpoint called `name` if there is one."""
    optimisers = _optimisers(model, rate)
    path = run.work / f"{name}.pt"
    start = 0
    if path.exists():
        saved = torch.load(path, weights_only=True)
        model.load_state_dict(saved["model"], strict=False)
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        start = saved["step"]
    seen: dict[str, list[float]] = defaultdict(list)
    last_save = time.monotonic()
    model.train()
    for step in range(start, run.steps):
        rng = Random(f"{run.seed} {name} {step}")
        torch.manual_seed(rng.getrandbits(63))
        with torch.autocast("cpu", torch.bfloat16, enabled=FAST_BF16):
            parts = losses(rng)
        torch.stack(list(parts.values())).sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * min(1, (step + 1) / 60, (run.steps - step) / (0.5 * run.steps))
            optimiser.step()
            optimiser.zero_grad()
        for weight in model.parameters() if step % 12 == 0 else ():
            if hasattr(weight, "most_gain"):
                clip_gain(weight, weight.most_gain)
        for part, loss in parts.items():
            seen[part].append(loss.item())
        if time.monotonic() - last_save > CHECKPOINT_SECONDS or step + 1 == run.steps:
            _save(path, model, optimisers, step + 1)
            means = "  ".join(f"{k} {sum(v) / len(v):.4f}" for k, v in sorted(seen.items()))
            print(f"{time.strftime('%X')} {name} {step + 1}/{run.steps}  {means}", flush=True)
            seen.clear()
            last_save = time.monotonic()
    model.eval()


def restore(run: Run, name: str, model: nn.Module) -> None:
    """Load an earlier stage's weights, frozen."""
    model.load_state_dict(torch.load(run.work / f"{name}.pt", weights_only=True)["model"])
    model.requires_grad_(False).eval()


class Muon(torch.optim.Optimizer):
    """Muon for matrices and flattened kernels. Torch's own takes only matrices."""

    def __init__(self, params: list[nn.Parameter], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                update = weight.grad.lerp_(momentum.lerp_(weight.grad, 0.05), 0.95)
                by_shape[weight.shape].append((weight, update.flatten(1)))
        for pairs in by_shape.values():
            weights, updates = zip(*pairs, strict=True)
            size = 0.2 * max(updates[0].shape) ** 0.5
            for weight, update in zip(weights, _orthogonalise(torch.stack(updates)), strict=True):
                pace = getattr(weight, "pace", 1.0)  # below 1, a weight moves less
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size * pace)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Four Newton-Schulz steps on a batch of matrices, taken on their small Gram matrices."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    gram = x @ x.mT
    scale = gram.norm(dim=(1, 2), keepdim=True) + 1e-20  # at least the largest eigenvalue
    gram, identity = gram / scale, torch.eye(gram.shape[1])
    whitener = None
    for step in range(4):
        factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315) + 3.4445 * identity
        whitener = factor if whitener is None else factor @ whitener
        if step < 3:
            gram = factor @ gram @ factor
    x = (whitener / scale.sqrt()) @ x
    return x.mT if tall else x


@torch.no_grad()
def clip_gain(weight: Tensor, most: float) -> None:
    """Cut the singular values down to `most`."""
    matrix = weight.flatten(1)
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    squares, axes = torch.linalg.eigh(x @ x.T)
    over = squares > most**2
    x = x - axes[:, over] * (1 - most / squares[over].sqrt()) @ (axes[:, over].T @ x)
    weight.copy_((x.T if tall else x).reshape(weight.shape))


def _optimisers(model: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for weight in model.parameters():
        if weight.requires_grad:
            is_matrix = weight.ndim > 1 and min(weight.shape[:2]) > 4 and id(weight) not in tables
            (matrices if is_matrix else others).append(weight)
    adam = torch.optim.AdamW([{"params": others}], rate, betas=(0.9, 0.99), weight_decay=0, fused=True)
    return [Muon(matrices, rate), adam]


def _save(path: Path, model: nn.Module, optimisers: list[torch.optim.Optimizer], step: int) -> None:
    frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
    weights = {name: value for name, value in model.state_dict().items() if name not in frozen}
    partial = path.with_suffix(".partial")
    torch.save({"model": weights, "optimisers": [o.state_dict() for o in optimisers], "step": step}, partial)
    partial.replace(path)
