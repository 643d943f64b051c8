"""One self-contained page: the scores with their intervals, what was left out, and the worst dialogues."""

import base64
import heapq
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from theatergen.errors import InputError
from theatergen.evaluation.pictures import read_picture
from theatergen.evaluation.resources import render
from theatergen.evaluation.results import METRICS, Dialogue, Result, Scores, Turn
from theatergen.evaluation.study import Agreement

WORST = 5  # dialogues for each metric
TURNS = 4  # of each
THUMBNAIL = 256


def write_report(scores: Scores, path: Path, agreements: Sequence[Agreement] = ()) -> None:
    page = render(
        "report.html",
        scores=scores,
        metrics=METRICS,
        agreements=agreements,
        worst={metric: cases for metric in METRICS if (cases := _worst(scores, metric))},
        unjudged=Counter(why for _, result in scores.results for why in set(result.unjudged)).most_common(),
    )
    try:
        path.write_text(page, "utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot write the report {path}: {error.strerror}.") from None


def _worst(scores: Scores, metric: str) -> list[dict[str, Any]]:
    sign, best = (-1, 0) if metric == "aFID" else (1, 100)
    valued = [(value, one, result) for one, result in scores.results if (value := result.value(metric)) is not None]
    # A missing picture is listed anyway, and shows nothing.
    faulty = (row for row in valued if round(row[0], 1) != best and not row[2].unreadable)
    return [_case(metric, *row) for row in heapq.nsmallest(WORST, faulty, key=lambda row: sign * row[0])]


def _case(metric: str, value: float, dialogue: Dialogue, result: Result) -> dict[str, Any]:
    mark = min((mark for mark in result.marks if mark.metric == metric), key=lambda mark: mark.value)
    turns = dialogue.turns[max(0, mark.turn - TURNS) :][:TURNS]
    frames = [_frame(dialogue, turn, result) for turn in turns]
    return {"name": dialogue.name, "value": value, "mark": mark, "frames": frames}


def _frame(dialogue: Dialogue, turn: Turn, result: Result) -> dict[str, Any]:
    if isinstance(image := read_picture(dialogue.picture(turn.number)), str):  # it has gone since it was scored
        return {"turn": turn, "jpeg": "", "boxes": []}
    boxes = [
        (seen.label, [100 * length / side for length, side in zip(seen.box, image.size * 2, strict=True)])
        for seen in result.sightings
        if seen.turn == turn.number
    ]
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return {"turn": turn, "jpeg": base64.b64encode(file.getvalue()).decode(), "boxes": boxes}
