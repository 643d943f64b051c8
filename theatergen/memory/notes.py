"""What a server remembers of its latest requests, so that it knows their retries."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel

MOST_KEYS, MOST_NOTES = 1024, 256  # in memory, and under each key


class Notes:
    """In the memory of one process."""

    def __init__(self) -> None:
        self._kept, self._lock = OrderedDict[str, list[Any]](), threading.Lock()

    @contextmanager
    def edit[Note: BaseModel](self, key: str, kind: type[Note]) -> Iterator[list[Note]]:
        """The notes under `key`, the oldest first, to be changed in place. Meanwhile nobody else has them."""
        with self._lock:
            yield (notes := self._kept.setdefault(key, []))
            del self._kept[key]
            if notes:
                self._kept[key] = notes[-MOST_NOTES:]
            if len(self._kept) > MOST_KEYS:
                self._kept.popitem(last=False)

    @property
    def process(self) -> str:
        """A name for this process, which a note may hold."""
        return "this"

    def alive(self, process: str) -> bool:
        return True

    def close(self) -> None:
        pass
