import asyncio
import io
import random

import pytest
from mcp import Client, MCPError
from PIL import Image

from tests.cues import cue, enter, prompts
from tests.integrations.clients import connected, data, served
from theatergen.interfaces.langchain import picture_tools, story_tools
from theatergen.interfaces.mcp import http_app, mcp_server
from theatergen.interfaces.mcp.results import fitted

SAY = {"story": "test", "text": "A dog."}


def talk(theater, conversation, **settings):
    async def main():
        async with Client(mcp_server(lambda _: theater, **settings)) as client:
            return await conversation(client)

    return asyncio.run(main())


async def give_up(client, llm):
    """Cancel a call in the middle of its turn, as a client's time-out does."""
    call = asyncio.create_task(client.call_tool("say", SAY))
    while not llm.asked:
        await asyncio.sleep(0.01)
    call.cancel()
    await asyncio.wait([call])


def test_the_tools_are_langchains_with_a_story_and_collect(planner):
    *listed, collect = talk(planner, lambda client: client.list_tools(), picture_tools=True).tools
    for ours, theirs in zip(listed, story_tools(planner) + picture_tools(planner), strict=True):
        assert (ours.name, ours.description) == (theirs.name, theirs.description)
        assert ours.input_schema["properties"].pop("story") and ours.input_schema["properties"] == theirs.args
    assert collect.name == "collect" and len(talk(planner, lambda client: client.list_tools()).tools) == 8


def test_the_same_words_after_an_answer_are_a_new_turn(planner, story):
    async def conversation(client):
        for cues in ([enter("dog")], *[[cue("resize", "dog", size="smaller")]] * 2):
            await client.call_tool("direct", {"story": "test", "cues": cues})
        return [data(await client.call_tool("undo", {"story": "test"}))["turn"] for _ in range(2)]

    assert talk(planner, conversation) == [2, 1]


def test_calls_that_are_sent_together_keep_their_order(planner, story):
    kinds = ["dog", "cat", "fox", "owl", "hen", "pig"]

    async def conversation(client):
        await asyncio.gather(*(client.call_tool("direct", {"story": "test", "cues": [enter(kind)]}) for kind in kinds))

    talk(planner, conversation)
    assert [member.look.split()[-1] for member in story.cast.values()] == kinds


@pytest.mark.parametrize("again", ["collect", "say"])
def test_a_slow_picture_is_collected_or_asked_for_again_and_is_made_once(planner, story, llm, gate, again):
    llm.replies = [lambda: gate.wait() and [enter("dog")]]

    async def conversation(client):
        first, second = [await client.call_tool("say", SAY) for _ in range(2)]
        assert data(first)["job"] == data(second)["job"] and data(first)["job"] in first.content[0].text
        gate.set()
        while "job" in data(result := await client.call_tool(again, SAY if again == "say" else data(first))):
            pass
        return result

    result = talk(planner, conversation, patience=0.05)
    assert data(result)["id"] == story.frame.id and len(story.turns()) == 1
    assert ("done only once" in result.content[-1].text) == (again == "say")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_retry_of_a_client_that_timed_out_gets_the_turn_that_was_made_meanwhile(planner, llm, gate, mode):
    llm.replies = [lambda: gate.wait() and [enter("dog")], [enter("other", "a black dog")]]
    ann = planner.owned_by("ann")

    async def main():
        async with served(http_app(lambda _: ann)) as url:
            async with connected(url, mode=mode) as client:
                await give_up(client, llm)
            async with connected(url, mode=mode) as client:
                gate.set()
                assert data(await client.call_tool("show", {"story": "test"}))["turn"] == 1
                return [data(await client.call_tool("say", SAY))["turn"] for _ in range(2)]

    assert asyncio.run(main()) == [1, 2]


def test_a_result_that_was_left_lying_is_not_given_for_a_later_request(planner, story, llm, gate):
    llm.replies = [lambda: gate.wait() and [enter("dog")], [enter("other", "a black dog")]]

    async def conversation(client):
        await give_up(client, llm)
        gate.set()
        for name, arguments in [("undo", {"story": "test"}), ("say", SAY)]:
            await client.call_tool(name, arguments)

    talk(planner, conversation)
    assert [prompt for _, prompt in prompts(story.frame)] == ["a black dog"]


def test_a_failure_is_told_once_and_can_be_tried_again(planner, llm):
    llm.replies = ["?", "?", "?", [enter("dog")]]

    async def conversation(client):
        with pytest.raises(MCPError, match="no tool called 'draw'"):
            await client.call_tool("draw", {"story": "test", "prompt": "a dog"})
        calls = [{"text": "A dog."}, {**SAY, "story": ""}, {"story": "test", "text": 3}, SAY, SAY]
        return [await client.call_tool("say", arguments) for arguments in calls]

    *failures, success = talk(planner, conversation)
    for failure, cause in zip(failures, ["`story`", "1 to 200", "valid string", "no usable answer"], strict=True):
        assert failure.is_error and cause in failure.content[0].text
    assert data(success)["turn"] == 1


def test_one_owner_sees_neither_the_story_nor_the_job_of_another(planner, llm, gate):
    llm.replies = [lambda: gate.wait() and [enter("dog")]]

    async def main():
        app = http_app(lambda headers: planner.owned_by(headers["x-user"]), patience=0.05)
        async with served(app) as url, connected(url, "ann") as ann, connected(url, "bob") as bob:
            job = data(await ann.call_tool("say", SAY))
            gate.set()
            while "job" in data(await ann.call_tool("collect", job)):
                pass
            assert (await bob.call_tool("collect", job)).is_error

    asyncio.run(main())
    assert (planner.owned_by("ann").stories(), planner.owned_by("bob").stories()) == (["test"], [])


@pytest.mark.parametrize("most", [10_000, 200_000])
def test_even_the_largest_picture_of_noise_fits_the_cap(most):
    noise = Image.frombytes("RGB", (2048, 1024), random.Random(0).randbytes(3 * 2048 * 1024))
    jpeg = fitted(noise, most)
    width, height = Image.open(io.BytesIO(jpeg)).size
    assert most / 4 < len(jpeg) <= most and abs(width - 2 * height) <= 1
