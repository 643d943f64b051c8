"""The facade that every interface calls: models, a home folder, and the stories in it."""

import copy
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from platformdirs import user_data_path

from theatergen.agents.choice import judge_for
from theatergen.company import Company
from theatergen.errors import InputError
from theatergen.frame import Frame
from theatergen.graphs.extensions import Critic, Extensions, Validator
from theatergen.jobs import Heir, JobHandle, JobQueue, Queue, StoryJobs
from theatergen.memory.cache import Cache
from theatergen.memory.ledger import Ledger
from theatergen.memory.notes import Notes
from theatergen.memory.records import Outcome
from theatergen.memory.shelf import Shelf
from theatergen.memory.sketches import Sketches
from theatergen.memory.store import Store
from theatergen.memory.tokens import signed, signer
from theatergen.renderers.shot import Renderer
from theatergen.story import Story
from theatergen.tools.model_sets import ModelSet

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from theatergen.tools.toolbox import Toolbox

MAX_NAME = 200
CACHE_MB = 2_000
MOST_WAITING = 128


class Theater:
    """Models load when a turn first needs them, and are shared by all owners, stories and threads."""

    def __init__(
        self,
        models: str | Path | None = None,
        llm: "str | BaseChatModel | None" = None,
        home: str | Path | None = None,
        *,
        seed: int | None = None,
        device: str | None = None,
        plan_only: bool = False,
        cache_mb: float | None = None,
        most_waiting: int = MOST_WAITING,
        judge: "str | BaseChatModel | None" = None,
        validators: Sequence[Validator] = (),
        critics: Sequence[Critic] = (),
        renderer: Renderer | None = None,
        ledger: str | None = None,
        images: str | None = None,
        ray: str | None = None,
    ) -> None:
        self._company = Company(models, llm, device, ray)
        if seed is not None and not (isinstance(seed, int) and 0 <= seed < 2**63):
            raise InputError(f"A seed is a whole number from 0 to 2**63 - 1, not {seed!r}.")
        if most_waiting < 1:
            raise InputError(f"At least one job must be able to wait, not {most_waiting}.")
        judges = () if judge is None else (judge_for(judge),)
        self._extensions = Extensions(tuple(validators), (*critics, *judges), renderer)
        self._seed, self.plan_only, self.owner = seed, plan_only, ""
        self.home = (
            Path(home or os.environ.get("THEATERGEN_HOME") or user_data_path("theatergen")).expanduser().resolve()
        )
        self._cache_bytes = _cache_bytes(cache_mb)
        self._store = Store(self.home, ledger, images)
        self._queue: Queue = JobQueue(most_waiting, self._company.width)
        self.notes, self.shared = Notes(), self._store.shared
        if self.shared:
            from theatergen.memory.shared_notes import SharedNotes
            from theatergen.sharing.queue import SharedQueue

            self.notes = SharedNotes(self._store.database)
            self._queue = SharedQueue(self._store, most_waiting, self._company.width, self._story_of)

    def owned_by(self, owner: str) -> Self:
        """The same models and queue, with stories, jobs and a cache that no other owner can see."""
        theater = copy.copy(self)
        theater.owner = _checked(owner, "An owner")
        return theater

    def story(self, name: str) -> Story:
        """Open a story, or a new one. A name is text, never a path."""
        ledger = Ledger(self._store, self.owner, _checked(name))
        crew = self._company.crew(self._store, ledger, self._cache, self._extensions, self.plan_only)
        return Story(name, crew, self._seed, self._company, StoryJobs(self._queue, self.owner, name))

    def stories(self) -> list[str]:
        return self._shelf.names()

    def linked(self, token: str, *, any_owner: bool = False) -> Frame | None:
        """The frame that has this `token`."""
        found = self._shelf.linked(token, any_owner) if token.isascii() and token.isalnum() else None
        return Frame.of(found[0], Outcome(turn=found[1]), self._store.images) if found else None

    def picture_tokens(self, story: str) -> Callable[[Path], str]:
        """Gives a token for any picture of that story's cast or backstage. It lasts as long as the story."""
        return signer(self._store, self.owner, story)

    def linked_picture(self, token: str) -> Path | None:
        return signed(self._store, token)

    def jobs(self) -> list[JobHandle[Any]]:
        """This process's, the oldest first: those that are unfinished, and unless the ledger is shared, the latest."""
        return self._queue.jobs(self.owner)

    def job(self, id: str) -> JobHandle[Any] | None:
        """On a shared ledger, it may be any process's."""
        return self._queue.job(self.owner, id)

    def stand_by(self, heir: Heir = lambda _: None) -> None:
        """On a shared ledger, finish the jobs of processes that have died. `close` then leaves its own to others."""
        self._queue.stand_by(heir)

    def import_story(self, archive: str | Path, name: str | None = None) -> Story:
        """Restore a story that `Story.export` wrote to a `.zip` file, under its own name or another."""
        from theatergen.exports.archive import open_archive

        with open_archive(Path(archive).expanduser()) as opened:
            story = self.story(opened.story.name if name is None else name)
            self._shelf.restore(story.name, opened.story, opened.png)
        return story

    def delete(self, name: str) -> int:
        """Remove a story for good, with the pictures that nothing else uses, and return how many those were."""
        removed = self._shelf.delete(_checked(name))
        self._queue.forget(self.owner, name)
        return removed

    @property
    def sketches(self) -> Sketches:
        """Pictures that are no part of a story."""
        return Sketches(self._store, self._cache, self.owner)

    @property
    def models(self) -> ModelSet:
        return self._company.model_set()

    def tools(self) -> "Toolbox":
        """The painter, detector, segmenter and line finder. Use them inside `with theater.tools().exclusive()`."""
        return self._company.tools()

    def release(self) -> None:
        """Give the models' memory back, once the drawing in hand is done. The next turn loads them again."""
        self._company.release()

    def close(self) -> None:
        """Cancel every owner's unfinished jobs, which would otherwise hold the process open."""
        self._queue.close()
        self.notes.close()
        self._company.close()

    def _story_of(self, owner: str, name: str) -> Story:
        return (self.owned_by(owner) if owner else self).story(name)

    @property
    def _cache(self) -> Cache:
        return Cache(self._store, self.owner, self._cache_bytes)

    @property
    def _shelf(self) -> Shelf:
        return Shelf(self._store, self._cache, self.owner)


def _checked(name: str, whose: str = "A story") -> str:
    if not (isinstance(name, str) and name.strip() and len(name) <= MAX_NAME) or not _is_text(name):
        raise InputError(f"{whose}'s name is 1 to {MAX_NAME} characters of text, not {str(name)[:40]!r}.")
    return name


def _cache_bytes(megabytes: float | None) -> int:
    given = os.environ.get("THEATERGEN_CACHE_MB") or CACHE_MB if megabytes is None else megabytes
    with suppress(ValueError, TypeError, OverflowError):
        if float(given) >= 0:
            return int(float(given) * 10**6)
    raise InputError(f"The cache's size (cache_mb, or THEATERGEN_CACHE_MB) is 0 or more megabytes, not {given!r}.")


def _is_text(name: str) -> bool:
    return "\0" not in name and name.encode(errors="replace").decode() == name
