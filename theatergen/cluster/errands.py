"""A task of a turn, sent to a worker with all that it needs to work in the caller's store."""

import socket
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from platformdirs import user_cache_path

from theatergen.errors import StoreError
from theatergen.graphs.tasks import Bench
from theatergen.memory.cache import Cache
from theatergen.memory.folder import Folder
from theatergen.memory.leases import Lease
from theatergen.memory.schema import leases
from theatergen.memory.store import Address, Store
from theatergen.renderers.job import Report

if TYPE_CHECKING:
    from theatergen.cluster.workers import Workers
    from theatergen.company import Company

Task = Callable[[Bench], Any]
_begun = WeakSet[Lease]()  # of the turns that a worker has drawn for


@dataclass(frozen=True)
class Errand:
    task: Task
    address: Address
    folder: Path | None  # of the caller's, that the worker must see too
    lease: tuple[str, str] | None  # its id and its story
    owner: str
    cache_bytes: int

    def __call__(self, company: "Company", report: Report) -> Any:
        store = self._store()
        with store.joined(*self.lease) if self.lease else nullcontext():
            return self.task(Bench(company.tools(), Cache(store, self.owner, self.cache_bytes), report))

    def _store(self) -> Store:
        if not self.folder or self.folder.is_dir():
            store = _opened(self.address)
            if store.shared or not self.lease:
                return store
            own = leases.c.id == self.lease[0]  # another machine's home may have the same path
            if store.database.read(lambda connection: store.live(connection, own)):
                return store
        raise StoreError(
            f"The worker on {socket.gethostname()} cannot see {self.folder}, so nothing was drawn. Across machines, "
            "keep the ledger in PostgreSQL (THEATERGEN_LEDGER) and the pictures at a URL (THEATERGEN_IMAGES)."
        )


def send(workers: "Workers[Company]", store: Store, cache: Cache, task: Task, report: Report) -> Any:
    """A full cluster refuses a turn at its start, and never once part of it is drawn."""
    address, folder, lease = store.address, None, store.images.lease
    store.pairing.claim()
    if isinstance(store.images.files, Folder):
        folder = Path(store.images.files.name)
        address = replace(address, images=address.images and str(folder))  # it may be relative
    if lease:
        lease.store()
    joined = (lease.id, lease.story or "") if lease else None
    errand = Errand(task, address, folder if store.shared else address.home, joined, cache.owner, cache.most_bytes)
    result = workers.run(errand, report, insist=lease in _begun)
    if lease:
        _begun.add(lease)
    return result


@lru_cache(maxsize=8)
def _opened(address: Address) -> Store:
    return address.open(None if address.home.is_dir() else user_cache_path("theatergen"))
