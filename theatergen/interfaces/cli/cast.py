"""Commands on a story's cast."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from theatergen import CastMember, InputError, Story, Theater
from theatergen.interfaces.cli.options import AsJson, Device, Home, Models, PlanOnly, StoryName, existing
from theatergen.interfaces.cli.terminal import printable, show_json, warn

Who = Annotated[str, Argument(help="A name, an id, or a kind of which there is only one.")]
Photos = Annotated[list[Path], Argument(help="One or more pictures of the same character.")]
Look = Annotated[str, Option(help='What it is, and which if there are several: "the brown dog on the left".')]

app = typer.Typer()


@app.callback(invoke_without_command=True)
def cast(context: typer.Context, name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """List everyone whom a story remembers, or change its cast."""
    if not context.invoked_subcommand:
        for member in existing(Theater(home=home), name).cast.values():
            _show(member, as_json)
    elif any(getattr(context.get_parameter_source(option), "name", "") == "COMMANDLINE" for option in context.params):
        raise InputError(f"Put the options after `cast {context.invoked_subcommand}`.")


@app.command()
def add(
    called: Annotated[str, Argument(metavar="NAME")],
    photos: Photos,
    look: Look = "",
    name: StoryName = "default",
    models: Models = None,
    home: Home = None,
    device: Device = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Cast a person, pet or product from photos."""
    story = Theater(models, home=home, device=device, plan_only=plan_only).story(name)
    _show_cast_from_photos(story.cast.add(called, *photos, look=look), story, as_json)


@app.command()
def recast(
    who: Who,
    photos: Photos,
    look: Look = "",
    name: StoryName = "default",
    models: Models = None,
    home: Home = None,
    device: Device = None,
    plan_only: PlanOnly = False,
    as_json: AsJson = False,
) -> None:
    """Give a character new photos to be drawn from."""
    story = existing(Theater(models, home=home, device=device, plan_only=plan_only), name)
    _show_cast_from_photos(story.cast.recast(who, *photos, look=look), story, as_json)


@app.command()
def rename(who: Who, new_name: str, name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """Give a character a name, or another one."""
    _show(existing(Theater(home=home), name).cast.rename(who, new_name), as_json)


@app.command()
def borrow(
    who: Who,
    source: Annotated[str, Option("--from", help="The story that the character is in.")],
    called: Annotated[str | None, Option("--as", help="Its name in this story.")] = None,
    name: StoryName = "default",
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Bring in a character from another story."""
    theater = Theater(home=home)
    _show(theater.story(name).cast.borrow(existing(theater, source).cast, who, called), as_json)


def _show_cast_from_photos(member: CastMember, story: Story, as_json: bool) -> None:
    for note in story.history()[-1].repairs:
        warn(note)
    _show(member, as_json)


def _show(member: CastMember, as_json: bool) -> None:
    if as_json:
        show_json(asdict(member))
        return
    who = ", ".join(filter(None, [member.name, member.look]))
    picture = member.reference or next(iter(member.photos), "")
    typer.echo(printable(f"{member.id}  {who}{'' if member.on_stage else ' (away)'}  {picture}"))
