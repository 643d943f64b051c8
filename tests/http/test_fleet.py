"""Two server processes with their own homes, on one PostgreSQL ledger."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from openai import OpenAI

from benchmarks.serving import crowd
from tests.cues import cue, enter
from tests.http.fleet import Fleet, round_robin
from tests.http.helpers import Chat, attached, ended, events, openai_for, play, png, submit, until
from tests.integrations.clients import data

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def fleet(postgres, tmp_path_factory):
    yield (fleet := Fleet(tmp_path_factory.mktemp("fleet"), postgres.database()))
    fleet.close()


@pytest.fixture(scope="module")
def pair(fleet):
    servers = fleet.start(), fleet.start()
    assert all(server.get("/health").is_success for server in servers)
    return servers


def go(server, story, place, **more):
    return submit(server, story, text=f"Go to {place}.", id=place, **more)


def awaitable(hook):
    async def hooked(request):
        hook(request)

    return hooked


def places(fleet, story):
    return [frame.book.background for frame in fleet.reader.story(story).turns()]


def test_a_job_is_listed_streamed_joined_and_awaited_through_the_other_server(fleet, pair):
    a, b = pair
    fleet.hold("a pier"), (job := go(a, "watched", "a pier"))
    with b.stream("GET", f"/api/jobs/{job['id']}/events") as response:
        steps = events(response)
        assert next(steps)[1]["node"] == "screenwriter"
        (listed,) = b.get("/api/jobs", params={"story": "watched"}).json()["jobs"]
        assert listed == go(b, "watched", "a pier") == {**job, "status": "running", "text": "Go to a pier."}
        fleet.release("a pier")
        *_, (name, end) = steps
    assert name == "end" and end["frames"][0]["id"] == ended(a, job)["frames"][0]["id"]
    assert go(b, "watched", "a pier") == end
    assert (places(fleet, "watched"), fleet.begun("a pier")) == (["a pier"], 1)


def test_turns_commit_in_the_order_in_which_either_server_accepted_them(fleet, pair):
    names = [f"room {k}" for k in range(8)]
    fleet.hold(names[0])
    jobs = [go(pair[k % 2], "ordered", name) for k, name in enumerate(names)]
    assert play(pair[1], "another", text="Go to a yard.")["turn"] == 1
    assert list(pair[0].get("/api/state?story=ordered").json()["jobs"]) == [job["id"] for job in jobs]
    fleet.release(names[0]), ended(pair[0], jobs[-1])
    assert places(fleet, "ordered") == names and [*map(fleet.begun, names)] == [1] * 8


def test_the_same_request_at_both_servers_at_once_is_one_job(fleet, pair):
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda server: go(server, "twice", "a mill"), pair * 4))
    assert len({ended(server, job)["frames"][0]["id"] for server, job in zip(pair * 4, jobs, strict=True)}) == 1
    assert (places(fleet, "twice"), fleet.begun("a mill")) == (["a mill"], 1)


def test_jobs_are_cancelled_through_the_other_server_and_can_be_asked_again(fleet, pair):
    a, b = pair
    fleet.hold("a cave")
    running, waiting = go(a, "cancelled", "a cave"), go(a, "cancelled", "a den")
    fleet.reached("a cave")
    b.post(f"/api/jobs/{running['id']}/cancel"), b.post(f"/api/jobs/{waiting['id']}/cancel")
    assert ended(b, waiting)["status"] == "cancelled"
    fleet.release("a cave")
    assert ended(b, running)["error"]["code"] == "cancelled" and places(fleet, "cancelled") == []
    assert ended(a, go(b, "cancelled", "a cave"))["status"] == "done"


def test_a_failure_reads_the_same_on_both(pair):
    job = submit(pair[0], "failing", cues=[cue("exit", "yeti")])
    here, there = (ended(server, job) for server in pair)
    assert here == there and "yeti" in there["error"]["message"] and there["error"]["code"] == "invalid_input"


def test_a_cast_pictures_link_works_on_both_until_its_story_is_deleted(pair):
    a, b = pair
    form = {"data": {"name": "Rex", "look": "a dog"}, "files": {"photos": png()}}
    path = httpx.URL(a.post("/api/cast?story=linked", **form).json()["photos"][0]).path
    assert a.get(path).content == b.get(path).content and b.get(path).headers["content-type"] == "image/png"
    b.post("/api/cast?story=with the same photo", **form), b.delete("/api/stories?story=linked")
    assert [server.get(path).status_code for server in pair] == [404, 404]


def test_a_chat_goes_on_across_servers_and_its_retries_join(fleet, pair):
    http = httpx.Client(event_hooks={"request": [round_robin(*pair)]}, trust_env=False)
    chat = Chat(openai_for(pair[0]).with_options(http_client=http))
    key = {"Idempotency-Key": "k"}
    first = chat.say(attached("This is Miso, my cat. Go to a loft."), extra_headers=key)
    assert chat.up_to(0).say(attached("This is Miso, my cat. Go to a loft."), extra_headers=key)["id"] == first["id"]
    second = chat.say("Go to a roof.", stream=True)
    assert chat.up_to(2).say("Go to a roof.", extra_headers={"X-Stainless-Retry-Count": "1"})["id"] == second["id"]
    assert places(fleet, first["story"]) == ["", "a loft", "a roof"]


def test_two_chats_that_open_alike_on_two_servers_stay_apart(fleet, pair):
    fleet.hold("a fair")
    with ThreadPoolExecutor() as pool:
        frames = [pool.submit(Chat(openai_for(server)).say, "Go to a fair.") for server in pair]
        fleet.reached("a fair", 2), fleet.release("a fair")
    assert len({frame.result()["story"] for frame in frames}) == 2


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_mcp_client_needs_no_session_and_its_repeated_call_is_made_once(fleet, pair, mode):
    balanced, say = awaitable(round_robin(*pair)), {"story": mode, "text": f"Go to {mode}."}

    async def main():
        async with (
            httpx2.AsyncClient(event_hooks={"request": [balanced]}, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(str(pair[0].base_url.join("/mcp")), http_client=http), mode=mode) as client,
        ):
            await client.call_tool("direct", {"story": mode, "cues": [enter("dog")]})
            heard = [asyncio.Event(), asyncio.Event()]

            async def call(event):
                async def hear(*_):
                    event.set()

                return await client.call_tool("say", say, progress_callback=hear)

            calls = asyncio.gather(*map(call, heard))
            await asyncio.gather(*(event.wait() for event in heard))
            fleet.release(mode)
            return [*await calls, await client.call_tool("show", {"story": mode})]

    fleet.hold(mode)
    assert [data(answer)["turn"] for answer in asyncio.run(main())] == [2, 2, 2] and fleet.begun(mode) == 1


def test_no_turn_is_lost_doubled_or_crossed_among_fifty_clients_of_whom_some_hang_up(pair):
    async def main():
        hooks = {"request": [awaitable(round_robin(*pair))]}
        async with httpx.AsyncClient(
            base_url=pair[0].base_url, event_hooks=hooks, timeout=600, trust_env=False
        ) as http:
            return await crowd(http, turns=2)

    assert asyncio.run(main()) == []


def test_a_restart_of_the_database_fails_no_job_and_ends_no_stream(fleet, pair, postgres):
    a, b = pair
    fleet.hold("a dam")
    jobs = go(a, "restarted", "a dam"), go(b, "restarted", "a lake")
    with (
        b.stream("GET", f"/api/jobs/{jobs[0]['id']}/events") as job,
        a.stream("GET", "/api/events?story=restarted") as story,
    ):
        next(steps := events(job)), next(states := events(story))
        postgres.stop(), fleet.release("a dam"), postgres.start()
        assert [*steps][-1][1]["status"] == "done"
        assert next(state for _, state in states if not state["jobs"])["head"] == ended(a, jobs[1])["frames"][0]["id"]
    assert places(fleet, "restarted") == ["a dam", "a lake"] and fleet.begun("a dam") == 1


def test_a_killed_servers_turns_boards_pages_and_chats_are_finished_by_another_once(fleet, pair):
    doomed, heir = fleet.start(), pair[1]
    first = play(doomed, "killed", text="Go to a gate.")
    fleet.hold("a tower"), fleet.hold("a moat"), fleet.hold("a wood")
    jobs = [
        go(doomed, "killed", "a tower"),
        go(heir, "killed", "a hall"),
        submit(doomed, "killed", "/api/boards", premise=["Go to a well.", "Go to a barn."]),
        submit(doomed, "killed", f"/api/pages/{first['id']}/revisions", cues=[enter("dog")]),
    ]
    http = httpx.Client(event_hooks={"request": [round_robin(doomed, heir)]}, trust_env=False)
    chat = Chat(OpenAI(base_url=str(heir.base_url.join("/v1")), api_key="unused", http_client=http, max_retries=1))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(chat.say, "Go to a moat.")
        fleet.reached("a tower"), fleet.reached("a moat"), go(doomed, "unwatched", "a wood")
        doomed.kill()
        fleet.release("a tower"), fleet.release("a moat"), fleet.release("a wood")
    assert [ended(heir, job)["status"] for job in jobs] == ["done"] * 4
    pages = fleet.reader.story("killed").pages
    assert [page.frame.book.background for page in pages] == ["a gate", "a tower", "a hall", "a well", "a barn"]
    assert len(pages[0].frame.book.characters) == 1 and len(places(fleet, "killed")) == 7
    assert [name for name in fleet.reader.stories() if "moat" in name] == [answer.result()["story"]]
    assert places(fleet, answer.result()["story"]) == ["a moat"]
    assert until(lambda: places(fleet, "unwatched")) == ["a wood"]
