"""A theater's models. Each loads when a turn first needs it, and is shared by all owners, stories and threads."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from theatergen.agents.choice import check_llm, llm_name, screenwriter_for, writer_for
from theatergen.agents.playwright import Writer
from theatergen.agents.screenwriter import Screenwriter
from theatergen.graphs.extensions import Extensions
from theatergen.graphs.state import Crew
from theatergen.memory.cache import Cache
from theatergen.memory.ledger import Ledger
from theatergen.memory.store import Store
from theatergen.tools.model_sets import ModelSet, default_set, model_set

if TYPE_CHECKING:
    import torch
    from langchain_core.language_models import BaseChatModel

    from theatergen.tools.toolbox import Toolbox


class Company:
    def __init__(
        self, models: str | Path | None, llm: "str | BaseChatModel | None", device: str | None, ray: str | None = None
    ) -> None:
        check_llm(llm)
        self._models = None if models is None else model_set(models)
        self.llm = (self._models or model_set("sd15")).llm if llm is None else llm
        self._device_name = device
        self._writer: Screenwriter | None = None
        self._toolbox: Toolbox | None = None
        self._loading = threading.RLock()

    def crew(self, store: Store, ledger: Ledger, cache: Cache, extensions: Extensions, plan_only: bool) -> Crew:
        return Crew(ledger, cache, self.screenwriter, None if plan_only else self.tools, lambda _: None, extensions)

    def close(self) -> None:
        pass

    def screenwriter(self) -> Screenwriter:
        with self._loading:
            self._writer = self._writer or screenwriter_for(self.llm, self.device)
            return self._writer

    def writer(self) -> Writer:
        return writer_for(self.llm, self.screenwriter)

    @property
    def llm_name(self) -> str:
        return llm_name(self.llm)

    def tools(self) -> "Toolbox":
        with self._loading:
            from theatergen.tools.toolbox import Toolbox

            self._toolbox = self._toolbox or Toolbox(self.model_set(), self.device())
            return self._toolbox

    def model_set(self) -> ModelSet:
        if not self._models:
            from theatergen.tools.weights import gigabytes

            self._models = default_set(gigabytes(self.device()))
        return self._models

    def device(self) -> "torch.device":
        from theatergen.tools.weights import best_device

        return best_device(self._device_name)

    def release(self) -> None:
        with self._loading:
            toolbox, self._writer = self._toolbox, None
        if toolbox:
            toolbox.release()
