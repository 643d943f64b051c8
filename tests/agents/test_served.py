"""`openai:MODEL` against a real OpenAI-compatible server on loopback: `transformers serve`."""

import socket
import subprocess
import sys
import time

import pytest

from benchmarks import screenwriter as benchmark
from theatergen import LLMError, Theater
from theatergen.agents import chat

pytestmark = pytest.mark.slow

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def port():
    for package in ("fastapi", "uvicorn"):
        pytest.importorskip(package, reason="`transformers serve` needs transformers[serving]")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMALL_MODEL]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([*command, *options]) as server:
        try:
            deadline = time.monotonic() + 300
            while not listens(port):
                assert server.poll() is None and time.monotonic() < deadline, "the server did not start"
                time.sleep(0.5)
            yield port
        finally:
            server.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(autouse=True)
def served(monkeypatch, no_live_services, port):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setattr(chat, "MOST_TOKENS", 20)  # or the model may ramble for minutes


def test_the_server_takes_our_requests_and_a_weak_answer_leaves_no_trace():
    story = Theater(llm=f"openai:{SMALL_MODEL}", plan_only=True).story("test")
    with pytest.raises(LLMError, match="no usable answer in 3 tries"):
        story.say("Draw a dog in a park.")
    assert not story.history()


def test_the_whole_book_baseline_plays_a_dialogue():
    played = benchmark.with_whole_books(benchmark.completer(f"openai:{SMALL_MODEL}"), ["A dog.", "Add a cat."])
    assert len(list(played)) == 2
