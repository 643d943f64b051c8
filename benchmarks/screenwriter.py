"""Score a language model as the Screenwriter, with cues or with the paper's whole-book prompting."""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.marking import Marker
from theatergen import Book, BookError, Story, Theater, TheaterError
from theatergen.book.reading import read_book

DATA = Path(__file__).parent / "data"
EDIT_TYPES = {"spatial": "relation", "attribute": "look", "negative": "exit", "numeracy": "count"}
WHOLE_BOOK = """Lay out a 512 x 512 picture for the newest message of this conversation. List every object in it as
("an object with one modifier", [left, top, width, height], number). Boxes stay on the canvas and do not overlap. An
object keeps its number in later turns, and different objects have different numbers. Then describe the background,
without the objects, and what must not appear. For example:

A goat and a red kite on a hill
Objects: [("a goat", [60, 270, 190, 190], 1), ("a red kite", [320, 50, 130, 130], 2)]
Background prompt: a hill
Negative prompt: None

Take the kite away
Objects: [("a goat", [60, 270, 190, 190], 1)]
Background prompt: a hill
Negative prompt: a kite"""

Played = Iterator[tuple[Book, str | None]]  # each turn's book, and its outcome if it made no new turn


def with_cues(story: Story, texts: list[str]) -> Played:
    book, number = Book(), 0
    for text in texts:
        try:
            frame = story.say(text)
        except TheaterError as error:
            yield book, str(error)
            continue
        yield frame.book, "words" if frame.reply else {number: "retry", number - 1: "undo"}.get(frame.turn)
        book, number = frame.book, frame.turn


def with_whole_books(complete: Callable[[list[dict[str, str]]], str], texts: list[str]) -> Played:
    chat = [{"role": "system", "content": WHOLE_BOOK}]
    for text in texts:
        chat.append({"role": "user", "content": text})
        chat.append({"role": "assistant", "content": complete(chat)})
        try:
            yield read_book(chat[-1]["content"])[0], None
        except BookError:
            yield Book(), None


def completer(llm: str) -> Callable[[list[dict[str, str]]], str]:
    kind, _, name = llm.partition(":")
    if kind == "openai":
        from theatergen.agents.chat import openai_model

        model = openai_model(name)
        return lambda chat: str(model.invoke(chat).text)
    if kind != "hf":
        raise SystemExit("Whole-book prompting needs a chat model: openai:MODEL or hf:REPO.")
    from transformers import pipeline

    generate = pipeline("text-generation", name, dtype="float32")
    return lambda chat: generate(chat, max_new_tokens=300, do_sample=False)[0]["generated_text"][-1]["content"]


def score(turns: list[dict[str, Any]], played: Played, tally: dict[str, list[bool]], whole_book: bool) -> list[str]:
    marker, on_track, mistakes = Marker(), True, []
    for turn, (book, outcome) in zip(turns, played, strict=True):
        marks = marker.mark(turn, book)
        # A whole book has no way to answer in words, so only its stage is marked.
        if not whole_book and outcome != turn.get("outcome"):
            marks.faults.append(f"the outcome is {outcome}")
        right = not marks.faults
        tally["turns wholly right"].append(right)
        tally["ACCid"] += marks.same_id
        tally["ACCbox"] += marks.boxed
        if on_track:  # a mistake spoils the stage for later turns, whatever their construction
            tally["turns right after a right one"].append(right)
            edits = [f"edit type: {name}" for name, tag in EDIT_TYPES.items() if tag in turn["tags"]]
            for name in [*edits, *(f"tag: {tag}" for tag in turn["tags"])]:
                tally[name].append(right)
            if not right:
                mistakes.append(f"{turn['say']!r}: {marks.faults}; got {[e.prompt for e in book.characters]}")
        on_track = right
    return mistakes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llm", default="pocket")
    parser.add_argument("--dialogues", type=Path, default=DATA / "dialogues-test.jsonl")
    parser.add_argument("--first", type=int, help="score only this many dialogues")
    parser.add_argument("--whole-book", action="store_true", help="the baseline, after the paper's appendix A")
    parser.add_argument("--mistakes", action="store_true", help="print them; a set that you learn from is spent")
    options = parser.parse_args()
    dialogues = [json.loads(line)["turns"] for line in options.dialogues.read_text("utf-8").splitlines()]
    complete = completer(options.llm) if options.whole_book else None
    tally: dict[str, list[bool]] = defaultdict(list)
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as home:
        theater = Theater(llm=options.llm, home=home, plan_only=True)
        for number, turns in enumerate(dialogues[: options.first]):
            texts = [turn["say"] for turn in turns]
            played = with_whole_books(complete, texts) if complete else with_cues(theater.story(str(number)), texts)
            for mistake in score(turns, played, tally, options.whole_book) * options.mistakes:
                print(mistake, flush=True)
    for name, results in sorted(tally.items(), key=lambda item: (":" in item[0], item[0])):
        print(f"{name:32} {sum(results) / max(1, len(results)):6.1%} of {len(results)}")
    print(f"{(time.perf_counter() - start) / len(tally['turns wholly right']):.2f} s a turn")


if __name__ == "__main__":
    main()
