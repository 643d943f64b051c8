"""`openai:MODEL` through the real client, against a stub server on loopback."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.cues import enter, prompts
from theatergen import LLMError, Theater

CUES = json.dumps({"cues": [enter("dog")]})


def answer(content=None, ending="stop", **message):
    choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": content, **message}}
    return 200, {"id": "1", "object": "chat.completion", "created": 0, "model": "stub", "choices": [choice]}


def call(arguments, ending="tool_calls"):
    function = {"name": "direct", "arguments": arguments}
    return answer(ending=ending, tool_calls=[{"id": "1", "type": "function", "function": function}])


def failure(status, message):
    return status, {"error": {"message": message}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        status, body = self.server.respond(request)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.handle_error = [], lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        yield server
        server.shutdown()


@pytest.fixture
def story():
    return Theater(llm="openai:stub", plan_only=True).story("test")


def way(request):
    return "tools" if "tools" in request else "schema" if "response_format" in request else "text"


@pytest.mark.parametrize(
    ("answers", "ways"),
    [
        ({"tools": call(CUES)}, ["tools", "tools"]),
        ({"tools": failure(400, "no tools"), "schema": answer(CUES)}, ["tools", "schema", "schema"]),
        ({"tools": answer("A dog is a dog is a", "length"), "schema": answer(CUES)}, ["tools", "schema", "schema"]),
        ({"tools": answer("Sure, a dog!"), "schema": answer(CUES)}, ["tools", "schema", "schema"]),
        (
            {"tools": failure(400, "no"), "schema": failure(422, "no"), "text": answer(f"```json\n{CUES}\n```")},
            ["tools", "schema", "text", "text"],
        ),
        ({"tools": answer(f'<think>{{"cues": []}}? No.</think>{CUES}')}, ["tools", "tools"]),
    ],
)
def test_it_uses_the_best_way_that_the_server_has_and_remembers_it(server, story, answers, ways):
    server.respond = lambda request: answers[way(request)]
    assert prompts(story.say("A dog.")) == [(1, "a dog")]
    story.say("Another.")
    assert [*map(way, server.requests)] == ways


def test_a_cut_off_reply_is_asked_for_again_and_never_half_applied(server, story):
    answers = [call(json.dumps({"cues": [enter("cat"), enter("owl")]})[:52], "length"), call(CUES)]
    server.respond = lambda _: answers.pop(0)
    assert prompts(story.say("A dog.")) == [(1, "a dog")]
    assert "cut off" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (failure(401, "Bad key sk-secret"), r"refused the API key \(401\)\. Check OPENAI_API_KEY"),
        (failure(429, "Slow down"), "rate limit"),
        (failure(404, "No such model"), "No such model"),
        (answer(refusal="I cannot help with that."), "refused: I cannot help"),
        (answer("", "content_filter"), "content filter"),
        (call(CUES[:20], "length"), "3 tries.*cut off"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_no_turn(server, story, response, cause):
    server.respond = lambda _: response
    with pytest.raises(LLMError, match=cause) as raised:
        story.say("A dog.")
    assert len(server.requests) <= 3 and story.history() == []
    assert "sk-secret" not in str(raised.value)


def test_a_silent_server_times_out(server, story, monkeypatch):
    monkeypatch.setattr("theatergen.agents.chat.TIMEOUT", 0.05)
    server.respond = lambda _: time.sleep(0.5) or call(CUES)
    with pytest.raises(LLMError, match="did not answer in time"):
        story.say("A dog.")


def test_an_unreachable_server_is_named(story, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"127.0.0.1:{closed.getsockname()[1]}"
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{address}/v1")
    with pytest.raises(LLMError, match=f"Cannot reach the language model at {address}"):
        story.say("A dog.")


def test_without_a_key_nothing_is_sent(story):
    with pytest.raises(LLMError, match="needs OPENAI_API_KEY"):
        story.say("A dog.")
