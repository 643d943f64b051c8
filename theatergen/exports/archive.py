"""A whole story in a zip file: `story.json`, and `images/<key>.png` for each picture that it names.

Nothing is ever unpacked under a name that the archive gives, and nothing is believed until all of it is checked.
"""

import io
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from PIL.PngImagePlugin import PngImageFile
from pydantic import ValidationError

from theatergen.book.model import Frozen
from theatergen.errors import ArchiveError, explain
from theatergen.memory.images import UNREADABLE, ImageStore, is_picture
from theatergen.memory.records import SavedStory

FORMAT = 2  # raise it when an earlier release would lose or misread something
MANIFEST = "story.json"
MAX_BYTES = 256 * 10**6
MAX_MANIFEST = 64 * 10**6
MAX_PIXELS = 50 * 10**6  # of one picture
MAX_ALL_PIXELS = 4 * 10**9  # a PNG is compressed too, and can be a bomb of its own
# All that zipfile raises for a file that is not the archive it claims to be.
UNZIPPABLE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class _Header(Frozen):
    format: int


class _Manifest(_Header):
    story: SavedStory


def write_archive(story: SavedStory, images: ImageStore, file: BinaryIO) -> None:
    # A token is the secret of a link to this home.
    secrets = {"story": {"turns": {"__all__": {"token"}}}}
    manifest = _Manifest(format=FORMAT, story=story).model_dump_json(exclude=secrets).encode()
    too_large = f"The story {story.name!r} is too large for an archive that could be imported"
    _check_limit(len(manifest), MAX_MANIFEST, too_large)
    with ZipFile(file, "w") as archive:
        archive.writestr(_entry(MANIFEST), manifest, ZIP_DEFLATED)
        for key in sorted(story.images):
            try:
                _check_picture(key, png := images.read(key))
            except (*UNREADABLE, ArchiveError) as error:
                raise images.damaged(key) from error
            archive.writestr(_entry(_image_name(key)), png)
            # Counts the manifest both packed and unpacked, which leaves room for the zip's own index.
            _check_limit(file.tell() + len(manifest), MAX_BYTES, too_large)


class Archive:
    """An archive that has been checked from end to end."""

    def __init__(self, file: ZipFile) -> None:
        self._file = file
        _check_entries(file.infolist())
        manifest = self._read(MANIFEST, MAX_MANIFEST)
        try:
            if (format := _Header.model_validate_json(manifest).format) > FORMAT:
                raise ArchiveError(f"it has format {format}, from a newer TheaterGen. Upgrade to import it")
            self.story = _Manifest.model_validate_json(manifest).story
        except ValidationError as error:
            raise ArchiveError(f"its {MANIFEST} is damaged: {explain(error)}") from None
        if flaw := next(_flaws(self.story), None):
            raise ArchiveError(f"its {MANIFEST} is damaged: {flaw}")
        pixels = 0
        for key in sorted(self.story.images):
            if (pixels := pixels + _check_picture(key, self.png(key))) > MAX_ALL_PIXELS:
                raise ArchiveError(f"its pictures are past the limit of {MAX_ALL_PIXELS / 1e6:.0f} megapixels in all")

    def png(self, key: str) -> bytes:
        return self._read(_image_name(key), MAX_BYTES)

    def _read(self, name: str, most: int) -> bytes:
        try:
            entry = self._file.getinfo(name)
            _check_limit(entry.file_size, most, f"its {name} is too large")
            with self._file.open(entry) as file:
                return file.read(entry.file_size + 1)  # with a size, no more is inflated even if the header lies
        except KeyError:
            raise ArchiveError(f"it has no {name}") from None
        except UNZIPPABLE as error:
            raise ArchiveError(f"its {name} is damaged ({error})") from None


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        try:
            _check_limit(path.stat().st_size, MAX_BYTES, "it is too large")
            file = ZipFile(path)
        except UNZIPPABLE as error:
            raise ArchiveError(getattr(error, "strerror", None) or "it is not a zip file, or is damaged") from None
        with file:
            yield Archive(file)
    except ArchiveError as error:
        raise ArchiveError(f"Cannot import {path}: {str(error).rstrip('.')}.") from None


def _check_entries(entries: list[ZipInfo]) -> None:
    for entry in entries:
        path = PureWindowsPath(entry.filename)  # which knows both kinds of slash
        if path.anchor or ".." in path.parts or stat.S_ISLNK(entry.external_attr >> 16):
            raise ArchiveError(f"the path {entry.filename[:80]!r} leads outside the archive")
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot bound what the others inflate to
            raise ArchiveError(f"{entry.filename[:80]!r} is packed by a method other than deflate")
    if len({entry.filename for entry in entries}) < len(entries):
        raise ArchiveError("it holds two files of one name")
    _check_limit(sum(entry.file_size for entry in entries), MAX_BYTES, "it is too large when unpacked")


def _check_picture(key: str, png: bytes) -> int:
    """Returns its pixels. A picture under another's key would show up in other stories."""
    try:
        with PngImageFile(io.BytesIO(png)) as image:
            if (pixels := image.width * image.height) > MAX_PIXELS:
                raise ArchiveError(f"{_image_name(key)} is past the limit of {MAX_PIXELS / 1e6:.0f} megapixels")
            if is_picture(key, png):
                return pixels
    except UNREADABLE:
        pass
    raise ArchiveError(f"its {_image_name(key)} is damaged")


def _flaws(story: SavedStory) -> Iterator[str]:
    """Whatever would keep the story from being read or carried on."""
    numbers: dict[str | None, int] = {None: 0, **{turn.id: turn.number for turn in story.turns}}
    if not story.turns or len(numbers) <= len(story.turns) or len({job.key for job in story.jobs}) < len(story.jobs):
        yield "it has no turns, or has something twice"
    shown = (turn.page.shows for turn in story.turns if turn.page)
    if not {story.head, story.tip, *(job.turn for job in story.jobs), *shown} <= numbers.keys():
        yield "it names a turn that it does not hold"
    ids = {key: {character.id for character in page} for key, page in story.cast_pages.items()}
    for turn in story.turns:
        if numbers.get(turn.parent) != turn.number - 1 or turn.number < 1:
            yield f"turn {turn.number} does not follow its parent"
        if not set(turn.cast_pages) <= ids.keys() or set(turn.book.ids).difference(
            *map(ids.__getitem__, turn.cast_pages)
        ):
            yield f"turn {turn.number} lacks some of its cast"


def _check_limit(size: int, most: int, problem: str) -> None:
    if size > most:
        raise ArchiveError(f"{problem}: the limit is {most / 1e6:.0f} MB.")


def _image_name(key: str) -> str:
    return f"images/{key}.png"


def _entry(name: str) -> ZipInfo:
    entry = ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry
