"""The command that makes a whole storyboard."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from theatergen import BoardPlan, InputError, Story, Theater
from theatergen.boards import FRAMES, Source
from theatergen.book.storyboard import MOST_FRAMES
from theatergen.cluster.cluster import Cluster
from theatergen.interfaces.cli.files import read_scripts, read_text
from theatergen.interfaces.cli.options import AsJson, Device, Home, Judge, Llm, Models, PlanOnly, Ray, Seed
from theatergen.interfaces.cli.playing import OnFrame, Run
from theatergen.interfaces.cli.terminal import ProgressBar, printable, show_json
from theatergen.interfaces.cli.turns import FrameShape
from theatergen.renderers.job import Report

TITLE = 60  # characters of a premise that name its story


def board(
    file: Annotated[
        Path | None, Argument(help="A script, as for tell, with a frame for each line. With --frames, a story.")
    ] = None,
    premise: Annotated[str | None, Option(help="What the story is about, for the playwright.")] = None,
    frames: Annotated[int | None, Option(help="How many the playwright plans.", show_default=str(FRAMES))] = None,
    plan: Annotated[Path | None, Option(help="Draw a plan that --propose wrote, corrected or not.")] = None,
    propose: Annotated[bool, Option("--propose", help="Write the plan to stdout, for a review, and stop.")] = False,
    renderer: Annotated[
        str | None, Option(help="storybooth or theater.", show_default="storybooth for a new cast")
    ] = None,
    out: Annotated[Path | None, Option(help="Write OUT/<story>/turn<K>.png and a contact sheet.")] = None,
    name: Annotated[str | None, Option("--story", help="Add the board to this story, as an episode.")] = None,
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
    """Plan and draw a whole storyboard. Run again, it resumes."""
    sources = _sources(file, premise, plan, frames, name)
    if propose and len(sources) > 1:
        raise InputError(f"{file} holds {len(sources)} dialogues, and --propose writes one plan.")
    theater = Theater(models, llm, home, seed=seed, device=device, plan_only=plan_only, judge=judge, ray=ray)
    # A board that names its own story starts it, whatever was told under that name before.
    parent, path = 0 if name is None else None, file or plan
    chapter = path.name if path else None
    if propose:
        ((own, source),) = sources.items()
        with closing(theater), ProgressBar() as bar:
            story = theater.story(own)
            proposed = story.propose_board(source, frames, shape=shape, parent=parent, on_progress=bar.update)
        show_json(proposed.to_dict(), indent=None if as_json else 2)
        return

    def play(story: Story, source: Source, on_frame: OnFrame, on_progress: Report) -> str:
        story.board(
            source,
            frames,
            renderer=renderer,
            shape=shape,
            chapter=chapter,
            parent=parent,
            on_frame=on_frame,
            on_progress=on_progress,
        )
        return f"To go on with it, or to export it, give --story {shlex.quote(story.name)}"

    Run(theater, None if ray is None else Cluster(ray, device), out, as_json).play(sources, play)


def _sources(
    file: Path | None, premise: str | None, plan: Path | None, frames: int | None, name: str | None
) -> dict[str, Source]:
    """What each story is made from."""
    if [file, premise, plan].count(None) != 2:
        raise InputError("Give one of FILE, --premise and --plan.")
    if plan:
        return {plan.stem if name is None else name: BoardPlan.read(read_text(plan))}
    if not file:
        return {_title(premise or "") if name is None else name: premise or ""}
    if frames is not None and file.suffix.lower() != ".json":
        return {file.stem if name is None else name: read_text(file)}
    scripts = read_scripts(file, name)
    for own, lines in scripts.items():
        if len(lines) > MOST_FRAMES:
            raise InputError(f"{own!r} has {len(lines):,} turns, and a storyboard has at most {MOST_FRAMES} frames.")
    return dict(scripts)


def _title(premise: str) -> str:
    words = " ".join(printable(premise).split())
    return words if 0 < len(words) <= TITLE else f"{words[:TITLE].rsplit(' ', 1)[0]}…"
