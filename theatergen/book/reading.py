"""Read a book from whatever a model or a person wrote: JSON, the paper's tuples, or LMD's."""

import math
import re
from collections.abc import Mapping
from typing import Any

import json_repair
from pydantic import ValidationError

from theatergen.book.model import MAX_BOXES, MAX_TEXT, Book, Box, Entry
from theatergen.errors import BookError, explain

FURTHEST = 1e6
_PUNCTUATION = str.maketrans("“”„‘’，：；（）［］【】｛｝", '"""\'\',:;()[][]{}')
_NUMBER = r"""\s*["']?[-+.\w]+["']?\s*"""
# One (prompt, [x, y, w, h], id). No JSON repairer reads a tuple whose prompt holds an apostrophe.
_TUPLE = re.compile(
    rf"""[(\[]\s*["']([^\[\]\n]{{0,2000}}?)["']\s*,\s*[(\[]((?:{_NUMBER},){{3}}{_NUMBER}),?\s*[)\]]"""
    r"""(?:\s*,\s*["']?(\w+)["']?)?(\s*,?\s*[)\]])?"""
)
_LABEL = re.compile(r"(?i)\b(background|negative|style)(?:[ _]prompts?)?[*\"' ]*:[* ]*")
_NOTHING = ("", "none", "null", "n/a")
_CUT_OFF = "The text is cut off in the middle of a character, or one is malformed"


def read_book(source: str | Mapping[str, Any] | Book) -> tuple[Book, list[str]]:
    """The book, and in words whatever had to be made up or reinterpreted."""
    if isinstance(source, Book):
        source = source.model_dump()
    data = _parse(source) if isinstance(source, str) else source
    if not isinstance(data, Mapping):
        raise BookError(f"A book is an object with a list of characters, not {type(data).__name__}.")
    fields = _lowered(data)
    if isinstance(fields.get("book"), Mapping):  # a line of `--json` output
        fields = _lowered(fields["book"])
    rows = _first(fields, "characters", "objects", "object_list")
    if rows is None and _first(fields, "background", "background_prompt") is None:
        raise BookError("There is no book here: no `characters`, `objects` or `background`.")
    if not isinstance(rows := rows or [], (list, tuple)):
        raise BookError("`characters` must be a list.")
    if len(rows) > MAX_BOXES:
        raise BookError(f"The book has {len(rows)} boxes, and a frame holds at most {MAX_BOXES}.")
    size = fields.get("size") or 512
    try:
        book = Book(
            size=size if isinstance(size, (list, tuple)) else (size, size),
            style=_text(fields.get("style")),
            background=_text(_first(fields, "background", "background_prompt")),
            negative=_text(_first(fields, "negative", "negative_prompt")),
        )
        entries, repairs = _entries([_fields(row) for row in rows], book.size)
    except ValidationError as error:
        raise BookError(f"The book is invalid: {explain(error)}") from None
    return book.with_characters(entries), repairs


def read_json(text: str) -> Any:
    """The first object in a reply, past any thinking, fences and prose."""
    text = without_thinking(text)
    if "{" not in text:
        raise BookError("There is no JSON object in the text.")
    text = re.split(r"\n\s*```", text[text.index("{") :])[0].strip()
    if text.count('"') < 2:
        text = text.translate(_PUNCTUATION)
    try:
        value = json_repair.loads(text)
    except (ValueError, RecursionError):
        raise BookError("The JSON is nested too deeply to be a book.") from None
    # Unclosed brackets are forgiven only after something whole.
    if text.count("{") > text.count("}") + 1 or (text.count("{") > text.count("}") and not _ends_whole(text)):
        raise BookError(f"{_CUT_OFF}: it ends with {text[-40:]!r}.")
    return next((item for item in value if isinstance(item, dict)), value) if isinstance(value, list) else value


def without_thinking(text: str) -> str:
    return text.rpartition("</think>")[2].partition("<think>")[0]


def _ends_whole(text: str) -> bool:
    open_lists, end = text.count("[") - text.count("]"), text.rstrip(", \n")[-1]
    return open_lists <= 1 and end in "]}" if open_lists else end in "]}" or text.count('"') % 2 == 0


