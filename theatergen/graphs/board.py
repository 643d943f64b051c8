"""The storyboard graph: plan → review → render → critic → commit, and back to render until every frame is in.

It keeps no checkpoints. The language model's answers, the reviewed plan and each frame are in the ledger under keys
of what was asked, so the same request finds its own place again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from pydantic import Field

from theatergen.agents.playwright import Playwright, Writer, synopsis
from theatergen.book.model import Box, Cast, Frozen, Stage
from theatergen.book.scenes import Shape, reshaped
from theatergen.book.script import Line
from theatergen.book.storyboard import MOST_FRAMES, BoardPlan, Sketch
from theatergen.graphs import tasks
from theatergen.graphs.aside import played_aside
from theatergen.graphs.sketching import checked, from_script, settled
from theatergen.graphs.state import MOST_PLANS, Crew, TurnState, Update, until_committed
from theatergen.graphs.turn import AFTER_OFFLOADING
from theatergen.memory.cache import digest
from theatergen.memory.ledger import Ledger
from theatergen.memory.paging import leaves, view
from theatergen.memory.picture import Picture
from theatergen.memory.records import Outcome, PageEdit, Turn
from theatergen.renderers.job import Progress
from theatergen.renderers.storybooth.job import BoardJob, Panel

STORYBOOTH = "storybooth"
MOST_STEPS = 3 * (MOST_FRAMES + MOST_PLANS) + 2


class BoardState(Frozen):
    plan_key: str  # stands for the start and the language model
    key: str  # stands for those, and for all else but the plan that decides the pictures
    seed: int
    start: Turn | None  # the turn that the board follows
    follows: str | None = None  # the bookmark of that turn, if it was not chosen but was just the present one
    premise: str = ""
    frames: int = 0  # to make of the premise
    script: tuple[Line, ...] = ()
    shape: Shape | None = None
    renderer: str = ""
    proposing: bool = False  # stop after the plan
    plan: BoardPlan | None = None
    staging: BoardPlan | None = None  # the plan after its review, with ids that are free in the story
    done: tuple[Turn, ...] = ()
    # The frame in hand.
    picture: Picture | None = None
    cast: Cast = Field(default_factory=dict)  # those who are in it, with their references

    @property
    def sketch(self) -> Sketch:
        assert self.staging
        return self.staging.frames[len(self.done)]


@dataclass
class Production:
    """What one run of the graph works with."""

    crew: Crew
    writer: Callable[[], Writer]
    reviewer: Callable[[BoardPlan], BoardPlan] | None = None
    on_turn: Callable[[Turn], object] = lambda _: None
    panels: Iterator[Panel] | None = field(default=None, init=False)  # StoryBooth draws several at a time


def plan(state: BoardState, runtime: Runtime[Production]) -> Update:
    crew, ledger = runtime.context.crew, runtime.context.crew.ledger
    stage = ledger.stage(state.start)
    if state.plan:
        return {"plan": checked(state.plan, stage.cast, crew)}
    if state.shape:
        stage = stage.model_copy(update={"book": reshaped(stage.book, state.shape)})
    if state.script:
        key = digest(state.plan_key, state.start and state.start.number, stage.book.to_dict())
        sketches = from_script(state.script, stage, key, crew)
    else:
        so_far = synopsis([page.caption for page in leaves(ledger, state.start)])
        sketches = Playwright(
            runtime.context.writer,
            lambda key, make: ledger.recall(digest(state.plan_key, key), make),
            partial(settled, crew),
            stage,
            so_far,
        ).write(state.premise, state.frames)
    frames, total = list[Sketch](), len(state.script) or state.frames
    crew.report(Progress("plan", done=0, total=total))
    for sketch in sketches:
        frames.append(sketch)
        crew.report(Progress("plan", done=len(frames), total=total))
    return {"plan": BoardPlan.of(frames, stage.cast)}


def review(state: BoardState, runtime: Runtime[Production]) -> Update:
    """Settles the plan, and finds the frames of it that an earlier run finished."""
    assert state.plan
    plan, crew, reviewer = state.plan, runtime.context.crew, runtime.context.reviewer
    if state.follows:  # from now on there is a plan to keep to, wherever the story goes
        crew.ledger.label(state.follows, state.start)
    if reviewer:

        def reviewed() -> str:
            cast = crew.ledger.stage(state.start).cast
            return checked(reviewer(plan), cast, crew).model_dump_json()

        plan = BoardPlan.read(crew.ledger.recall(digest(state.plan_key, "review", plan.to_dict()), reviewed))
    key, done = digest(state.key, plan.to_dict()), list[Turn]()
    while (outcome := crew.ledger.finished(digest(key, len(done)))) and outcome.turn:
        done.append(outcome.turn)
        runtime.context.on_turn(outcome.turn)
    first = crew.ledger.turn(done[0].parent) if done else _parent(state, crew.ledger, crew.ledger.head())
    return {"plan": plan, "staging": plan.beside(crew.ledger.stage(first).cast), "key": key, "done": tuple(done)}


def render(state: BoardState, runtime: Runtime[Production]) -> Update:
    production, crew, sketch = runtime.context, runtime.context.crew, state.sketch
    assert state.plan
    crew.report(Progress("render", done=len(state.done), total=len(state.plan.frames), book=sketch.book))
    parent = _parent(state, crew.ledger, crew.ledger.head())
    before = crew.ledger.stage(parent)
    stage = sketch.stage(before.cast)
    picture, cast = None, stage.cast
    if crew.tools and state.renderer == STORYBOOTH:
        panels, production.panels = production.panels or _panels(state, crew), None  # one that fails is spent
        panel, production.panels = next(panels), panels
        picture, cast = panel.picture, _with_references(stage, panel.cast)
    elif crew.tools:
        turn = TurnState(
            key=state.key,
            seed=state.seed,
            head=parent,
            parent=parent,
            stage=before,
            text=sketch.caption,
            plan=sketch.book,
            staged=stage,
        )
        outcome, drawn = played_aside(turn, crew)
        assert outcome.turn and drawn is not None
        picture, cast = outcome.turn.picture, drawn
    return {"picture": picture, "cast": {id: cast[id] for id in sketch.book.ids}}


def critic(state: BoardState, runtime: Runtime[Production]) -> Update:
    """For StoryBooth's frames, which cannot be drawn again alone. The others met the critics in the turn graph."""
    crew, picture, book = runtime.context.crew, state.picture, state.sketch.book
    if not (crew.tools and picture and state.renderer == STORYBOOTH):
        return {}
    crew.report(Progress("critic"))
    if crew.tools().models.recipe.critic:
        picture = picture.with_faults(crew.run(tasks.criticise_panel, picture, book, state.cast))
    return {"picture": crew.extensions.judged(picture, crew.cache.images.get(picture.image), book)[0]}


