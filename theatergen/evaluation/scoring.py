"""Scoring dialogues one at a time, through a journal that lets a run resume."""

import io
import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from theatergen.errors import InputError, StoreError
from theatergen.evaluation import published, sound
from theatergen.evaluation.judges import Judges
from theatergen.evaluation.pictures import fingerprint, read_picture
from theatergen.evaluation.results import EDITS, METRICS, Dialogue, Estimate, Result, Scores, Sides
from theatergen.evaluation.statistics import accuracy, mean, pooled_frechet
from theatergen.memory.cache import digest

PROTOCOLS = {"sound": sound.mark, "published": published.mark}
VERSION = 1  # of the protocols: raise it when a change would alter a result in someone's journal


def score(
    dialogues: Iterable[Dialogue],
    judges: Judges,
    *,
    protocol: str = "sound",
    journal: Path | None = None,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Scores:
    """With a `journal` file, a dialogue is scored again only if its turns, its pictures or the judges have changed."""
    if protocol not in PROTOCOLS:
        raise InputError(f"Unknown protocol {protocol!r}. Choose {' or '.join(PROTOCOLS)}.")
    keys, results = [], []
    try:
        # Without a name, SQLite keeps a temporary file, so that features never pile up in memory.
        with closing(sqlite3.connect(journal or "", timeout=60, isolation_level=None)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT, features BLOB)")
            for dialogue in dialogues:
                turns = [(t.caption, t.book.to_dict(), fingerprint(dialogue.picture(t.number))) for t in dialogue.turns]
                keys.append(key := digest(VERSION, protocol, judges.names, turns))
                if row := database.execute("SELECT result FROM results WHERE key = ?", [key]).fetchone():
                    result = Result.model_validate_json(row[0])
                else:
                    result, sides = _mark(dialogue, judges, protocol)
                    row = key, result.model_dump_json(), sides and _packed(sides)
                    database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)
                results.append((dialogue, result))
                on_progress(len(results))
            pooled = pooled_frechet(lambda: _read_features(database, keys))
    except sqlite3.Error as error:
        raise StoreError(f"Cannot use the journal {journal or 'in the temporary folder'}: {error}.") from error
    estimates = {metric: pooled if metric == "aFID" and pooled else _estimate(metric, results) for metric in METRICS}
    return Scores(protocol, judges.names, {metric: found for metric, found in estimates.items() if found}, results)


def _mark(dialogue: Dialogue, judges: Judges, protocol: str) -> tuple[Result, Sides | None]:
    turns, unreadable = dialogue.turns, {}

    def picture(turn: int) -> Image.Image | None:
        if isinstance(found := read_picture(dialogue.picture(turn)), str):
            unreadable[turn] = found
            return None
        return found

    result, sides = PROTOCOLS[protocol](turns, (picture(turn.number) for turn in turns), judges)
    result.unreadable = unreadable
    return result, sides


def _estimate(metric: str, results: list[tuple[Dialogue, Result]]) -> Estimate | None:
    if not (values := [value for _, result in results if (value := result.value(metric)) is not None]):
        return None
    return accuracy(values) if metric in EDITS else mean(values, math.inf if metric == "aFID" else 100)


def _packed(sides: Sides) -> bytes:
    file = io.BytesIO()
    for side in sides:
        np.save(file, side.astype(np.float32))
    return file.getvalue()


def _read_features(database: sqlite3.Connection, keys: list[str]) -> Iterator[Sides]:
    for key in keys:
        if blob := database.execute("SELECT features FROM results WHERE key = ?", [key]).fetchone()[0]:
            file = io.BytesIO(blob)
            yield Sides(np.load(file), np.load(file))
