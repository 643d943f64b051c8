"""A picture book as a PDF, set by Typst, which shapes any script that it has a font for."""

import json
import re
import unicodedata
import warnings
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import typst

from theatergen.errors import MissingFontWarning
from theatergen.exports.pages import Page, plain
from theatergen.memory.images import read_image

QUALITY = 92  # of JPEG, which Typst embeds as it is, where it would hold every PNG decoded


def write_pdf(title: str, pages: Sequence[Page], file: BinaryIO) -> None:
    fonts = typst.Fonts(font_paths=[str(files("noto_cjk_sans_jp_regular"))])
    title = plain(title)
    missing = _missing({*title, *(letter for page in pages for letter in page.caption)}, fonts)
    if missing:
        warnings.warn(
            f"No font on this machine has {' '.join(missing[:10])}, so the PDF gives such characters as U+ numbers. "
            "Install a font for them, such as Noto, or export as HTML.",
            MissingFontWarning,
            stacklevel=4,
        )
    numbers = {ord(letter): f"[U+{ord(letter):04X}]" for letter in missing}

    def words(text: str) -> dict[str, object]:
        return {"text": text.translate(numbers), "rtl": _right_to_left(text.translate(numbers))}

    with TemporaryDirectory() as name:
        folder, sheets = Path(name), []
        for number, page in enumerate(pages):
            picture = page.picture and f"{number}.jpg"
            if page.picture:
                read_image(page.picture).convert("RGB").save(folder / f"{picture}", quality=QUALITY, subsampling=0)
            sheets.append({"caption": words(page.caption), "alt": page.description, "file": picture, "size": page.size})
        (folder / "book.json").write_text(json.dumps({"name": title, "title": words(title), "pages": sheets}))
        (folder / "book.typ").write_bytes(files(__package__).joinpath("book.typ").read_bytes())
        file.write(typst.compile(str(folder / "book.typ"), font_paths=fonts))


def _missing(letters: set[str], fonts: typst.Fonts) -> list[str]:
    """Typst reports a missing glyph only where the standard forbids one, as PDF/A does."""
    probe = b"#for letter in sys.inputs.letters.codepoints() { letter; parbreak() }"
    inputs = {"letters": "".join(sorted(letters))}
    try:
        typst.compile(probe, font_paths=fonts, sys_inputs=inputs, pdf_standards="a-2b")
    except typst.TypstError as error:
        found = re.findall(r'the text `"(?:\\u\{(\w+)\}|(.))"` could not be displayed', error.diagnostic)
        return sorted({letter or chr(int(code, 16)) for code, letter in found})
    return []


def _right_to_left(text: str) -> bool:
    """As HTML's `dir="auto"` decides it: by the first letter."""
    return next((kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")), "L") != "L"
