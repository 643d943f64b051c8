"""Commands on what a home remembers. None of them loads a model."""

import json

import typer

from theatergen import Theater
from theatergen.interfaces.cli.options import AsJson, Home, StoryName, existing
from theatergen.interfaces.cli.terminal import printable, show


def history(name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """List a story's turns."""
    for frame in existing(Theater(home=home), name).history():
        show(frame, as_json)


def undo(name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """Step back one turn."""
    show(existing(Theater(home=home), name).undo(), as_json)


def stories(home: Home = None, as_json: AsJson = False) -> None:
    """List the stories."""
    for name in Theater(home=home).stories():
        typer.echo(json.dumps({"story": name}) if as_json else printable(name))
