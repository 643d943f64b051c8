"""Regional cross-attention: each part of a picture reads only the prompt that belongs to it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import torch.nn.functional as F
from diffusers.models.attention_processor import Attention
from torch import Tensor, nn

NEVER = -1e4  # a logit with no weight at all. It is finite, for GPU kernels that take the keys a block at a time
_LAYERS = WeakKeyDictionary[nn.Module, list[nn.Module]]()  # they are hooked at every pass


def pooled(cells: Tensor, queries: int) -> Tensor:
    """[batch, n, height, width] over latent cells, as [batch, n, queries] for a layer with that many."""
    while cells.shape[2] * cells.shape[3] > queries:
        cells = F.avg_pool2d(cells, 2, ceil_mode=True)
    return cells.flatten(2)


def regional_attention(models: Iterable[nn.Module], shares: Tensor, owners: Tensor) -> AbstractContextManager[None]:
    """Mask every cross-attention layer, whichever processor it has.

    `shares` [batch, regions, height, width] says how much of each latent cell a region covers,
    and `owners` [batch, keys] which region each text token describes. A cell that is half in a region
    gives that region's tokens half their weight, and a cell outside it gives them none.
    """
    owners = (owners.to(shares.device) % shares.shape[1]).expand(len(shares), -1)[:, None]
    return cross_attention_option(
        models, "attention_mask", lambda n: pooled(shares, n).mT.log().clamp(min=NEVER).take_along_dim(owners, -1)
    )


@contextmanager
def cross_attention_option(models: Iterable[nn.Module], name: str, value: Callable[[int], Any]) -> Iterator[None]:
    """Pass each cross-attention layer the `value` for its number of queries. Of a tensor, the last rows that it has."""
    value = cache(value)

    def add(_: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
        option = value(args[0].shape[1])
        return args, {**kwargs, name: option[-len(args[0]) :].to(args[0]) if isinstance(option, Tensor) else option}

    with ExitStack() as hooks:
        for layer in (layer for model in models for layer in _cross_attention(model)):
            hooks.enter_context(layer.register_forward_pre_hook(add, with_kwargs=True))
        yield


def _cross_attention(model: nn.Module) -> list[nn.Module]:
    if model not in _LAYERS:
        _LAYERS[model] = [m for path, m in model.named_modules() if isinstance(m, Attention) and path.endswith("attn2")]
    return _LAYERS[model]
