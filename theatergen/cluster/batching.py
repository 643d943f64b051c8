"""A worker's toolbox, in which the drawings of different turns share their UNet passes."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import torch
from PIL import Image

from theatergen.errors import UnsafePictureError
from theatergen.tools.draw import Artist, Drawing, Step, Watcher
from theatergen.tools.meter import UNUSED, Usage
from theatergen.tools.model_sets import ModelSet
from theatergen.tools.toolbox import Toolbox

Drawn = list[Image.Image | UnsafePictureError]


@dataclass(eq=False)
class _Order:
    drawings: Sequence[Drawing]
    on_step: Watcher
    turn: int  # its thread
    outcome: Drawn | Exception | None = None


class BatchingToolbox(Toolbox, Artist):
    """A turn that is about to draw lets the others go on until they are too. Alone, it waits for nothing.

    Still only one turn runs at a time. Editors draw as they always do: they take no batches, and only they are metered.
    """

    def __init__(self, models: ModelSet, device: torch.device) -> None:
        super().__init__(models, device)
        self._changed = threading.Condition(self._lock)
        self._working = set[int]()  # the turns that hold the tools or want them, and are not waiting for a picture
        self._orders: list[_Order] = []

    @property
    def artist(self) -> Artist:
        return self.editor if self.models.redraws else self

    @contextmanager
    def exclusive(self, spent: Usage = UNUSED) -> Iterator[Self]:
        self._working.add(turn := threading.get_ident())
        with super().exclusive(spent):
            try:
                yield self
            finally:
                self._working.discard(turn)
                self._changed.notify_all()

    def draw_together(self, drawings: Sequence[Drawing], on_step: Watcher) -> Drawn:
        self._orders.append(order := _Order(drawings, on_step, threading.get_ident()))
        self._working.discard(order.turn)
        self._changed.notify_all()
        self._changed.wait_for(lambda: order.outcome is not None or self._orders[0] is order)
        if order.outcome is None:
            others = self._working.copy()  # not those who come later, or a stream of them could starve it
            self._changed.wait_for(lambda: others.isdisjoint(self._working))
            batch = self._take_batch()
            self._draw(batch)
            self._working.update(one.turn for one in batch)
            self._changed.notify_all()
        if isinstance(order.outcome, Exception):
            raise order.outcome
        assert order.outcome is not None
        return order.outcome

    def _take_batch(self) -> list[_Order]:
        """The oldest order, and as many of its form as fit beside it."""
        batch = [first := self._orders[0]]
        for order in self._orders[1:]:
            fits = sum(len(one.drawings) for one in (*batch, order)) <= self.batch
            if fits and order.drawings[0].form == first.drawings[0].form:
                batch.append(order)
        self._orders = [order for order in self._orders if order not in batch]
        return batch

    def _draw(self, batch: list[_Order]) -> None:
        def on_step(step: Step) -> None:
            for order in batch:
                try:
                    if order.outcome is None:  # a preview is of the first drawing, which the others must not see
                        order.on_step(step if order is batch[0] else replace(step, preview=lambda: None))
                except Exception as error:
                    order.outcome = error
                    if all(one.outcome for one in batch):
                        raise

        try:
            images = iter(self.painter.draw_together([one for order in batch for one in order.drawings], on_step))
        except Exception as error:
            if len(batch) == 1:
                batch[0].outcome = error
        else:
            for order in batch:
                own = [next(images) for _ in order.drawings]
                order.outcome = order.outcome or own
        for order in batch:  # whose fault a failure was shows when each is drawn alone
            if order.outcome is None:
                self._draw([order])
