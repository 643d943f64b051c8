"""StoryBooth's self-attention, on the frames of a window joined into one sequence of tokens.

Nothing here is as large as tokens by tokens: masks and maps are made for a chunk of one frame's queries at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from theatergen.tools.booth import Booth

MOST_WEIGHTS = 2**26  # of the attention map at one time, over all heads


@dataclass(frozen=True)
class Tokens:
    """Where each token is. Frames are equally long, and follow one another."""

    frames: Tensor  # [tokens]: the number of its frame. Anchors, which are read but read no other, are below 0
    masks: Tensor  # [tokens, characters], 0 or 1: m of equation 5
    dice: Tensor  # [tokens, 2], uniform on [0, 1): for it as a query, and as a key

    def __getitem__(self, some: slice | Tensor) -> Tokens:
        return Tokens(self.frames[some], self.masks[some], self.dice[some])


def same_frame(queries: Tokens, keys: Tokens) -> Tensor:
    return queries.frames[:, None] == keys.frames


def same_character(queries: Tokens, keys: Tokens) -> Tensor:
    """Where the sum of m mᵀ over the characters is not 0."""
    return queries.masks @ keys.masks.T > 0


def noise(queries: Tokens, keys: Tokens) -> Tensor:
    """R. As a sum modulo 1 it is uniform and pairwise independent, and the same however it is chunked."""
    return (queries.dice[:, :1] + keys.dice[:, 1]).frac_()


def bound(queries: Tokens, keys: Tokens, booth: Booth) -> Tensor:
    """M of equations 4 and 6, [queries, keys]: a token sees its own character, and some of the rest by chance.

    Here each frame's scenery counts as a character too, or a hard bound would leave it nothing to see.
    """
    near = same_frame(queries, keys)
    reach = near | ((queries.frames[:, None] >= 0) & booth.across)
    if not booth.bounded:
        return reach
    own = same_character(queries, keys) | (near & ~queries.masks.any(1)[:, None] & ~keys.masks.any(1))
    return reach & (own | (noise(queries, keys) < torch.where(near, booth.dropout, booth.dropout_across)))


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """Equations 3 and 5: softmax(Q Kᵀ / √d + log M) V, on [heads, tokens, width]."""
    return F.scaled_dot_product_attention(query[None], key[None], value[None], mask)[0]


def match(query: Tensor, key: Tensor, mask: Tensor, candidates: Tensor) -> Tensor:
    """For each query, the candidate that it attends to most over all heads."""
    logits: Tensor = query * query.shape[-1] ** -0.5 @ key.mT
    weights = logits.masked_fill_(~mask, -torch.inf).softmax(-1).mean(0)
    return weights.masked_fill_(~candidates, -1).argmax(-1)


def merge(output: Tensor, matches: Tensor, alpha: float) -> Tensor:
    """Equation 7: (1 - alpha) O + alpha O[match]. A negative alpha pushes the two apart."""
    return output.lerp(output[:, matches], alpha)


def shared_attention(query: Tensor, key: Tensor, value: Tensor, tokens: Tokens, booth: Booth, alpha: float) -> Tensor:
    """Bounded attention and then merging, on [heads, tokens, width].

    A token's match is of its own character, in another frame. Without one, it is its own match.
    """
    output, matches = torch.empty_like(value), torch.arange(value.shape[1], device=value.device)
    for rows, columns in _chunks(tokens, len(query), booth):
        queries, keys = tokens[rows], tokens[columns]
        mask = bound(queries, keys, booth)
        output[:, rows] = attend(query[:, rows], key[:, columns], value[:, columns], mask)
        if alpha:
            candidates = mask & same_character(queries, keys) & ~same_frame(queries, keys)
            best = columns[match(query[:, rows], key[:, columns], mask, candidates)]
            matches[rows] = best.where(candidates.any(1), matches[rows])
    return merge(output, matches, alpha) if alpha else output


def _chunks(tokens: Tokens, heads: int, booth: Booth) -> Iterator[tuple[slice, Tensor]]:
    """Runs of queries, each with the keys that its frame could see. The rest would only be masked."""
    frames = tokens.frames.unique_consecutive().tolist()
    length = len(tokens.frames) // len(frames)
    for start, frame in zip(range(0, len(tokens.frames), length), frames, strict=True):
        wanted = tokens.masks @ tokens.masks[start : start + length].amax(0) > 0
        wanted |= not booth.bounded or booth.dropout_across > 0
        columns = ((tokens.frames == frame) | (wanted & (booth.across and frame >= 0))).nonzero()[:, 0]
        step = max(1, MOST_WEIGHTS // (heads * len(columns)))
        for first in range(start, start + length, step):
            yield slice(first, min(first + step, start + length)), columns
