"""Each command reads its options, calls the facade, and shows the result."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from theatergen import InputError, Story, Theater, TheaterError
from theatergen.book.layout import repair_layout
from theatergen.book.model import Stage
from theatergen.book.reading import read_book
from theatergen.book.script import read_script
from theatergen.book.sense import cast_book, validate_book
from theatergen.interfaces.cli.files import Album, read_text
from theatergen.interfaces.cli.terminal import ProgressBar, printable, show, show_json, warn

INTERRUPTED = 130

StoryName = Annotated[str, Option("--story", help="The story's name.")]
Models = Annotated[
    str | None,
    Option(help="pocket, sd15, sdxl, one of these with -paper, or a TOML file.", show_default="what fits the hardware"),
]
Llm = Annotated[str | None, Option(help="pocket, openai:MODEL or hf:REPO.", show_default="the model set's own")]
Seed = Annotated[int | None, Option(help="The same seed gives the same pictures.", show_default="the story's own")]
Home = Annotated[Path | None, Option(envvar="THEATERGEN_HOME", help="Where stories are kept.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps.", show_default="the fastest")]
PlanOnly = Annotated[bool, Option("--plan-only", help="Make and keep the books, and draw nothing.")]
AsJson = Annotated[bool, Option("--json", help="Write one line of JSON for each result.")]


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TheaterError as error:
            warn(f"Error: {error}")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            warn("Interrupted. The story keeps every turn that had finished.")
            raise typer.Exit(INTERRUPTED) from None


app = typer.Typer(
    cls=_Commands,
    help="Turn a conversation into pictures whose characters stay themselves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def tell(
    file: Annotated[Path, Argument(help="Text with a turn on each line, or JSON dialogues.")],
    out: Annotated[Path | None, Option(help="Write OUT/<story>/turn<K>.png and a contact sheet.")] = None,
    name: Annotated[str | None, Option("--story", help="Add the script to this story.")] = None,
    models: Models = None,
    llm: Llm = None,
    seed: Seed = None,
    home: Home = None,
    device: Device = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Play a script. Run again, it resumes."""
    text = read_text(file)
    try:
        scripts = read_script(text, file.stem, file.suffix.lower() == ".json")
    except InputError as error:
        raise InputError(f"Cannot play {file}: {str(error).rstrip('.')}.") from None
    if name is not None and len(scripts) > 1:
        raise InputError(f"{file} holds {len(scripts)} dialogues, each a story of its own, so --story cannot apply.")
    theater = Theater(models, llm, home, seed=seed, device=device, plan_only=plan_only)
    stories = [(theater.story(own if name is None else name), lines) for own, lines in scripts.items()]
    for story, lines in stories:
        album = Album(out, story.name) if out and not plan_only else None
        with ProgressBar() as bar:
            for frame in story.tell(lines, chapter=None if name is None else file.name, on_progress=bar.update):
                bar.clear()
                show(replace(frame, path=album.add(frame)) if album else frame, as_json)
        for sheet in album.write_sheets() if album else []:
            warn(f"Contact sheet: {sheet}")


@app.command()
def say(
    text: Annotated[str, Argument(help="What to draw or change.")],
    name: StoryName = "default",
    models: Models = None,
    llm: Llm = None,
    seed: Seed = None,
    home: Home = None,
    device: Device = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Play one turn."""
    _say(Theater(models, llm, home, seed=seed, device=device, plan_only=plan_only).story(name), text, as_json)


@app.command()
def chat(
    name: StoryName = "default",
    models: Models = None,
    llm: Llm = None,
    seed: Seed = None,
    home: Home = None,
    device: Device = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Talk, a turn on each line, until "exit" or Ctrl-D."""
    story = Theater(models, llm, home, seed=seed, device=device, plan_only=plan_only).story(name)
    for text in _typed():
        try:
            _say(story, text, as_json)
        except TheaterError as error:
            if not sys.stdin.isatty():  # later lines were written on the belief that this one worked
                raise
            warn(f"Error: {error}")


@app.command()
def check(
    file: Annotated[Path, Argument(help="A book or a model's reply; in a .jsonl file, one on each line.")],
    as_json: AsJson = False,
) -> None:
    """Read and repair a book."""
    text = read_text(file)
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


@app.command()
def history(name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """List a story's turns."""
    for frame in _existing(name, home).history():
        show(frame, as_json)


@app.command()
def undo(name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """Step back one turn."""
    show(_existing(name, home).undo(), as_json)


@app.command()
def cast(name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """List everyone whom a story remembers."""
    for member in _existing(name, home).cast.values():
        if as_json:
            show_json(asdict(member))
        else:
            who = ", ".join(filter(None, [member.name, member.look]))
            typer.echo(printable(f"{member.id}  {who}{'' if member.on_stage else ' (away)'}  {member.reference or ''}"))


@app.command()
def stories(home: Home = None, as_json: AsJson = False) -> None:
    """List the stories."""
    for name in Theater(home=home).stories():
        typer.echo(json.dumps({"story": name}) if as_json else printable(name))


def _say(story: Story, text: str, as_json: bool) -> None:
    with ProgressBar() as bar:
        frame = story.say(text, on_progress=bar.update)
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


def _existing(name: str, home: Path | None) -> Story:
    theater = Theater(home=home)
    if name not in (names := theater.stories()):
        known = f"The newest: {', '.join(map(repr, names[-5:]))}. Choose with --story." if names else "It has none."
        raise InputError(f"There is no story called {name!r} in {theater.home}. {known}")
    return theater.story(name)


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
