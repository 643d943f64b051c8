"""Commands on what a home remembers. None of them loads a model."""

import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from theatergen import Frame, MissingFontWarning, Theater
from theatergen.history import SHORT_ID
from theatergen.interfaces.cli.options import AsJson, Home, StoryName, existing
from theatergen.interfaces.cli.terminal import printable, show, show_json, warn


def history(
    name: StoryName = "default",
    everything: Annotated[bool, Option("--all", help="List every branch, with the ids that goto takes.")] = False,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """List a story's turns."""
    story = existing(Theater(home=home), name)
    if not everything:
        for frame in story.history():
            show(replace(frame, path=None) if frame.remote and not as_json else frame, as_json)
        return
    present, previous = {frame.id for frame in story.history()}, None
    for frame in story.turns():
        if as_json:
            show_json(frame.to_dict() | {"present": frame.id in present})
        else:
            typer.echo(printable(f"{'*' if frame.id in present else ' '} {_listed(frame, previous)}"))
        previous = frame.id


def undo(name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """Step back one turn."""
    show(existing(Theater(home=home), name).undo(), as_json)


def redo(name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """Step forward one turn, after an undo or a goto."""
    show(existing(Theater(home=home), name).redo(), as_json)


def goto(
    turn: Annotated[str, Argument(help="A number on the present branch, or an id from `history --all`.")],
    name: StoryName = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Go to any turn. The next one branches from there, and nothing is lost."""
    show(existing(Theater(home=home), name).goto(turn), as_json)


def stories(home: Home = None, as_json: AsJson = False) -> None:
    """List the stories."""
    for name in Theater(home=home).stories():
        typer.echo(json.dumps({"story": name}) if as_json else printable(name))


def export(
    file: Annotated[Path, Argument(help="A .pdf or .html book of the pages, or a .zip archive of the whole story.")],
    name: StoryName = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Write a story to a file."""
    with warnings.catch_warnings(record=True, action="always", category=MissingFontWarning) as notes:
        path = existing(Theater(home=home), name).export(file)
    for note in notes:
        warn(f"Warning: {note.message}")
    _done(as_json, str(path), story=name, file=str(path))


def import_story(
    file: Annotated[Path, Argument(help="A .zip archive that export wrote.")],
    name: Annotated[str | None, Option("--story", help="The story's name here.", show_default="its own")] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Restore a story from an archive."""
    story = Theater(home=home).import_story(file, name)
    turns = len(story.turns())
    _done(as_json, f"Imported {story.name!r}, with {_count(turns, 'turn')}.", story=story.name, turns=turns)


def delete(
    name: StoryName,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Remove a story for good, with the pictures that nothing else uses."""
    story = existing(theater := Theater(home=home), name)
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {name!r} and its {_count(len(story.turns()), 'turn')} for good?", abort=True, err=True)
    pictures = theater.delete(name)
    _done(as_json, f"Deleted {name!r} and {_count(pictures, 'picture')}.", story=name, pictures=pictures)


def _listed(frame: Frame, previous: str | None) -> str:
    fork = "" if frame.parent == previous else f" (after {frame.parent[:SHORT_ID] if frame.parent else 'the start'})"
    return f"{(frame.id or '')[:SHORT_ID]}  Turn {frame.turn}{fork}: {(frame.text or frame.book.background)[:200]}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _done(as_json: bool, words: str, **fields: object) -> None:
    typer.echo(json.dumps(fields) if as_json else printable(words))
