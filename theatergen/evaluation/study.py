"""A blind human study, as in section 4.3 of the paper, and how far its ratings agree with the metrics."""

import codecs
import csv
import heapq
import io
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from theatergen.errors import InputError, explain
from theatergen.evaluation.pictures import fingerprint, read_picture, square
from theatergen.evaluation.resources import render
from theatergen.evaluation.results import EDITS, METRICS, Dialogue, Scores
from theatergen.memory.cache import digest

SAMPLE = 50  # dialogues of each system
SIDE = 384
QUESTIONS = {"characters": ("aCCS", "aFID"), "text": ("aTIS",), "edits": EDITS}
LOWEST, HIGHEST = 1, 5


class Agreement(NamedTuple):
    metric: str
    question: str
    items: int
    rating: float  # the mean
    # None for fewer than three items, or if either side never varies.
    kendall: float | None = None
    spearman: float | None = None
    pearson: float | None = None


class _Item(BaseModel):
    folder: str
    captions: list[str]
    scores: dict[str, float]


class _Key(BaseModel):
    salt: str = Field(default_factory=secrets.token_hex)
    items: dict[str, _Item] = {}


class Study:
    """A folder. Raters get its `raters` folder, and only `key.json` says whose pictures are whose."""

    def __init__(self, folder: Path) -> None:
        self.raters, self._file = folder / "raters", folder / "key.json"
        try:
            self._key = _Key.model_validate_json(self._file.read_bytes()) if self._file.exists() else _Key()
        except (OSError, ValidationError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error.strerror
            raise InputError(f"Cannot read the study's key {self._file}: {cause}.") from None

    def add(self, scores: Scores) -> None:
        """Mix in a sample of a system's dialogues. The sample is the same for every system that played the script."""
        sheet, items = self.raters / "sheet.csv", self._key.items
        if sheet.exists() and any(self._ratings(sheet)):
            raise InputError(f"{sheet} holds ratings, which a new sheet would overwrite. Move it elsewhere first.")
        try:
            (self.raters / "pictures").mkdir(parents=True, exist_ok=True)
            for dialogue, result in heapq.nsmallest(SAMPLE, scores.results, key=lambda row: digest(row[0].name)):
                values = {metric: value for metric in METRICS if (value := result.value(metric)) is not None}
                captions = [turn.caption for turn in dialogue.turns]
                items[self._copy(dialogue)] = _Item(
                    folder=str(dialogue.folder.resolve()), captions=captions, scores=values
                )
            self._file.write_text(self._key.model_dump_json(indent=1), "utf-8")
            (self.raters / "index.html").write_text(render("study.html", items=sorted(items.items())), "utf-8")
            # The sheet holds no words of the script, so nothing in it can be taken for a formula.
            with sheet.open("w", newline="") as file:
                csv.writer(file).writerows(
                    [["item", *QUESTIONS], *([id, *[""] * len(QUESTIONS)] for id in sorted(items))]
                )
        except OSError as error:
            raise InputError(f"Cannot write the study to {self.raters.parent}: {error.strerror or error}.") from None

    def correlate(self, sheets: Iterable[Path]) -> list[Agreement]:
        """Each item's mean rating against the scores that it had when it was added."""
        if not self._key.items:
            raise InputError(f"There is no study in {self.raters.parent}: {self._file.name} is missing or empty.")
        ratings: dict[tuple[str, str], list[float]] = {}
        for sheet in sheets:
            if not (cells := list(self._ratings(sheet))):
                raise InputError(f"{sheet} holds no ratings.")
            for id, question, rating in cells:
                ratings.setdefault((id, question), []).append(rating)
        agreements = []
        for question, metrics in QUESTIONS.items():
            rated = [
                (self._key.items[id].scores, fmean(given))
                for (id, asked), given in ratings.items()
                if asked == question
            ]
            for metric in metrics:
                if pairs := [(scores[metric], rating) for scores, rating in rated if metric in scores]:
                    agreements.append(_agreement(metric, question, pairs))
        return agreements

    def _copy(self, dialogue: Dialogue) -> str:
        """Under a name, at a size and with a date that do not give the system away, and without metadata."""
        paths = [dialogue.picture(turn.number) for turn in dialogue.turns]
        id = f"item-{digest(self._key.salt, str(dialogue.folder.resolve()), *map(fingerprint, paths))[:10]}"
        for number, path in enumerate(paths, 1):
            found = read_picture(path)
            image = Image.new("RGB", (SIDE, SIDE), "grey") if isinstance(found, str) else square(found, SIDE)
            image.save(copy := self.raters / "pictures" / f"{id}-{number}.png")
            os.utime(copy, (1e9, 1e9))
        return id

    def _ratings(self, sheet: Path) -> Iterator[tuple[str, str, float]]:
        seen = set()
        for row in _rows(sheet):
            if not any(row.get(question) for question in QUESTIONS):
                continue
            if (id := row.get("item", "")) not in self._key.items or id in seen:
                raise InputError(f"{sheet} rates {id!r}{' twice' if id in seen else ', which is not in this study'}.")
            seen.add(id)
            for question in filter(row.get, QUESTIONS):
                try:
                    if not LOWEST <= (rating := float(row[question].replace(",", "."))) <= HIGHEST:
                        raise ValueError
                except ValueError:
                    given = f"{row[question][:20]!r} for {question}"
                    raise InputError(f"{sheet} gives {id} {given}. A rating is from {LOWEST} to {HIGHEST}.") from None
                yield id, question, rating


def _rows(sheet: Path) -> list[dict[str, str]]:
    """From any of the ways that a spreadsheet saves text. Only ASCII matters, so the code page does not."""
    try:
        data = sheet.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {sheet}: {error.strerror}.") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace").lower()
    for delimiter in ",;\t":
        try:
            rows = [
                [cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            ]
        except csv.Error:
            continue
        for number, header in enumerate(rows[:3]):  # it may follow a title, or Excel's "sep=;"
            if "item" in header and QUESTIONS.keys() & header:
                return [dict(zip(header, row, strict=False)) for row in rows[number + 1 :]]
    raise InputError(f"{sheet} is not a rating sheet. Save it as CSV, with the columns item, {', '.join(QUESTIONS)}.")


def _agreement(metric: str, question: str, pairs: list[tuple[float, float]]) -> Agreement:
    from scipy.stats import kendalltau, pearsonr, spearmanr  # a second, so only when needed

    values, ratings = zip(*pairs, strict=True)
    varied = len(pairs) > 2 and len(set(values)) > 1 and len(set(ratings)) > 1
    measures = [float(test(values, ratings).statistic) for test in (kendalltau, spearmanr, pearsonr) if varied]
    return Agreement(metric, question, len(pairs), fmean(ratings), *measures)
