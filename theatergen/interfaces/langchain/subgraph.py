"""One turn as a graph over a host's messages: draw, or plan → review → draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, interrupt

from theatergen import Frame, InputError, JobHandle, Proposal, Story, UnsafePictureError
from theatergen.interfaces.langchain.conversation import Theaters, Venue, parent, reporter
from theatergen.interfaces.toolkit.waiting import afollowed, followed
from theatergen.interfaces.toolkit.wording import summary
from theatergen.memory.cache import digest
from theatergen.memory.records import random_id
from theatergen.renderers.job import Report

Update = dict[str, Any]
DECISIONS = 'Resume with "approve", "reject" or {"book": the corrected book}.'
REJECTED = "The plan was rejected, so nothing was drawn."


class StoryState(MessagesState):
    frame: NotRequired[dict[str, Any] | None]  # as `Frame.to_dict` gives it; None if the turn was refused or rejected


class _State(StoryState):
    proposal: NotRequired[dict[str, Any] | None]  # None once the message is answered
    problem: NotRequired[str | None]  # with the reviewer's last decision


@dataclass(frozen=True)
class _Ask:
    """The user's last message."""

    id: str
    text: str
    parent: str | None

    @classmethod
    def of(cls, state: _State) -> _Ask:
        for place, message in reversed([*enumerate(state["messages"])]):
            if isinstance(message, HumanMessage):
                return cls(message.id or random_id(), str(message.text), parent(state["messages"][: place + 1]))
        raise InputError("There is nothing to draw: the state has no message from the user.")

    def answered(self, answer: Frame | str) -> Update:
        """The answer's id follows from the question, so that a replay adds no second message."""
        text, frame = (answer, None) if isinstance(answer, str) else (summary(answer), answer.to_dict())
        id = digest(self.id, self.text, frame and frame["id"])[:32]
        message = AIMessage(text, id=id, name="theatergen", response_metadata={"frame": frame})
        return {"messages": [message], "frame": frame, "proposal": None, "problem": None}


def plan(state: _State, story: Story) -> JobHandle[Update]:
    ask = _Ask.of(state)

    def work(report: Report) -> Update:
        return story.propose(ask.text, parent=ask.parent, on_progress=report).model_dump(mode="json")

    return story.jobs.submit(random_id(), work, ask.text)


def review(state: _State) -> Update:
    proposal = Proposal.model_validate(state["proposal"])
    shown = {"text": proposal.text, "book": proposal.book.to_dict(), "repairs": list(proposal.repairs)}
    try:
        match interrupt({**shown, "problem": state.get("problem"), "help": DECISIONS}):
            case "approve":
                proposal = proposal.model_copy(update={"correction": None})
            case "reject":
                return _Ask.of(state).answered(REJECTED)
            case {"book": book}:
                proposal = proposal.corrected(book)
            case _:
                raise InputError(f"That is no decision. {DECISIONS}")
    except InputError as error:
        return {"problem": str(error)}
    return {"proposal": proposal.model_dump(mode="json"), "problem": None}


def draw(state: _State, story: Story) -> JobHandle[Frame]:
    ask, planned = _Ask.of(state), state.get("proposal")
    return story.submit(Proposal.model_validate(planned) if planned else ask.text, id=ask.id, parent=ask.parent)


def _made(state: _State, made: Frame | Update) -> Update:
    return _Ask.of(state).answered(made) if isinstance(made, Frame) else {"proposal": made, "problem": None}


def _refused(state: _State, error: Exception, drawing: bool) -> Update:
    """A reviewer's correction goes back to the reviewer."""
    corrected = drawing and (state.get("proposal") or {}).get("correction")
    return {"problem": str(error)} if corrected else _Ask.of(state).answered(str(error))


def _after_plan(state: _State) -> Literal["review", "draw", "__end__"]:
    if not (proposal := state.get("proposal")):
        return "__end__"
    return "review" if proposal["reply"] is None else "draw"


def _after_review(state: _State) -> Literal["review", "draw", "__end__"]:
    return "review" if state.get("problem") else "draw" if state.get("proposal") else "__end__"


def _after_draw(state: _State) -> Literal["review", "__end__"]:
    return "review" if state.get("problem") else "__end__"


def _node(venue: Venue, submit: Callable[[_State, Story], JobHandle[Any]]) -> RunnableLambda[_State, Update]:
    """It runs as a job: off the event loop, stopped when the run is, and out of the host's message stream."""

    def opened(config: RunnableConfig) -> tuple[Story, Report]:
        name = venue.story_name(config)
        return venue.theater(config).story(name), reporter(get_stream_writer(), name)

    def run(state: _State, config: RunnableConfig) -> Update:
        story, report = opened(config)
        try:
            return _made(state, followed(submit(state, story), report))
        except (InputError, UnsafePictureError) as error:
            return _refused(state, error, submit is draw)

    async def arun(state: _State, config: RunnableConfig) -> Update:
        story, report = opened(config)
        try:
            return _made(state, await afollowed(submit(state, story), report))
        except (InputError, UnsafePictureError) as error:
            return _refused(state, error, submit is draw)

    return RunnableLambda(run, arun, name=submit.__name__)


def story_graph(
    theater: Theaters, *, story: str | None = None, reviewed: bool = False, checkpointer: Checkpointer = None
) -> CompiledStateGraph[_State, None, MessagesState, StoryState]:
    """Answers the user's last message with a turn of `story`, or else of the one named by the thread id."""
    venue = Venue(theater, story)
    graph = StateGraph(_State, input_schema=MessagesState, output_schema=StoryState)
    graph.add_node("draw", _node(venue, draw), input_schema=_State)
    if reviewed:
        graph.add_node("plan", _node(venue, plan), input_schema=_State)
        graph.add_node(review)
        graph.add_conditional_edges("plan", _after_plan)
        graph.add_conditional_edges("review", _after_review)
        graph.add_conditional_edges("draw", _after_draw)
    graph.add_edge(START, "plan" if reviewed else "draw")
    return graph.compile(checkpointer, name="theatergen")
