"""A real server on a free port, and the clients that talk to it."""

import base64
import io
import json
import re
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from openai import OpenAI
from PIL import Image

from theatergen.interfaces.http import Settings, create_app

ANN, BOB = "ann-0123456789abcdef", "bob-0123456789abcdef"
KEYS = {ANN: "ann", BOB: "bob"}


class Mover(BaseChatModel):
    """A Screenwriter that sets the scene to the last "Go to PLACE." that it is shown."""

    _llm_type = "mover"

    def _generate(self, messages, *_, **__):
        place = ["nowhere", *re.findall(r"Go to ([\w ]+)\.", messages[-1].text)][-1]
        cues = json.dumps({"cues": [{"cue": "scene", "text": place}]})
        return ChatResult(generations=[ChatGeneration(message=AIMessage(cues))])


def serving(theater, **settings):
    return running(create_app(theater, Settings(**settings)))


@contextmanager
def running(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=5))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            until(lambda: server.started)
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                client.app = app
                yield client
        finally:
            server.should_exit = True
            thread.join()


def until(condition):
    deadline = time.monotonic() + 60  # only so that a failure ends
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def openai_for(api, key="unused"):
    return OpenAI(base_url=str(api.base_url.join("/v1")), api_key=key, max_retries=0)


def user(content):
    return {"role": "user", "content": content}


class Chat:
    """Resends its whole history, as a front end does."""

    def __init__(self, client, messages=()):
        self.client, self.messages = client, list(messages)

    def say(self, content, stream=False, **options):
        asked = [*self.messages, user(content)]
        answer = self.client.chat.completions.create(model="theatergen", messages=asked, stream=stream, **options)
        chunks = list(answer) if stream else [answer]
        choices = [choice for chunk in chunks for choice in chunk.choices]
        self.answer = "".join((choice.delta if stream else choice.message).content or "" for choice in choices)
        self.messages = [*asked, {"role": "assistant", "content": self.answer}]
        assert choices[-1].finish_reason == "stop"
        return next((chunk.frame for chunk in chunks if hasattr(chunk, "frame")), None)

    def up_to(self, count):
        return Chat(self.client, self.messages[:count])


def prompts(frame):
    return [entry["prompt"] for entry in frame["book"]["characters"]]


def submit(api, story="test", path="/api/turns", **body):
    response = api.post(path, params={"story": story}, json=body)
    assert response.status_code == 202, response.text
    return response.json()


def ended(api, job):
    return api.get(f"/api/jobs/{job['id']}", params={"wait": 200}).json()


def play(api, story="test", path="/api/turns", **body):
    job = ended(api, submit(api, story, path, **body))
    assert job["status"] == "done", job
    return job["frames"][-1]


def events(response):
    name = None
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)


def png(colour="brown"):
    Image.new("RGB", (64, 64), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def attached(text, data=None, url=None):
    url = url or f"data:image/png;base64,{base64.b64encode(data or png()).decode()}"
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]
