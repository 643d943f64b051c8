"""All that a turn or a board does with the image models, in pieces that can be sent to another machine.

Each imports its renderer when it runs, because that loads torch, which the sender does without.
"""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from theatergen.book.model import Book, Cast
from theatergen.book.scenes import unwanted
from theatergen.book.verdict import Fault
from theatergen.memory.cache import Cache
from theatergen.memory.picture import Picture
from theatergen.renderers.job import Job, Progress, Rehearsed, Report
from theatergen.renderers.shot import Renderer
from theatergen.renderers.storybooth.job import BoardJob, Panel
from theatergen.tools.meter import Usage

if TYPE_CHECKING:
    from theatergen.renderers.sitting import Sitter
    from theatergen.tools.toolbox import Toolbox


class Bench(NamedTuple):
    """What a task finds wherever it runs."""

    tools: "Toolbox"
    cache: Cache
    report: Report


def rehearse(bench: Bench, job: Job) -> tuple[Rehearsed, Usage]:
    from theatergen.renderers.reference.rehearsal import ReferenceRehearsal
    from theatergen.renderers.rehearsal import Rehearsal

    with bench.tools.exclusive(job.usage) as tools:
        kind = ReferenceRehearsal if tools.models.redraws else Rehearsal
        return kind(tools, bench.cache, job, bench.report).run(), tools.meter.usage


def perform(bench: Bench, job: Job, rehearsed: Rehearsed, guest: Renderer | None = None) -> tuple[Picture, Usage]:
    from theatergen.renderers.guest import GuestPerformance
    from theatergen.renderers.performance import Performance
    from theatergen.renderers.reference.performance import ReferencePerformance
    from theatergen.renderers.reference.scenery import ReferenceScenery
    from theatergen.renderers.scenery import Scenery

    with bench.tools.exclusive(job.usage) as tools:
        kind, scenery = (ReferencePerformance, ReferenceScenery) if tools.models.redraws else (Performance, Scenery)
        given = tools, bench.cache, job, bench.report
        return (GuestPerformance(*given, guest) if guest else kind(*given)).run(rehearsed, scenery), tools.meter.usage


def criticise(bench: Bench, job: Job, picture: Picture) -> list[Fault]:
    from theatergen.agents.critic import Plan, review
    from theatergen.renderers.performance import Performance

    with bench.tools.exclusive() as tools:
        bench.report(Progress("critic"))
        meant = Performance(tools, bench.cache, job, bench.report).composite(picture.cutouts, picture.backdrop)
        plan = Plan(job.book, meant.image, meant.parts, meant.spots, unwanted(job.book, job.cast))
        return review(tools, bench.cache.images.get(picture.image), plan, picture.repainted)


def draw_window(bench: Bench, job: BoardJob, done: Sequence[Panel]) -> list[Panel]:
    """The panels after `done` that StoryBooth draws at once."""
    from theatergen.renderers.storybooth.renderer import draw_board, windows

    stop = next(one.stop for one in windows(job.books, bench.tools.models.booth.window) if one.stop > len(done))
    return list(islice(draw_board(bench.tools, bench.cache, job, bench.report, done), stop - len(done)))


def criticise_panel(bench: Bench, picture: Picture, book: Book, cast: Cast) -> list[Fault]:
    from theatergen.renderers.storybooth.faults import panel_faults

    with bench.tools.exclusive() as tools:
        return panel_faults(tools, bench.cache.images.get(picture.image), book, cast)


def find_sitter(bench: Bench, photo: Image.Image, look: str, name: str) -> "Sitter":
    from theatergen.renderers.sitting import sitter

    with bench.tools.exclusive() as tools:
        return sitter(tools, photo, look, name)
