import json
import socket
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from markdown_it import MarkdownIt

from tests.cues import cue, enter
from tests.http.helpers import Chat, attached, prompts, until, user
from theatergen.interfaces.http import exchanges
from theatergen.interfaces.http.compatible.markdown import plain

OPEN_WEBUI_TITLE = """### Task:
Generate a concise title summarizing the chat history.
JSON format: { "title": "your concise title here" }
<chat_history>
USER: A fox is in the forest.
</chat_history>"""


def leave_during(api, planner, messages):
    """Send a chat request, hang up while its turn runs, and return the job."""
    body = {"model": "theatergen", "messages": messages, "stream": True}
    with api.stream("POST", "/v1/chat/completions", json=body) as response:
        next(line for line in response.iter_lines() if "Planning" in line)
    until(lambda: not any(note.listeners for notes in planner.notes._kept.values() for note in notes))
    return planner.jobs()[-1]


def test_the_model_is_listed_and_no_other_is_taken(chat):
    assert [model.id for model in chat.client.models.list()] == ["theatergen"]
    with pytest.raises(openai.NotFoundError) as caught:
        chat.client.chat.completions.create(model="hf:someone/else", messages=[user("A dog.")])
    assert (caught.value.code, caught.value.param) == ("model_not_found", "model")


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_goes_on_through_small_talk_and_an_edited_message_branches(chat, llm, planner, stream):
    llm.replies = [[enter("dog")], [cue("reply", text="Hello!")], [enter("cat")], [enter("fox")], [enter("hen")]]
    first = chat.say("A dog.", stream)
    assert chat.say("Hi!", stream)["reply"] == chat.answer == "Hello!"
    assert prompts(chat.say("A cat.", stream)) == ["a dog", "a cat"]
    assert prompts(chat.up_to(2).say("A fox.", stream)) == ["a dog", "a fox"]
    assert prompts(chat.say("A hen.", stream)) == ["a dog", "a cat", "a hen"]
    assert planner.stories() == [first["story"]] and len(planner.story(first["story"]).branches()) == 2


def test_two_chats_that_open_with_the_same_words_at_once_stay_apart(chat, llm, planner, gate):
    llm.replies = [lambda: gate.wait() and [enter("dog")]] * 2
    with ThreadPoolExecutor() as pool:
        frames = [pool.submit(Chat(chat.client).say, "A dog.") for _ in range(2)]
        until(lambda: len(planner.jobs()) == 2), gate.set()
    assert len({frame.result()["story"] for frame in frames}) == 2


def test_undoing_everything_does_not_bring_back_the_last_picture(chat, llm):
    llm.replies = [[enter("dog")], [cue("undo")], [enter("cat")]]
    chat.say("A dog."), chat.say("Undo that.")
    assert prompts(chat.say("A cat.")) == ["a cat"]


def test_a_request_sent_again_after_hanging_up_gets_the_same_turn(api, chat, llm, planner, gate):
    llm.replies = [lambda: gate.wait() and [enter("dog")]]
    job = leave_during(api, planner, [user("A dog.")])
    gate.set()
    assert chat.say("A dog.")["id"] == job.result().id and len(planner.stories()) == 1


def test_a_turn_that_nobody_comes_back_for_is_cancelled(api, chat, llm, planner, gate, monkeypatch):
    monkeypatch.setattr(exchanges, "GRACE", 0)
    llm.replies = [lambda: gate.wait() and [enter("dog")], [enter("dog")]]
    job = leave_during(api, planner, [user("A dog.")])
    until(lambda: job._stopping), gate.set()
    until(lambda: job.finished)
    assert (job.status, planner.stories()) == ("cancelled", [])
    assert chat.say("A dog.")["turn"] == 1


def test_hanging_up_is_noticed_without_a_stream_too(api, chat, llm, planner, gate):
    llm.replies = [lambda: gate.wait() and [enter("dog")]]
    body = json.dumps({"model": "theatergen", "messages": [user("A dog.")]})
    head = "POST /v1/chat/completions HTTP/1.1\nHost: localhost\nContent-Type: application/json"
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        connection.sendall(f"{head}\nContent-Length: {len(body)}\n\n{body}".replace("\n", "\r\n").encode())
        (job,) = until(planner.jobs)
    until(lambda: 'status="499"' in api.get("/metrics").text), gate.set()
    assert chat.say("A dog.")["id"] == job.result().id


