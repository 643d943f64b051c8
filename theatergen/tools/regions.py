"""Regional cross-attention: each part of a picture reads only the prompt that belongs to it."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch.nn.functional as F
from diffusers.models.attention_processor import Attention
from torch import Tensor, nn


def attention_bias(shares: Tensor, owners: Tensor, queries: int) -> Tensor:
    """The additive mask [batch, queries, keys] for a layer with that many queries.

    `shares` [batch, regions, height, width] says how much of each latent cell a region covers,
    and `owners` [keys] which region each text token describes. A cell that is half in a region
    gives that region's tokens half their weight, and a cell outside it gives them none.
    """
    while shares.shape[2] * shares.shape[3] > queries:
        shares = F.avg_pool2d(shares, 2, ceil_mode=True)
    return shares.flatten(2).mT.log()[..., owners]


@contextmanager
def regional_attention(models: Iterable[nn.Module], shares: Tensor, owners: Tensor) -> Iterator[None]:
    """Apply `attention_bias` in every cross-attention layer, whichever processor it has."""

    @cache
    def bias(queries: int) -> Tensor:
        return attention_bias(shares, owners, queries)

    def add_mask(_: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
        hidden = args[0]
        return args, {**kwargs, "attention_mask": bias(hidden.shape[1]).to(hidden)}

    with ExitStack() as hooks:
        for model in models:
            for layer in model.modules():
                if isinstance(layer, Attention) and layer.is_cross_attention:
                    hooks.enter_context(layer.register_forward_pre_hook(add_mask, with_kwargs=True))
        yield
