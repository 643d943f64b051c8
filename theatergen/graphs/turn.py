"""The turn graph: screenwriter → validate_book → repair_layout → rehearsal → performance → critic → commit."""

from functools import cache
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from theatergen.agents.screenwriter import RECENT_TURNS, Brief, InvalidReplyError, Rejection
from theatergen.book import cues, layout, sense
from theatergen.book.decency import refuse_abuse
from theatergen.book.directing import apply_cues, identify
from theatergen.book.model import Book, Stage
from theatergen.book.scenes import place_of, unwanted
from theatergen.errors import BookError, LLMError
from theatergen.graphs.state import Crew, Retry, TurnState
from theatergen.memory.ledger import Ledger
from theatergen.memory.records import Outcome, Turn
from theatergen.renderers.job import Drawn, Job, Progress

MOST_DRAFTS, MOST_RETAKES = 3, 1
UNCHANGED = "Nothing in the picture changes."
Update = dict[str, Any]


def screenwriter(state: TurnState, runtime: Runtime[Crew]) -> Update:
    crew = runtime.context
    if len(state.rejected) == MOST_DRAFTS:
        raise LLMError(
            f"The Screenwriter gave no usable answer in {MOST_DRAFTS} tries. "
            f"The last: {state.rejected[-1].reason} Try other words, or another model."
        )
    crew.report(Progress("screenwriter"))
    recent = tuple(turn.text for turn in crew.ledger.lineage(state.parent, RECENT_TURNS) if turn.text)
    brief = Brief(stage=state.stage, text=state.text, recent=recent, prose=state.prose, rejected=state.rejected)
    try:
        draft = crew.screenwriter().write(brief)
    except InvalidReplyError as error:
        return {"rejected": (*state.rejected, error.rejection)}
    return {"plan": draft.plan, "reply": draft.reply}


def validate_book(state: TurnState, runtime: Runtime[Crew]) -> Update:
    assert state.plan
    try:
        if isinstance(state.plan, Book):
            staged, repairs = sense.cast_book(state.stage, state.plan)
        elif aside := _aside(state, state.plan, runtime.context.ledger):
            return aside
        else:
            staged, repairs = apply_cues(state.stage, state.plan.cues), []
        book, more = sense.validate_book(staged.book)
        refuse_abuse(staged)
    except BookError as error:
        return _sent_back(state, error)
    if state.prose and book == state.stage.book:
        return {"outcome": Outcome(turn=state.parent, reply=UNCHANGED)}
    return {"staged": staged.model_copy(update={"book": book}), "repairs": (*state.repairs, *repairs, *more)}


def repair_layout(state: TurnState) -> Update:
    assert state.staged
    try:
        book, repairs = layout.repair_layout(state.staged.book, settled=state.stage.book.characters)
    except BookError as error:
        return _sent_back(state, error)
    return {"staged": state.staged.model_copy(update={"book": book}), "repairs": (*state.repairs, *repairs)}


def rehearsal(state: TurnState, runtime: Runtime[Crew]) -> Update:
    crew = runtime.context
    crew.report(Progress("rehearsal"))
    assert crew.tools
    with crew.tools().exclusive() as tools:
        from theatergen.renderers.rehearsal import Rehearsal  # torch, which planning does without

        return {"rehearsed": Rehearsal(tools, crew.cache, _job(state, crew.ledger), crew.report).run()}


def performance(state: TurnState, runtime: Runtime[Crew]) -> Update:
    from theatergen.renderers.performance import Performance

    crew = runtime.context
    assert crew.tools and state.rehearsed
    with crew.tools().exclusive() as tools:
        return {"picture": Performance(tools, crew.cache, _job(state, crew.ledger), crew.report).run(state.rehearsed)}


def critic(state: TurnState, runtime: Runtime[Crew]) -> Update:
    """Send a faulty frame back once, and keep the better of the two."""
    from theatergen.agents.critic import Plan, review
    from theatergen.renderers.performance import Performance

    crew, picture = runtime.context, state.picture
    assert crew.tools and picture
    with crew.tools().exclusive() as tools:
        if not (tools.models.recipe.critic and picture.repainted):
            return {}
        crew.report(Progress("critic"))
        job = _job(state, crew.ledger)
        meant = Performance(tools, crew.cache, job, crew.report).composite(picture.cutouts, picture.backdrop)
        plan = Plan(job.book, meant.image, meant.parts, meant.spots, unwanted(job.book, job.cast))
        faults = review(tools, crew.cache.images.get(picture.image), plan, picture.repainted)
    reviewed = (*state.reviewed, picture.model_copy(update={"faults": (*picture.faults, *faults)}))
    again = faults and len(reviewed) <= MOST_RETAKES
    return {"reviewed": reviewed, "picture": None if again else min(reviewed, key=lambda one: len(one.faults))}


