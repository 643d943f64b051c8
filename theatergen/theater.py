"""The facade that every interface calls: models, a home folder, and the stories in it."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

from theatergen.agents.choice import check_llm, screenwriter_for
from theatergen.agents.screenwriter import Screenwriter
from theatergen.errors import InputError
from theatergen.graphs.state import Crew
from theatergen.memory.cache import Cache, digest
from theatergen.memory.ledger import Ledger
from theatergen.memory.shelf import Shelf
from theatergen.memory.store import Store
from theatergen.story import Story
from theatergen.tools.model_sets import ModelSet, model_set

if TYPE_CHECKING:
    import torch
    from langchain_core.language_models import BaseChatModel

    from theatergen.tools.toolbox import Toolbox

MAX_NAME = 200
CACHE_MB = 2_000
SDXL_GIGABYTES = 20
OWNER = ""


class Theater:
    """Models load when a turn first needs them, and are shared by all stories and threads."""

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
    ) -> None:
        check_llm(llm)
        if seed is not None and not (isinstance(seed, int) and 0 <= seed < 2**63):
            raise InputError(f"A seed is a whole number from 0 to 2**63 - 1, not {seed!r}.")
        self._models = None if models is None else model_set(models)
        self._llm = (self._models or model_set("sd15")).llm if llm is None else llm
        self._seed, self._device_name, self._plan_only = seed, device, plan_only
        self.home = (
            Path(home or os.environ.get("THEATERGEN_HOME") or user_data_path("theatergen")).expanduser().resolve()
        )
        most_bytes = _cache_bytes(cache_mb)
        self._store = Store(self.home)
        self._cache = Cache(self._store, OWNER, most_bytes)
        self._shelf = Shelf(self._store, self._cache, OWNER)
        self._writer: Screenwriter | None = None
        self._toolbox: Toolbox | None = None
        self._loading = threading.RLock()

    def story(self, name: str) -> Story:
        """Open a story, or a new one. A name is text, never a path."""
        tools = None if self._plan_only else self._tools
        ledger = Ledger(self._store, OWNER, _checked(name))
        crew = Crew(ledger, self._cache, self._screenwriter, tools, lambda _: None)
        return Story(name, crew, self._seed, self._settings)

    def stories(self) -> list[str]:
        return self._shelf.names()

    def import_story(self, archive: str | Path, name: str | None = None) -> Story:
        """Restore a story that `Story.export` wrote to a `.zip` file, under its own name or another."""
        from theatergen.exports.archive import open_archive

        with open_archive(Path(archive).expanduser()) as opened:
            story = self.story(opened.story.name if name is None else name)
            self._shelf.restore(story.name, opened.story, opened.png)
        return story

    def delete(self, name: str) -> int:
        """Remove a story for good, with the pictures that nothing else uses, and return how many those were."""
        return self._shelf.delete(_checked(name))

    def _settings(self) -> str:
        """What, apart from a script and a seed, decides the frames."""
        llm = self._llm if isinstance(self._llm, str) else getattr(self._llm, "model", None) or type(self._llm).__name__
        return digest(str(llm), None if self._plan_only else self._model_set().fingerprint)

    def _screenwriter(self) -> Screenwriter:
        with self._loading:
            self._writer = self._writer or screenwriter_for(self._llm, self._device)
            return self._writer

    def _tools(self) -> "Toolbox":
        with self._loading:
            from theatergen.tools.toolbox import Toolbox

            self._toolbox = self._toolbox or Toolbox(self._model_set(), self._device())
            return self._toolbox

    def _model_set(self) -> ModelSet:
        if not self._models:
            from theatergen.tools.weights import gigabytes

            self._models = model_set("sdxl" if gigabytes(self._device()) >= SDXL_GIGABYTES else "sd15")
        return self._models

    def _device(self) -> "torch.device":
        from theatergen.tools.weights import best_device

        return best_device(self._device_name)


def _checked(name: str) -> str:
    if not (isinstance(name, str) and name.strip() and len(name) <= MAX_NAME) or not _is_text(name):
        raise InputError(f"A story's name is 1 to {MAX_NAME} characters of text, not {str(name)[:40]!r}.")
    return name


def _cache_bytes(megabytes: float | None) -> int:
    given = os.environ.get("THEATERGEN_CACHE_MB") or CACHE_MB if megabytes is None else megabytes
    with suppress(ValueError, TypeError, OverflowError):
        if float(given) >= 0:
            return int(float(given) * 10**6)
    raise InputError(f"The cache's size (cache_mb, or THEATERGEN_CACHE_MB) is 0 or more megabytes, not {given!r}.")


def _is_text(name: str) -> bool:
    return "\0" not in name and name.encode(errors="replace").decode() == name
