"""Read a book from whatever a model or a person wrote: JSON, the paper's tuples, or LMD's."""

import math
import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from theatergen.book.model import MAX_BOXES, Book, Box, Entry
from theatergen.book.syntax import parse, read_json, without_thinking
from theatergen.errors import BookError, explain

__all__ = ["read_book", "read_json", "without_thinking"]

FURTHEST = 1e6
LARGEST_FRACTION = 1.5  # a box in fractions may stick out of the canvas too
_NOTHING = ("", "none", "null", "n/a")
_SIDES = ("x y width height", "x y w h", "left top width height")
_CORNERS = ("x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax", "left top right bottom")


def read_book(source: str | Mapping[str, Any] | Book) -> tuple[Book, list[str]]:
    """The book, and in words whatever had to be made up or reinterpreted."""
    try:
        if isinstance(source, Book):
            return Book.model_validate(source.model_dump()), []
        return _book(parse(source) if isinstance(source, str) else source)
    except ValidationError as error:
        raise BookError(f"The book is invalid: {explain(error)}") from None
    except RecursionError:
        raise BookError("The book is nested too deeply to read.") from None


def _book(data: Any) -> tuple[Book, list[str]]:
    if not isinstance(data, Mapping):
        raise BookError(f"A book is an object with a list of characters, not {type(data).__name__}.")
    fields = _lowered(data)
    if isinstance(fields.get("book"), Mapping):  # a line of `--json` output
        fields = _lowered(fields["book"])
    # Where there are both, as in CMIGBench, `characters` holds only names.
    rows = _first(fields, "objects", "object_list", "characters")
    background = _first(fields, "background", "background_prompt")
    if rows is None and background is None:
        raise BookError("There is no book here: no `characters`, `objects` or `background`.")
    if rows is None and (lost := [key for key, value in fields.items() if _holds_rows(value)]):
        raise BookError(f"The characters must be under `characters` or `objects`, not {lost[0][:40]!r}.")
    if not isinstance(rows := rows or [], (list, tuple)):
        raise BookError("`characters` must be a list.")
    if len(rows) > MAX_BOXES:
        raise BookError(f"The book has {len(rows)} boxes, and a frame holds at most {MAX_BOXES}.")
    book = Book(
        size=_size(fields.get("size")),
        style=_text(fields.get("style")),
        background=_text(background),
        negative=_text(_first(fields, "negative", "negative_prompt")),
    )
    as_corners = str(_first(fields, "box_format", "bbox_format", "format")).lower() in ("xyxy", "corners")
    entries, repairs = _entries([_fields(row) for row in rows], book.size, as_corners)
    return book.with_characters(entries), repairs


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(row, (list, Mapping)) for row in value)


def _size(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value.get("width"), value.get("height")
    if isinstance(value, str) and (found := re.match(r"[(\[ ]*+(\d++)(?: *+[x×,*] *+(\d++))?", value)):
        return found[1], found[2] or found[1]
    return (512, 512) if value is None else value if isinstance(value, (list, tuple)) else (value, value)


def _lowered(data: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower().replace(" ", "_"): value for key, value in data.items()}


def _first(fields: Mapping[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _text(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return ", ".join(filter(None, map(_text, value)))
    if isinstance(value, Mapping):
        return _text(_first(_lowered(value), "prompt", "description") or list(value.values()))
    text = str(value).encode(errors="replace").decode().replace("\0", " ").strip()
    return "" if text.lower().rstrip(".") in _NOTHING else text


def _fields(row: Any) -> dict[str, Any]:
    if isinstance(row, Mapping):
        return _lowered(row)
    if isinstance(row, (list, tuple)) and 2 <= len(row) <= 3:
        return dict(zip(("prompt", "box", "id"), row, strict=False))
    raise BookError(f"A character needs a prompt and a box, but one is {str(row)[:60]!r}.")


def _entries(rows: list[dict[str, Any]], size: tuple[int, int], as_corners: bool) -> tuple[list[Entry], list[str]]:
    prompts = [_text(_first(row, "prompt", "description", "caption", "name", "label")) for row in rows]
    if not all(prompts):
        raise BookError(f"Character {prompts.index('') + 1} of the book has no prompt.")
    boxes = [_numbers(row, prompt, as_corners) for row, prompt in zip(rows, prompts, strict=True)]
    repairs = []
    small = [max(map(abs, box)) <= LARGEST_FRACTION for box in boxes]
    # Among boxes in pixels, [0, 0, 1, 1] is a tiny one.
    fractional = [
        k for k, box in enumerate(boxes) if small[k] and any(box) and (all(small) or any(number % 1 for number in box))
    ]
    for k in fractional:
        boxes[k] = [number * size[axis % 2] for axis, number in enumerate(boxes[k])]
    if fractional:
        which = "the boxes" if all(small) else "some boxes"
        repairs.append(f"Read {which} as fractions of the canvas.")
    ids = [_text(_first(row, "id", "character_id", "object_id")).removesuffix(".0") for row in rows]
    known: dict[str, Any] = {id: int(id) for id in ids if re.fullmatch(r"[0-9]{1,10}", id)}
    entries = []
    for row, prompt, (x, y, width, height), id in zip(rows, prompts, boxes, ids, strict=True):
        # Equal prompts without ids are copies.
        if (key := id or f"prompt {prompt.lower()}") not in known:
            known[key] = max(known.values(), default=0) + 1
            repairs.append(f"Gave {prompt!r} the id {known[key]}.")
        if width < 0 or height < 0:
            repairs.append(f"Turned the box of {prompt!r} the right way round.")
        box = Box(round(min(x, x + width)), round(min(y, y + height)), round(abs(width)), round(abs(height)))
        extras = {name: row[name] for name in ("pinned", "over") if row.get(name) is not None}
        entries.append(Entry(id=known[key], prompt=prompt, box=box, action=_text(row.get("action")), **extras))
    return entries, repairs


def _numbers(row: dict[str, Any], prompt: str, as_corners: bool) -> list[float]:
    """x, y, width and height, from a list or from named keys."""
    if (box := _first(row, "corners", "xyxy", "box_xyxy", "bbox_xyxy")) is not None:
        as_corners = True
    else:
        box = _first(row, "box", "bbox", "bounding_box", "layout") or row
    if isinstance(box, str):
        box = box.strip("[]() ").replace(",", " ").split()
    if isinstance(box, Mapping):
        named = {key.replace("_", ""): value for key, value in _lowered(box).items()}
        names = next((names for names in _SIDES + _CORNERS if set(names.split()) <= set(named)), "")
        box, as_corners = [named[name] for name in names.split()], names in _CORNERS
    try:
        x, y, third, fourth = numbers = [float(str(value).strip().strip("\"'").removesuffix("px")) for value in box]
    except TypeError, ValueError:
        raise BookError(f"The box of {prompt!r} must be four numbers: x, y, width and height.") from None
    if not all(math.isfinite(number) and abs(number) <= FURTHEST for number in numbers):
        raise BookError(f"The box of {prompt!r} is not finite, or far beyond any canvas: {numbers}.")
    return [x, y, third - x, fourth - y] if as_corners else numbers
