"""Scoring dialogues here or on a cluster, through a journal that lets a run resume."""

import io
import math
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

from theatergen.cluster.cluster import Cluster, spread
from theatergen.cluster.workers import Workers
from theatergen.errors import InputError, StoreError
from theatergen.evaluation import published, sound
from theatergen.evaluation.judges import Judges, encoders_for, load_judges
from theatergen.evaluation.pictures import fingerprint, read_picture
from theatergen.evaluation.results import EDITS, METRICS, Dialogue, Estimate, Result, Scores, Sides, Turn
from theatergen.evaluation.statistics import accuracy, mean, pooled_frechet
from theatergen.memory.cache import digest
from theatergen.renderers.job import Report

PROTOCOLS = {"sound": sound.mark, "published": published.mark}
VERSION = 1  # of the protocols: raise it when a change would alter a result in someone's journal
Picture = Image.Image | str  # or why there is none
Marked = tuple[Result, Sides | None]


class RemoteJudges:
    """Judges on the workers of a Ray cluster, which need not see the pictures' folder. Close them after use."""

    def __init__(self, ray: str, models: str = "paper", device: str | None = None) -> None:
        encoders_for(models)
        self.cluster = Cluster(ray, device)
        self._workers = Workers(self.cluster, partial(_load_guarded, models, device), "judges", models)

    @cached_property
    def names(self) -> dict[str, str]:
        return self._workers.run(lambda kit, _: kit[0].names, lambda _: None)

    def mark(self, turns: list[Turn], pictures: Iterable[Picture], protocol: str, report: Report) -> Marked:
        read = list(pictures)

        def task(kit: tuple[Judges, threading.Lock], _: Report) -> Marked:
            with kit[1]:
                return _mark(turns, read, kit[0], protocol)

        return self._workers.run(task, report)

    def close(self) -> None:
        self._workers.close()


def score(
    dialogues: Iterable[Dialogue],
    judges: Judges | RemoteJudges,
    *,
    protocol: str = "sound",
    journal: Path | None = None,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Scores:
    """With a `journal` file, a dialogue is scored again only if its turns, its pictures or the judges have changed."""
    if protocol not in PROTOCOLS:
        raise InputError(f"Unknown protocol {protocol!r}. Choose {' or '.join(PROTOCOLS)}.")
    scored, lock = dict[int, tuple[str, Dialogue, Result]](), threading.Lock()

    def score_one(numbered: tuple[int, Dialogue], report: Report) -> None:
        number, dialogue = numbered
        turns = dialogue.turns
        paths = [dialogue.picture(turn.number) for turn in turns]
        shown = [
            (turn.caption, turn.book.to_dict(), fingerprint(path)) for turn, path in zip(turns, paths, strict=True)
        ]
        key = digest(VERSION, protocol, judges.names, shown)
        with lock:
            row = database.execute("SELECT result FROM results WHERE key = ?", [key]).fetchone()
        if row:
            result = Result.model_validate_json(row[0])
        else:
            pictures = map(read_picture, paths)
            if isinstance(judges, RemoteJudges):
                result, sides = judges.mark(turns, pictures, protocol, report)
            else:
                result, sides = _mark(turns, pictures, judges, protocol)
            with lock:
                row = key, result.model_dump_json(), sides and _packed(sides)
                database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)
        with lock:
            scored[number] = key, dialogue, result
            on_progress(len(scored))

    try:
        # Without a name, SQLite keeps a temporary file, so that features never pile up in memory.
        database = sqlite3.connect(journal or "", timeout=60, isolation_level=None, check_same_thread=False)
        with closing(database):
            database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT, features BLOB)")
            spread(judges.cluster if isinstance(judges, RemoteJudges) else None, score_one, enumerate(dialogues))
            in_order = [scored[number] for number in range(len(scored))]
            pooled = pooled_frechet(lambda: _read_features(database, [key for key, _, _ in in_order]))
    except sqlite3.Error as error:
        raise StoreError(f"Cannot use the journal {journal or 'in the temporary folder'}: {error}.") from error
    results = [(dialogue, result) for _, dialogue, result in in_order]
    estimates = {metric: pooled if metric == "aFID" and pooled else _estimate(metric, results) for metric in METRICS}
    return Scores(protocol, judges.names, {metric: found for metric, found in estimates.items() if found}, results)


def _load_guarded(models: str, device: str | None) -> tuple[Judges, threading.Lock]:
    return load_judges(models, device), threading.Lock()


def _mark(turns: list[Turn], pictures: Iterable[Picture], judges: Judges, protocol: str) -> Marked:
    unreadable = {}

    def readable(turn: Turn, picture: Picture) -> Image.Image | None:
        if isinstance(picture, str):
            unreadable[turn.number] = picture
            return None
        return picture

    result, sides = PROTOCOLS[protocol](turns, map(readable, turns, pictures, strict=True), judges)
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
