"""Finding weights, on disk or on the Hub, and saying clearly when they cannot be had."""

import glob
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from huggingface_hub import constants, get_cached_repo_tree, model_info, snapshot_download
from huggingface_hub.errors import CachedRepoTreeNotFoundError, HfHubHTTPError, LocalEntryNotFoundError

from theatergen.errors import InputError, ModelError, OutOfMemoryError, TheaterError
from theatergen.tools.model_sets import Weights

POCKET_ADVICE = "`--models pocket` runs without them."
PATIENCE = 30  # seconds for the Hub to answer
# What `quietly` changes belongs to the whole process, so two threads could each restore the other's values.
_QUIET = threading.RLock()
# A huge number is the only way to set no limit, and past 24 days it overflows in the Hub's HTTP client.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


@contextmanager
def opened(role: str, weights: Weights, advice: str = POCKET_ADVICE) -> Iterator[Path]:
    """Yield the local path of `weights`. A failure to fetch or load them names them."""
    try:
        path = _fetch(weights)
        with enough_memory(), quietly():
            yield path
    except TheaterError:
        raise
    except Exception as error:  # each library raises its own kinds for a missing or damaged file
        cause = " ".join(str(error).split())[:400].rstrip(".") or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise ModelError(f"Cannot load the {role} weights from {weights.source}: {cause}. {advice}".strip()) from error


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the model libraries' warnings and loading bars, unless they were asked to be verbose."""
    from diffusers.utils import logging as diffusers_logging  # here, so that listing the sets need not wait for them
    from transformers.utils import logging as transformers_logging

    with _QUIET, warnings.catch_warnings(action="ignore"), ExitStack() as restore:
        for logger in map(logging.getLogger, ("diffusers", "transformers")):
            if logger.getEffectiveLevel() == logging.WARNING:
                restore.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)  # their errors are raised as well
        if diffusers_logging.is_progress_bar_enabled():
            restore.callback(diffusers_logging.enable_progress_bar)
            diffusers_logging.disable_progress_bar()
        # A hook, because transformers' own switch turns off the Hub's download bars too.
        hook = transformers_logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True}))
        restore.callback(transformers_logging.set_tqdm_hook, hook)
        yield


def complete(kind: Any, folder: Path, **options: Any) -> Any:
    """`from_pretrained`, but weights that the file lacks are an error. Left alone, they would be random."""
    model, report = kind.from_pretrained(folder, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} of the weights of a {kind.__name__}, such as {missing[0]}")
    return model


@contextmanager
def enough_memory() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an exception class of its own for this.
        signs = ("out of memory", "can't allocate memory", "not enough memory", "Invalid buffer size", "ALLOC_FAILED")
        if not (isinstance(error, (torch.OutOfMemoryError, MemoryError)) or any(s in str(error) for s in signs)):
            raise
        raise OutOfMemoryError(
            "The device ran out of memory. Close other programs that use it, "
            "or choose a smaller model set: sd15, or pocket."
        ) from error


def best_device(name: str | None = None) -> torch.device:
    """The one called `name`, or else the fastest."""
    if not name:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use the device {name!r}: {str(error).splitlines()[0]}") from None


def gigabytes(device: torch.device) -> float:
    """The free memory of a CUDA device. Others share theirs with the system, so none is counted on."""
    return torch.cuda.mem_get_info(device)[0] / 1e9 if device.type == "cuda" else 0.0


def on_disk(weights: Weights) -> Path | None:
    """Their source's folder, if nothing is left to download. It asks no server."""
    if Path(weights.source).is_absolute():
        return Path(weights.source)
    with suppress(CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
        # Only the repo's cached listing can tell a finished download from an interrupted one.
        get_cached_repo_tree(weights.source, revision=weights.revision)
        return Path(snapshot_download(weights.source, local_files_only=True, **_wanted(weights)))
    return None


def _fetch(weights: Weights) -> Path:
    source = on_disk(weights) or _download(weights)
    if not (source / weights.path).exists():
        raise FileNotFoundError(f"{source / weights.path} does not exist")
    return source / weights.path


def _wanted(weights: Weights) -> dict[str, Any]:
    path = PurePosixPath(glob.escape(weights.path))
    tensors = f"*.{weights.variant}*.safetensors" if weights.variant else "*.safetensors"
    files = weights.files or ("*.json", "*.txt", tensors)
    # Without a variant, the default pattern would match every variant.
    twins = [] if weights.files or weights.variant or path.suffix == ".safetensors" else ["*.fp16*", "*.non_ema*"]
    return {
        "revision": weights.revision,
        "allow_patterns": [str(path), *(str(path / name) for name in files)],
        "ignore_patterns": twins,
    }


def _download(weights: Weights) -> Path:
    wanted = _wanted(weights)
    try:
        # Asked first, because without a network the download retries for half a minute before it says so.
        with suppress(HfHubHTTPError):
            model_info(weights.source, revision=weights.revision, timeout=PATIENCE)
    except Exception as error:
        with suppress(LocalEntryNotFoundError):
            return Path(snapshot_download(weights.source, local_files_only=True, **wanted))
        raise ConnectionError(f"they are not downloaded, and the Hub cannot be reached ({error})") from error
    return Path(snapshot_download(weights.source, **wanted))
