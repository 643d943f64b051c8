import json
import threading

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from theatergen import Theater

pytest_plugins = ["tests.servers"]


class ScriptedModel(BaseChatModel):
    """Answers with its replies in turn, and keeps what it was asked. A list is sent as cues."""

    replies: list = []  # noqa: RUF012
    asked: list = []  # noqa: RUF012
    _llm_type = "scripted"

    def _generate(self, messages, *_, **__):
        self.asked.append("\n".join(message.text for message in messages))
        reply = self.replies.pop(0)
        reply = reply() if callable(reply) else reply
        text = reply if isinstance(reply, str) else json.dumps({"cues": reply})
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


@pytest.fixture(autouse=True)
def no_live_services(monkeypatch, tmp_path):
    monkeypatch.setenv("THEATERGEN_HOME", str(tmp_path / "home"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "LANGSMITH_TRACING", "THEATERGEN_LEDGER", "THEATERGEN_IMAGES"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def llm():
    return ScriptedModel()


@pytest.fixture
def planner(llm):
    return Theater(llm=llm, plan_only=True)


@pytest.fixture
def story(planner):
    return planner.story("test")


@pytest.fixture(scope="session")
def pocket(tmp_path_factory):
    return Theater("pocket", home=tmp_path_factory.mktemp("pocket"))


@pytest.fixture(scope="session")
def tools(pocket):
    return pocket.tools()


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()
