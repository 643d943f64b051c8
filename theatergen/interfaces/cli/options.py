"""The options that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from theatergen import InputError

if TYPE_CHECKING:
    from theatergen import Story, Theater

StoryName = Annotated[str, Option("--story", help="The story's name.")]
Models = Annotated[
    str | None,
    Option(help="A set that `theatergen models` lists, or a TOML file.", show_default="what fits the hardware"),
]
Llm = Annotated[str | None, Option(help="pocket, openai:MODEL or hf:REPO.", show_default="the model set's own")]
Judge = Annotated[str | None, Option(help="openai:MODEL, a vision model that judges actions and expressions.")]
Seed = Annotated[int | None, Option(help="The same seed gives the same pictures.", show_default="the story's own")]
Home = Annotated[Path | None, Option(envvar="THEATERGEN_HOME", help="Where stories are kept.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps.", show_default="the fastest")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on a Ray cluster: local, auto or its head's HOST:PORT.")
]
PlanOnly = Annotated[bool, Option("--plan-only", help="Make and keep the books, and draw nothing.")]
AsJson = Annotated[bool, Option("--json", help="Write one line of JSON for each result.")]


def existing(theater: "Theater", name: str) -> "Story":
    """The story that `--story` names, for commands that cannot start one."""
    if name not in (names := theater.stories()):
        known = f"The newest: {', '.join(map(repr, names[-5:]))}. Choose with --story." if names else "It has none."
        raise InputError(f"There is no story called {name!r} in {theater.home}. {known}")
    return theater.story(name)
