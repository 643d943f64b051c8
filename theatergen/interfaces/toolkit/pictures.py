"""The pictures that a model may name. A name never leads to a URL, or to a file outside the allowed folder."""

import base64
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from theatergen import InputError, Story, Theater
from theatergen.memory.images import UNREADABLE
from theatergen.tools.photos import FORMATS, MAX_BYTES, Photo

Attachments = Sequence[str]  # URLs, the oldest first; only `data:` ones are read
NAMES = (
    '"attachment" for the latest picture that the user attached, "attachment 1" for the first in the conversation, '
    '"turn 2" for a picture of the story, a name that a tool gave, or the name of a photo file'
)
LISTED = 20


def photo_folder(path: str | Path | None) -> Path | None:
    folder = None if path is None else Path(path).expanduser().resolve()
    if folder and not folder.is_dir():
        raise InputError(f"There is no folder of photos at {folder}.")
    return folder


@dataclass(frozen=True)
class Pictures:
    theater: Theater
    story: Story
    attachments: Attachments
    folder: Path | None

    def find(self, name: str) -> Photo:
        if name.startswith("data:"):
            return _decoded(name)
        if numbered := re.fullmatch(r"(attachment|turn) ?([0-9]{0,6})", name.strip().lower()):
            among = self.attachments if numbered[1] == "attachment" else self.story.history()
            number = int(numbered[2] or len(among))
            found = among[number - 1] if 1 <= number <= len(among) else None
            if picture := found and (_decoded(found) if isinstance(found, str) else found.path):
                return picture
        if re.fullmatch("[0-9a-f]{32}", name) and (path := self.theater.sketches.path(name)):
            return path
        if file := self._file(name):
            return file
        raise InputError(f"There is no picture called {name[:80]!r}. {self._choices()}")

    def _file(self, name: str) -> Path | None:
        # Checked before it is resolved too, because even resolving a network path on Windows makes a connection.
        with suppress(OSError, ValueError, RuntimeError):
            if self.folder and (path := self.folder / name).is_relative_to(self.folder):
                return path if path.resolve().is_relative_to(self.folder) and path.is_file() else None
        return None

    def _choices(self) -> str:
        endings = Image.registered_extensions().keys() | {".heic"}
        files = [path for path in self.folder.glob("*") if path.suffix.lower() in endings] if self.folder else []
        names = ", ".join(sorted(path.name for path in files)[:LISTED]) or "none"
        return f"Attachments: {len(self.attachments)}. Turns: {self.story.frame.turn}. Photo files: {names}."


def _decoded(url: str) -> Image.Image:
    from pillow_heif import register_heif_opener

    register_heif_opener()
    if not url.startswith("data:"):
        raise InputError("That attachment is a link, and links are not fetched. Ask for the picture itself.")
    if len(url) * 3 // 4 > MAX_BYTES:
        raise InputError(f"The picture is larger than the limit of {MAX_BYTES // 2**20} MB.")
    try:
        return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])), formats=FORMATS)
    except UNREADABLE:
        raise InputError(f"The picture is damaged, too large, or not one of {', '.join(FORMATS)}.") from None