def commit(state: TurnState, runtime: Runtime[Crew]) -> Update:
    """The only node that writes to the story."""
    runtime.context.report(Progress("commit"))
    outcome, cast = state.outcome, None
    if not outcome:
        assert state.staged
        cast = (state.rehearsed or state.staged).cast
        turn = Turn(
            parent=state.parent.id if state.parent else None,
            number=state.number,
            text=state.text,
            book=state.staged.book,
            focus=state.staged.focus,
            repairs=state.repairs,
            attempt=state.retry.attempt if state.retry else 0,
            picture=state.picture,
        )
        outcome = Outcome(turn=turn)
    runtime.context.ledger.commit(state.key, state.head, outcome, cast, state.seed)
    return {"outcome": outcome}


def _aside(state: TurnState, direction: cues.Direction, ledger: Ledger) -> Update | None:
    """What becomes of a direction that is words, an undo or a retry."""
    rewinds = [cue for cue in direction.cues if isinstance(cue, cues.Rewind) and not state.prose]
    if any(isinstance(cue, cues.CharacterCue | cues.Scenery) for cue in direction.cues):
        if rewinds:
            raise BookError(f"`{rewinds[0].cue}` must be the only cue. Give the changes that reach the goal instead.")
        return None
    last = state.parent
    if not rewinds:
        words = " ".join(cue.text for cue in direction.cues if isinstance(cue, cues.Reply))
        return {"outcome": Outcome(turn=last, reply=words or UNCHANGED)}
    if not last:
        return {"outcome": Outcome(turn=None, reply="There is no picture yet.")}
    before = ledger.turn(last.parent)
    if rewinds[0].cue == "undo":
        return {"outcome": Outcome(turn=before)}
    refuse_abuse(state.stage)
    who = rewinds[0].who
    again = frozenset([identify(state.stage, who)] if who else state.stage.book.ids)
    if not again <= {*state.stage.book.ids}:
        raise BookError(f"{who!r} is not in the picture, so it cannot be drawn again.")
    return {
        "parent": before,
        "text": last.text,
        "staged": _without_new_references(state.stage, again, ledger.stage(before)),
        "retry": Retry(attempt=last.attempt + 1, who=again, over=last if who else None),
        "repairs": last.repairs,
    }


def _without_new_references(stage: Stage, ids: frozenset[int], before: Stage) -> Stage:
    """Whoever got a look in the turn that is tried again is drawn anew, and the others stay themselves."""
    cast = dict(stage.cast)
    for id in ids:
        if not (old := before.cast.get(id)) or cast[id].reference != old.reference:
            cast[id] = cast[id].undrawn(wholly=cast[id].first_reference != (old and old.first_reference))
    return stage.model_copy(update={"cast": cast})


def _sent_back(state: TurnState, error: BookError) -> Update:
    if not state.reply:
        raise error
    rejected = (*state.rejected, Rejection(reply=state.reply, reason=str(error)))
    return {"rejected": rejected, "plan": None, "staged": None, "repairs": ()}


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
        retake=len(state.reviewed),
        strays=tuple(f.box for picture in state.reviewed for f in picture.faults if f.box and f.id is None),
        parent=_drawn(parent),
        visit=_drawn(visit),
    )


def _drawn(turn: Turn | None) -> Drawn | None:
    return Drawn(book=turn.book, picture=turn.picture) if turn and turn.picture else None


def _to_plan(state: TurnState) -> Literal["screenwriter", "validate_book"]:
    return "validate_book" if state.plan else "screenwriter"


def _after_validation(state: TurnState) -> Literal["screenwriter", "repair_layout", "commit"]:
    return "commit" if state.outcome else "repair_layout" if state.staged else "screenwriter"


def _after_repair(state: TurnState, runtime: Runtime[Crew]) -> Literal["screenwriter", "rehearsal", "commit"]:
    return "screenwriter" if not state.staged else "rehearsal" if runtime.context.tools else "commit"


def _after_review(state: TurnState) -> Literal["performance", "commit"]:
    return "commit" if state.picture else "performance"


@cache
def turn_graph() -> CompiledStateGraph[TurnState, Crew, TurnState, TurnState]:
    graph = StateGraph(TurnState, context_schema=Crew)
    for node in (screenwriter, validate_book, repair_layout, rehearsal, performance, critic, commit):
        graph.add_node(node)
    graph.add_conditional_edges(START, _to_plan)
    graph.add_conditional_edges("screenwriter", _to_plan)
    graph.add_conditional_edges("validate_book", _after_validation)
    graph.add_conditional_edges("repair_layout", _after_repair)
    graph.add_edge("rehearsal", "performance")
    graph.add_edge("performance", "critic")
    graph.add_conditional_edges("critic", _after_review)
    graph.add_edge("commit", END)
    # The ledger is the memory. Without `False`, a host graph would lend this one its checkpointer.
    return graph.compile(checkpointer=False, name="turn")
