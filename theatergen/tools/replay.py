"""CUDA graphs. A fast GPU runs a network sooner than Python can ask for it, so a pass that recurs is recorded."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_map_only

SIGHTINGS = 3  # a recording costs about two passes, which a shape that is seldom seen would not repay
REMEMBERED = 48  # shapes


@dataclass
class Recording:
    sightings: int = 0
    graph: torch.cuda.CUDAGraph | None = None
    inputs: tuple[Tensor, ...] = ()
    output: Any = None


class Recorder:
    """Its recordings share their working memory, so they play one at a time."""

    def __init__(self, device: torch.device) -> None:
        self._stream, self._lock = torch.cuda.Stream(device), threading.Lock()
        self._recordings = OrderedDict[object, Recording]()

    def replayed[**P, T](self, function: Callable[P, T]) -> Callable[P, T]:
        """`function` must depend on nothing but its arguments and fixed weights, and never wait for the device."""

        def call(*arguments: P.args, **options: P.kwargs) -> T:
            leaves, nesting = tree_flatten((arguments, options))
            shapes = [(leaf.shape, leaf.dtype) if isinstance(leaf, Tensor) else leaf for leaf in leaves]
            with self._lock, torch.cuda.device(self._stream.device), torch.inference_mode():
                recording = self._sighted((function, nesting, *shapes))
                if recording.sightings < SIGHTINGS:
                    return function(*arguments, **options)
                if not recording.graph:
                    self._record(recording, function, tree_map_only(Tensor, torch.clone, (arguments, options)))
                assert recording.graph
                for own, given in zip(recording.inputs, _tensors(leaves), strict=True):
                    own.copy_(given)
                recording.graph.replay()
                output: T = tree_map_only(Tensor, torch.clone, recording.output)
                return output

        return call

    def _sighted(self, key: object) -> Recording:
        recording = self._recordings[key] = self._recordings.pop(key, Recording())
        recording.sightings += 1
        if len(self._recordings) > REMEMBERED:
            self._recordings.popitem(last=False)
        return recording

    def _record(self, recording: Recording, function: Callable[..., object], given: tuple[Any, Any]) -> None:
        pool = next((other.graph.pool() for other in self._recordings.values() if other.graph), None)
        graph, (arguments, options) = torch.cuda.CUDAGraph(), given
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            function(*arguments, **options)  # a thread's first pass makes handles, which a recording may not
        # Other threads may be using the device, for a language model.
        with torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local"):
            output = function(*arguments, **options)
        recording.graph, recording.inputs, recording.output = graph, _tensors(tree_flatten(given)[0]), output


def _tensors(leaves: list[Any]) -> tuple[Tensor, ...]:
    return tuple(leaf for leaf in leaves if isinstance(leaf, Tensor))
