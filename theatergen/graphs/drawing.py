"""The nodes that make a turn's picture: rehearsal, performance, critic and judge."""

from langgraph.runtime import Runtime

from theatergen.agents.screenwriter import Rejection
from theatergen.book.scenes import place_of
from theatergen.graphs import tasks
from theatergen.graphs.state import Crew, Drawn, TurnState, Update
from theatergen.memory.ledger import Ledger
from theatergen.memory.picture import Picture
from theatergen.memory.records import Turn
from theatergen.renderers.job import Earlier, Job, Progress
from theatergen.tools.meter import RECEIPT, UNUSED, Usage

MOST_RETAKES = 1


def rehearsal(state: TurnState, runtime: Runtime[Crew]) -> Update:
    crew, job = runtime.context, _job(state, runtime.context.ledger)
    crew.report(Progress("rehearsal", book=job.book))
    rehearsed, usage = crew.run(tasks.rehearse, job)
    return {"job": job.model_copy(update={"usage": usage}), "rehearsed": rehearsed}


def performance(state: TurnState, runtime: Runtime[Crew]) -> Update:
    crew, job = runtime.context, state.job
    assert job and state.rehearsed
    if guest := crew.extensions.renderer:  # the user's code stays in the user's process
        picture, usage = tasks.perform(crew.bench, job, state.rehearsed, guest)
    else:
        picture, usage = crew.run(tasks.perform, job, state.rehearsed)
    return {"job": job.model_copy(update={"usage": usage}), "picture": _billed(picture, usage)}


def critic(state: TurnState, runtime: Runtime[Crew]) -> Update:
    """Send a faulty frame back once, and keep the better of the two."""
    crew, picture, job = runtime.context, state.picture, state.job
    assert crew.tools and picture and job
    tools = crew.tools()
    if not (tools.models.recipe.critic and picture.repainted):
        return {}
    faults = crew.run(tasks.criticise, job, picture)
    reviewed = (*state.reviewed, picture.with_faults(faults))
    if faults and len(reviewed) <= MOST_RETAKES and tools.meter.allows(job.usage, 1):
        strays = (*job.strays, *(fault.box for fault in faults if fault.box and fault.id is None))
        again = job.model_copy(update={"retake": len(reviewed), "strays": strays})
        return {"reviewed": reviewed, "job": again, "picture": None}
    return {"reviewed": (), "picture": _billed(min(reviewed, key=lambda one: len(one.faults)), job.usage)}


def judge(state: TurnState, runtime: Runtime[Crew]) -> Update:
    """What the user's critics find goes back to the Screenwriter once, and the better picture is kept."""
    crew, picture = runtime.context, state.picture
    assert crew.tools and picture and state.staged and state.rehearsed and state.job
    usage = state.job.usage
    crew.report(Progress("judge"))
    picture, answered = crew.extensions.judged(picture, crew.cache.images.get(picture.image), state.staged.book)
    if state.drawn and not answered:  # unjudged, it would seem the better
        return _kept(state.drawn, usage)
    findings = [fault.subject for fault in picture.faults if fault.kind == "finding"]
    drawn = Drawn(staged=state.staged, rehearsed=state.rehearsed, picture=picture, repairs=state.repairs)
    affordable = crew.tools().meter.allows(usage, len(state.staged.book.ids) + 2)  # new looks, a backdrop and a frame
    if findings and state.reply and affordable and not (state.drawn or state.retry):
        reason = f"It was drawn, and a viewer objects: {' '.join(findings)} Reword the look or action so that it shows."
        rejected = (Rejection(reply=state.reply, reason=reason),)
        return {"drawn": drawn, "rejected": rejected, "plan": None, "staged": None, "picture": None, "repairs": ()}
    return _kept(min(state.drawn or drawn, drawn, key=lambda one: len(one.picture.faults)), usage)


def _kept(drawn: Drawn, usage: Usage) -> Update:
    return {**dict(drawn), "picture": _billed(drawn.picture, usage)}


def _billed(picture: Picture, usage: Usage) -> Picture:
    """With a note of all that the turn paid for, pictures that were not kept included."""
    notes = [note for note in picture.notes if not note.startswith(RECEIPT)]
    return picture.model_copy(update={"notes": (*notes, str(usage))}) if usage.calls else picture


def _job(state: TurnState, ledger: Ledger) -> Job:
    assert state.staged
    book, retry = state.staged.book, state.retry
    parent = retry.over if retry else state.parent
    visit = parent
    if parent and parent.picture and parent.book.background == book.background:
        place = parent.picture.place
    else:
        place = place_of(book.background, ledger.places(state.parent))
        visit = ledger.last_at(parent, place)
    return Job(
        book=book,
        cast=state.staged.cast,
        seed=state.seed,
        turn=state.number,
        place=place,
        attempt=retry.attempt if retry else 0,
        again=retry.who if retry else frozenset(),
        previews=state.previews,
        parent=_earlier(parent),
        visit=_earlier(visit),
        usage=state.job.usage if state.job else UNUSED,
    )


def _earlier(turn: Turn | None) -> Earlier | None:
    return Earlier(book=turn.book, picture=turn.picture) if turn and turn.picture else None
