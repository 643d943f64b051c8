"""Finding weights, on disk or on the Hub, and saying clearly when they cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from huggingface_hub import snapshot_download

from theatergen.errors import ModelError, TheaterError
from theatergen.tools.model_sets import Weights

POCKET_ADVICE = "`--models pocket` runs without them."


@contextmanager
def opened(role: str, weights: Weights, advice: str = POCKET_ADVICE) -> Iterator[Path]:
    """Yield the local path of `weights`. A failure to fetch or load them names them."""
    try:
        with enough_memory():
            yield _fetch(weights)
    except TheaterError:
        raise
    except Exception as error:  # each library raises its own kinds for a missing or damaged file
        cause = " ".join(str(error).split())[:400].rstrip(".") or type(error).__name__
        raise ModelError(f"Cannot load the {role} weights from {weights.source}: {cause}. {advice}".strip()) from error


@contextmanager
def enough_memory() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an exception class of its own for this.
        signs = ("out of memory", "can't allocate memory")
        if not (isinstance(error, (torch.OutOfMemoryError, MemoryError)) or any(s in str(error) for s in signs)):
            raise
        raise ModelError(
            "The device ran out of memory. Close other programs that use it, "
            "or choose a smaller model set: sd15, or pocket."
        ) from error


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def gigabytes(device: torch.device) -> float:
    """The memory of a CUDA device. Others share theirs with the system, so none is counted on."""
    return torch.cuda.get_device_properties(device).total_memory / 1e9 if device.type == "cuda" else 0.0


def _fetch(weights: Weights) -> Path:
    source = Path(weights.source)
    if not source.is_absolute():
        inside = [str(Path(weights.path, name).as_posix()) for name in weights.files]
        patterns = [weights.path, *inside] if weights.path else inside
        source = Path(snapshot_download(weights.source, revision=weights.revision, allow_patterns=patterns))
    if not (source / weights.path).exists():
        raise FileNotFoundError(f"{source / weights.path} does not exist")
    return source / weights.path
