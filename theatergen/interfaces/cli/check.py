"""The command that reads and repairs books."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from theatergen import InputError
from theatergen.book.layout import repair_layout
from theatergen.book.model import Stage
from theatergen.book.reading import read_book
from theatergen.book.sense import cast_book, validate_book
from theatergen.interfaces.cli.files import read_carried_book, read_text
from theatergen.interfaces.cli.options import AsJson
from theatergen.interfaces.cli.terminal import show_json


def check(
    file: Annotated[Path, Argument(help="A book, a model's reply or a frame's PNG; in .jsonl, one on each line.")],
    as_json: AsJson = False,
) -> None:
    """Read and repair a book."""
    text = read_carried_book(file) if file.suffix.lower() == ".png" else read_text(file)
    if file.suffix.lower() != ".jsonl":
        show_json(_checked(text), indent=None if as_json else 2)
        return
    failures = 0
    for line in filter(str.strip, text.split("\n")):
        try:
            result = _checked(_decoded(line))
        except InputError as error:
            result, failures = {"error": str(error)}, failures + 1
        show_json(result)
    if failures:
        raise InputError(f"{failures} of the lines of {file} could not be repaired.")


def _decoded(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The line is not a JSON string or object: {error}") from None


def _checked(source: Any) -> dict[str, Any]:
    book, reading = read_book(source)
    stage, casting = cast_book(Stage(), book)
    book, sense = validate_book(stage.book)
    book, layout = repair_layout(book)
    return {"book": book.to_dict(), "repairs": [*reading, *casting, *sense, *layout]}
