"""A theater's models. Each loads when a turn first needs it, and is shared by all owners, stories and threads.

With Ray they are on its workers, each of which has a company of its own.
"""

import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from theatergen.agents.choice import check_llm, is_in_process, llm_name, screenwriter_for, writer_for
from theatergen.agents.playwright import Writer
from theatergen.agents.screenwriter import Screenwriter
from theatergen.cluster.stand_ins import RemoteScreenwriter, RemoteToolbox, unheard
from theatergen.graphs.extensions import Extensions
from theatergen.graphs.state import Crew
from theatergen.memory.cache import Cache
from theatergen.memory.ledger import Ledger
from theatergen.memory.store import Store
from theatergen.tools.model_sets import ModelSet, default_set, model_set

if TYPE_CHECKING:
    import torch
    from langchain_core.language_models import BaseChatModel

    from theatergen.cluster.workers import Workers
    from theatergen.tools.toolbox import Toolbox

WIDTH = 64  # jobs that a process keeps going on a cluster


class Company:
    def __init__(
        self,
        models: str | Path | ModelSet | None,
        llm: "str | BaseChatModel | None",
        device: str | None,
        ray: str | None = None,
    ) -> None:
        check_llm(llm)
        self._models = None if models is None else model_set(models)
        self.llm = (self._models or model_set("sd15")).llm if llm is None else llm
        self._device_name = device
        self._writer: Screenwriter | None = None
        self._toolbox: Toolbox | None = None
        self._loading = threading.RLock()
        self._workers = None if ray is None else self._on_cluster(ray)
        self.width = WIDTH if self._workers else 0

    def crew(self, store: Store, ledger: Ledger, cache: Cache, extensions: Extensions, plan_only: bool) -> Crew:
        send = None
        if self._workers:
            from theatergen.cluster import errands

            send = partial(errands.send, self._workers, store, cache)
        return Crew(ledger, cache, self.screenwriter, None if plan_only else self.tools, unheard, extensions, send)

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def screenwriter(self) -> Screenwriter:
        if self._workers and is_in_process(self.llm):
            return RemoteScreenwriter(self._workers)
        with self._loading:
            self._writer = self._writer or screenwriter_for(self.llm, self.device)
            return self._writer

    def writer(self) -> Writer:
        if self._workers and is_in_process(self.llm):
            return RemoteScreenwriter(self._workers).answer
        return writer_for(self.llm, self.screenwriter)

    @property
    def llm_name(self) -> str:
        return llm_name(self.llm)

    def tools(self) -> "Toolbox":
        if self._workers:
            return cast("Toolbox", RemoteToolbox(self._workers, self.model_set()))
        with self._loading:
            self._toolbox = self._toolbox or self._new_toolbox()
            return self._toolbox

    def model_set(self) -> ModelSet:
        if not self._models and self._workers:
            self._models = self._workers.run(lambda company, _: company.model_set(), unheard)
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

    def _new_toolbox(self) -> "Toolbox":
        from theatergen.tools.toolbox import Toolbox

        return Toolbox(self.model_set(), self.device())

    def _on_cluster(self, address: str) -> "Workers[Company]":
        from theatergen.cluster.cluster import Cluster
        from theatergen.cluster.workers import Workers

        models, device = self._models, self._device_name
        llm = self.llm if is_in_process(self.llm) else None  # a hosted one is asked from here, with the keys of here
        identity = models and (models.fingerprint, models.model_dump_json()), llm
        return Workers(Cluster(address, device), partial(_WorkersCompany, models, llm, device), *identity)


class _WorkersCompany(Company):
    def _new_toolbox(self) -> "Toolbox":
        from theatergen.cluster.batching import BatchingToolbox

        return BatchingToolbox(self.model_set(), self.device())