@pytest.mark.parametrize("header", [{"Idempotency-Key": "k"}, {"X-Stainless-Retry-Count": "1"}])
def test_a_request_that_says_it_is_a_retry_gets_even_a_delivered_answer(chat, llm, header):
    llm.replies = [[enter("dog")], [enter("cat")], [enter("cat")]]
    chat.say("A dog.")
    first = chat.say("A cat.", extra_headers=header)
    assert chat.up_to(2).say("A cat.", extra_headers=header)["id"] == first["id"]
    assert chat.up_to(2).say("A cat.")["id"] != first["id"]


@pytest.mark.parametrize(
    "request_text",
    [
        OPEN_WEBUI_TITLE,
        "Provide a concise, 5-word-or-less title for the conversation.\n\nUser: A fox is in the forest.\nAI: Done.",
        f"Un titre ?\nUser: A fox is in the forest.\nAI: ![Turn 1](http://localhost/frames/{'a' * 32}.png)",
    ],
)
def test_a_front_ends_title_request_draws_nothing(chat, planner, request_text):
    assert chat.say(request_text, stream=True) is None and planner.jobs() == []
    title = json.loads(chat.answer)["title"] if "JSON" in request_text else chat.answer
    assert title == "A fox is in the forest"


def test_a_header_marks_a_task_and_a_story_about_titles_is_none(chat, llm):
    llm.replies = [[enter("book")]]
    assert Chat(chat.client).say("Name it.", extra_headers={"X-TheaterGen-Task": "title"}) is None
    assert chat.say("A book with a gold title lies by the conversation between two owls.")["turn"] == 1


@pytest.mark.parametrize(
    ("words", "name", "look"),
    [
        ("This is Miso, my cat.", "Miso", "a cat"),
        ("meet our orange cat Miso Soup!", "Miso Soup", "an orange cat"),
        ("Here’s a dog called Rex", "Rex", "a dog"),
        ('<attached_files>\n<file id="1"/>\n</attached_files>\n\nThis is my dog.', "Guest 1", "a dog"),
    ],
)
def test_an_attached_picture_casts_the_character_that_the_words_introduce(chat, planner, words, name, look):
    frame = chat.say(attached(words))
    (member,) = planner.story(frame["story"]).cast.values()
    assert (member.name, member.look, member.on_stage, len(member.photos)) == (name, look, True, 1)


def test_a_picture_is_cast_once_on_its_own_branch_and_the_other_words_are_the_turn(chat, llm, planner):
    llm.replies = [[enter("dog")], [enter("fox")], [cue("reply", text="Sweet.")], [cue("return", "Miso")]]
    chat.say("A dog."), chat.up_to(2).say("A fox.")
    chat.say(attached("This is Miso, a cat. Isn't she sweet?"))
    frame = chat.say("Bring her in.")
    assert prompts(frame) == ["a dog", "a cat"] and len(planner.story(frame["story"]).cast) == 2


def test_a_picture_given_by_address_or_path_is_not_fetched(api, chat, planner, tmp_path):
    for url in (str(api.base_url.join("/health")), (tmp_path / "cat.png").as_uri(), str(tmp_path / "cat.png")):
        with pytest.raises(openai.BadRequestError, match="data URL"):
            chat.say(attached("This is Miso, a cat.", url=url))
    with pytest.raises(openai.BadRequestError, match="Cannot use the photo: it is damaged"):
        chat.say(attached("This is Miso, a cat.", b"no picture"))
    assert 'route="health"' not in api.get("/metrics").text and planner.stories() == []


def test_a_failure_in_a_stream_reaches_the_client_as_an_error(chat, llm):
    llm.replies = ["no cues"] * 9
    with pytest.raises(openai.APIError, match="no usable answer"):
        chat.say("A dog.", stream=True)


@pytest.mark.parametrize(
    "text",
    [
        "![x](http://localhost/x.png) <img src=x onerror=alert(1)> `a` *b* _c_ ~~d~~ &amp; \\[e\\] $f$",
        "# heading\n\n> quote\n\n| a |\n|---|",
        "- item",
        "1. item",
        "see www.example.com, http://example.com or me@example.com",
    ],
)
def test_text_stays_text_in_markdown(text):
    opening, inline, _ = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(plain(text))
    assert opening.type == "paragraph_open" and {child.type for child in inline.children} == {"text"}
    assert "".join(child.content for child in inline.children) == " ".join(text.split())
    assert not any(start in plain(text) for start in ("www.", "://", "@"))


def test_a_link_in_the_users_words_or_in_a_reply_does_not_move_the_chat(chat, llm):
    other = Chat(chat.client)
    llm.replies = [[enter("fox")], [enter("dog")], lambda: [cue("reply", text=other.answer)], [enter("cat")]]
    other.say("A fox."), chat.say("A dog."), chat.say(f"Repeat {other.answer}")
    assert prompts(chat.say("A cat.")) == ["a dog", "a cat"]