def _parse(text: str) -> Any:
    if len(text) > MAX_TEXT:
        raise BookError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
    text = without_thinking(text)
    plain = text.translate(_PUNCTUATION)
    if re.search(r"""\{\s*["']?\w[\w ]*["']?\s*:""", plain):
        return read_json(text if re.search(r"""\{\s*["'\w][\w ]*["']?\s*:""", text) and '，"' not in text else plain)
    labelled = _LABEL.split(plain)
    data: dict[str, Any] = {
        label.lower(): value.strip().split("\n")[0].strip(" `*,\"'") if not value.startswith("\n\n") else ""
        for label, value in zip(labelled[1::2], labelled[2::2], strict=True)
    }
    found = list(_TUPLE.finditer(plain))
    left_over = _TUPLE.sub("", plain)
    if broken := re.search(r"""(?m)(?:^|[\[,:])\s*\(\s*(["'].{0,40}|\Z)|\[\s*["'].{0,40}""", left_over):
        raise BookError(f"{_CUT_OFF}: {broken[0].strip()!r}.")
    if found and not found[-1][4] and not plain[found[-1].end() :].strip(", \n"):
        raise BookError(f"{_CUT_OFF}: {found[-1][1]!r}.")
    if found or re.search(r"\[\s*]", plain):
        data["characters"] = [(match[1], match[2].split(","), match[3]) for match in found]
    return data


def _lowered(data: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower().replace(" ", "_"): value for key, value in data.items()}


def _first(fields: Mapping[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _text(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return ", ".join(filter(None, map(_text, value)))
    text = str(value).encode(errors="replace").decode().strip()
    return "" if text.lower().rstrip(".") in _NOTHING else text


def _fields(row: Any) -> dict[str, Any]:
    if isinstance(row, Mapping):
        return _lowered(row)
    if isinstance(row, (list, tuple)) and 2 <= len(row) <= 3:
        return dict(zip(("prompt", "box", "id"), row, strict=False))
    raise BookError(f"A character needs a prompt and a box, but one is {str(row)[:60]!r}.")


def _entries(rows: list[dict[str, Any]], size: tuple[int, int]) -> tuple[list[Entry], list[str]]:
    prompts = [_text(_first(row, "prompt", "description", "caption", "name", "label")) for row in rows]
    if not all(prompts):
        raise BookError(f"Character {prompts.index('') + 1} of the book has no prompt.")
    boxes = [_numbers(row, prompt) for row, prompt in zip(rows, prompts, strict=True)]
    repairs = []
    numbers = [number for box in boxes for number in box]
    if numbers and max(map(abs, numbers)) <= 1.5 and any(numbers):
        boxes = [[number * size[k % 2] for k, number in enumerate(box)] for box in boxes]
        repairs.append("Read the boxes as fractions of the canvas.")
    ids = [_text(row.get("id")).removesuffix(".0") for row in rows]
    known: dict[str, Any] = {id: int(id) for id in ids if re.fullmatch(r"[0-9]{1,10}", id)}
    entries = []
    for row, prompt, (x, y, width, height), id in zip(rows, prompts, boxes, ids, strict=True):
        # Equal prompts without ids are copies.
        if (key := id or f"prompt {prompt}") not in known:
            known[key] = max(known.values(), default=0) + 1
            repairs.append(f"Gave {prompt!r} the id {known[key]}.")
        if width < 0 or height < 0:
            repairs.append(f"Turned the box of {prompt!r} the right way round.")
        box = Box(round(min(x, x + width)), round(min(y, y + height)), round(abs(width)), round(abs(height)))
        extras = {name: row[name] for name in ("action", "pinned", "over") if row.get(name) is not None}
        entries.append(Entry(id=known[key], prompt=prompt, box=box, **extras))
    return entries, repairs


def _numbers(row: dict[str, Any], prompt: str) -> list[float]:
    """x, y, width and height, from a list or from named keys."""
    corners = _first(row, "corners", "xyxy", "box_xyxy", "bbox_xyxy")
    box = corners or _first(row, "box", "bbox", "bounding_box", "layout") or row
    if isinstance(box, str):
        box = box.strip("[]() ").split(",")
    if isinstance(box, Mapping):
        named = {key.replace("_", ""): value for key, value in _lowered(box).items()}
        for names in ("x y width height", "x y w h", "left top width height", "x1 y1 x2 y2", "x0 y0 x1 y1",
                      "xmin ymin xmax ymax", "left top right bottom"):  # fmt: skip
            if set(names.split()) <= set(named):
                box, corners = [named[name] for name in names.split()], not names.endswith((" height", " h"))
    try:
        x, y, third, fourth = numbers = [float(str(value).strip().strip("\"'").removesuffix("px")) for value in box]
    except (TypeError, ValueError):
        raise BookError(f"The box of {prompt!r} must be four numbers: x, y, width and height.") from None
    if not all(math.isfinite(number) and abs(number) <= FURTHEST for number in numbers):
        raise BookError(f"The box of {prompt!r} is not finite, or far beyond any canvas: {numbers}.")
    return [x, y, third - x, fourth - y] if corners else numbers