def commit(state: BoardState, runtime: Runtime[Production]) -> Update:
    """The only node that adds to the story. A frame is a turn like any other."""
    crew = runtime.context.crew
    crew.report(Progress("commit"))
    update = until_committed(lambda: _committed(state, crew))
    if "done" in update:
        runtime.context.on_turn(update["done"][-1])
    else:
        runtime.context.panels = None
    return update | {"picture": None, "cast": {}}


def _committed(state: BoardState, crew: Crew) -> Update:
    assert state.plan
    ledger, sketch, picture, key = crew.ledger, state.sketch, state.picture, digest(state.key, len(state.done))
    if (outcome := ledger.finished(key)) and outcome.turn:  # by another run of the same board
        return {"done": (*state.done, outcome.turn)}
    head = ledger.head()
    parent, last = _parent(state, ledger, head), state.done[-1] if state.done else state.start
    cast = ledger.stage(parent).cast
    if not state.done and (staging := state.plan.beside(cast)) != state.staging:
        return {"staging": staging}  # someone has joined the story since it was planned
    if picture and parent and not (last and view(last) == view(parent)):
        whole = Box(0, 0, *crew.cache.images.get(picture.image).size)
        picture = picture.model_copy(update={"repainted": (whole,)})
    turn = Turn(
        parent=parent.id if parent else None,
        number=parent.number + 1 if parent else 1,
        text=sketch.caption,
        book=sketch.book,
        focus=tuple(sketch.book.ids),
        repairs=sketch.repairs,
        attempt=0,
        picture=picture,
        page=PageEdit(do="add"),
    )
    ledger.commit(key, head, Outcome(turn=turn), _whole_cast(state, cast) | state.cast, state.seed)
    if state.follows and not state.done:
        ledger.label(digest(state.follows, "begun"), turn)
    return {"done": (*state.done, turn)}


def _parent(state: BoardState, ledger: Ledger, head: Turn | None) -> Turn | None:
    """Turns that others have made meanwhile stay, and the board goes on after them. Only a new version branches."""
    last = state.done[-1] if state.done else state.start
    if not state.done and (not state.follows or ledger.finished(digest(state.follows, "begun"))):
        return last
    return head if last is None or ledger.leads(last, head) else last


def _whole_cast(state: BoardState, cast: Cast) -> Cast:
    """Everyone joins with the first frame, so that no turn between two frames can take their ids."""
    assert state.staging
    return {id: role.played_by({}) for id, role in state.staging.cast.items()} | cast


def _panels(state: BoardState, crew: Crew) -> Iterator[Panel]:
    assert state.staging
    known, stage = crew.ledger.stage(state.start).cast, crew.ledger.stage
    cast = {id: role.played_by(known) for id, role in state.staging.cast.items()}
    job = BoardJob(books=tuple(frame.book for frame in state.staging.frames), cast=cast, seed=state.seed)
    done = [Panel(picture=turn.picture, cast=stage(turn).cast) for turn in state.done if turn.picture]
    while len(done) < len(job.books):
        done += (panels := crew.run(tasks.draw_window, job, done))
        yield from panels


def _with_references(stage: Stage, cut: Cast) -> Cast:
    """A reference that was cut from a frame is taken up only by a character that has none for that look."""
    cast = dict(stage.cast)
    for id in stage.book.ids:
        character, reference = cast[id], cut[id].reference
        if reference and reference.look == character.look and not character.reference:
            first = character.first_reference or reference
            cast[id] = character.model_copy(update={"reference": reference, "first_reference": first})
    return cast


def _after_plan(state: BoardState) -> Literal["review", "__end__"]:
    return "__end__" if state.proposing else "review"


def _to_next_frame(state: BoardState) -> Literal["render", "__end__"]:
    assert state.plan
    return "render" if len(state.done) < len(state.plan.frames) else "__end__"


@cache
def board_graph() -> CompiledStateGraph[BoardState, Production, BoardState, BoardState]:
    graph = StateGraph(BoardState, context_schema=Production)
    for node in (plan, review, commit):
        graph.add_node(node)
    for node in (render, critic):
        graph.add_node(node, retry_policy=AFTER_OFFLOADING)
    graph.add_edge(START, "plan")
    graph.add_conditional_edges("plan", _after_plan)
    graph.add_conditional_edges("review", _to_next_frame)
    graph.add_edge("render", "critic")
    graph.add_edge("critic", "commit")
    graph.add_conditional_edges("commit", _to_next_frame)
    return graph.compile(checkpointer=False, name="board")
