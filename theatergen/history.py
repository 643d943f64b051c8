"""A story's past: reading it and moving about in it."""

from theatergen.errors import InputError
from theatergen.frame import Frame
from theatergen.graphs.state import Crew
from theatergen.memory.cache import derive_seed
from theatergen.memory.records import Outcome, random_id


class History:
    def __init__(self, name: str, crew: Crew, seed: int | None) -> None:
        self.name = name
        self._crew, self._ledger, self._given_seed = crew, crew.ledger, seed

    def undo(self) -> Frame:
        """Step back one turn, cast and all, and return the frame that is now the last."""
        if not (head := self._ledger.head()):
            raise InputError(f"The story {self.name!r} has no turn to undo.")
        outcome = Outcome(turn=self._ledger.turn(head.parent))
        self._ledger.commit(random_id(), head, outcome, None, self._seed())
        return self._frame(outcome)

    def history(self) -> list[Frame]:
        return [self._frame(Outcome(turn=turn)) for turn in self._ledger.lineage(self._ledger.head())]

    def _seed(self) -> int:
        return next(
            seed for seed in (self._given_seed, self._ledger.seed(), derive_seed(self.name)) if seed is not None
        )

    def _frame(self, outcome: Outcome) -> Frame:
        return Frame.of(self.name, outcome, self._crew.cache.images)
