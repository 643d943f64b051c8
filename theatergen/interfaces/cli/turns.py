"""Commands that play turns."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from theatergen import Story, Theater, TheaterError
from theatergen.book.scenes import Shape
from theatergen.book.script import Line
from theatergen.cluster.cluster import Cluster
from theatergen.interfaces.cli.files import read_scripts
from theatergen.interfaces.cli.options import (
    AsJson,
    Device,
    Home,
    Judge,
    Llm,
    Models,
    PlanOnly,
    Ray,
    Seed,
    StoryName,
    existing,
)
from theatergen.interfaces.cli.playing import OnFrame, Run
from theatergen.interfaces.cli.terminal import ProgressBar, show, warn
from theatergen.renderers.job import Report

FrameShape = Annotated[Shape | None, Option(help="Of the frames from now on.", show_default="as it was, or square")]


def tell(
    file: Annotated[Path, Argument(help="Text with a turn on each line, or JSON dialogues.")],
    out: Annotated[Path | None, Option(help="Write OUT/<story>/turn<K>.png and a contact sheet.")] = None,
    name: Annotated[str | None, Option("--story", help="Add the script to this story.")] = None,
    shape: FrameShape = None,
    models: Models = None,
    llm: Llm = None,
    judge: Judge = None,
    seed: Seed = None,
    home: Home = None,
    device: Device = None,
    ray: Ray = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Play a script. Run again, it resumes."""
    scripts = read_scripts(file, name)
    theater = Theater(models, llm, home, seed=seed, device=device, plan_only=plan_only, judge=judge, ray=ray)
    chapter = None if name is None else file.name

    def play(story: Story, lines: list[Line], on_frame: OnFrame, on_progress: Report) -> None:
        for frame in story.tell(lines, chapter=chapter, shape=shape, on_progress=on_progress):
            on_frame(frame)

    Run(theater, None if ray is None else Cluster(ray, device), out, as_json).play(scripts, play)


def say(
    text: Annotated[str, Argument(help="What to draw or change.")],
    name: StoryName = "default",
    shape: FrameShape = None,
    models: Models = None,
    llm: Llm = None,
    judge: Judge = None,
    seed: Seed = None,
    home: Home = None,
    device: Device = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Play one turn."""
    theater = Theater(models, llm, home, seed=seed, device=device, plan_only=plan_only, judge=judge)
    _say(theater.story(name), text, shape, as_json)


def chat(
    name: StoryName = "default",
    shape: FrameShape = None,
    models: Models = None,
    llm: Llm = None,
    judge: Judge = None,
    seed: Seed = None,
    home: Home = None,
    device: Device = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Talk, a turn on each line, until "exit" or Ctrl-D."""
    story = Theater(models, llm, home, seed=seed, device=device, plan_only=plan_only, judge=judge).story(name)
    for text in _typed():
        try:
            _say(story, text, shape, as_json)
            shape = None  # so that the talk can change it
        except TheaterError as error:
            if not sys.stdin.isatty():  # later lines were written on the belief that this one worked
                raise
            warn(f"Error: {error}")


def retry(
    who: Annotated[str, Argument(help="A name or a kind.", show_default="the whole frame")] = "",
    name: StoryName = "default",
    models: Models = None,
    home: Home = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Draw the last turn again, or one character of it."""
    with ProgressBar() as bar:
        frame = existing(Theater(models, home=home, device=device), name).retry(who, on_progress=bar.update)
    show(frame, as_json)


def _say(story: Story, text: str, shape: Shape | None, as_json: bool) -> None:
    with ProgressBar() as bar:
        frame = story.say(text, shape=shape, on_progress=bar.update)
    show(frame, as_json)


def _typed() -> Iterator[str]:
    interactive = sys.stdin.isatty()
    with suppress(EOFError):
        while True:
            typer.echo("> " * interactive, nl=False, err=True)
            text = input().strip().removeprefix("\ufeff")
            if text.lower() in ("exit", "quit"):
                return
            if text:
                yield text
