"""Every failure that a caller can do something about."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class TheaterError(Exception):
    """The base of all errors. The message names the cause, and the story is as it was."""


class InputError(TheaterError):
    """A text, script, name or option that cannot be used."""


class BookError(InputError):
    """A book or cue that cannot be read or repaired."""


class ArchiveError(InputError):
    """An archive that is damaged, unsafe, too large or from a newer release."""


class RefusedError(InputError):
    """A request that is never drawn, whatever the settings."""


class ModelError(TheaterError):
    """A model that cannot be loaded or run."""


class OutOfMemoryError(ModelError):
    """The device is full."""

    made_room = False  # whether more has been offloaded since, so that the same work may now fit


class LLMError(ModelError):
    """A language model that is unreachable, refuses, or keeps answering invalidly."""


class UnsafePictureError(TheaterError):
    """The safety checker flagged a picture, which was not kept."""


class StoreError(TheaterError):
    """A home folder or ledger that cannot be read or written."""


class ConflictError(StoreError):
    """Another writer changed the story first."""


class OutageError(StoreError):
    """The ledger's server cannot be reached. The same request may succeed later."""


class BusyError(TheaterError):
    """Too many jobs are waiting. The same request may succeed later."""


class JobCancelledError(TheaterError):
    """A job was cancelled before it made its turn."""


class MissingFontWarning(UserWarning):
    """A PDF was written, but no font had some of its characters."""


@contextmanager
def needing_cluster(what: str) -> Iterator[None]:
    """Around the imports of the `cluster` extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{what} needs the cluster extra. In a clone, run: pip install '.[cluster]'") from error


def explain(error: "ValidationError") -> str:
    """The first few problems that pydantic found, on one line."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".lstrip(": ")
        for problem in error.errors()[:3]
    )
