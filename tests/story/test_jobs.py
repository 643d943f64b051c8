import asyncio
import random
import threading

import pytest
from PIL import Image

from theatergen import BookError, BusyError, JobCancelledError, Progress, Proposal, Theater
from theatergen.jobs import RUNNING_PER_OWNER, JobQueue


def enter(look):
    return [{"cue": "enter", "who": look.split()[-1], "look": look}]


def prompts(frame):
    return [entry.prompt for entry in frame.book.characters]


def test_a_retried_message_makes_no_second_turn_even_in_another_process(planner, story):
    first = story.submit(enter("a dog"), id="m1")
    assert story.submit(enter("a dog"), id="m1") is first
    frame = first.result()
    again = Theater(home=planner.home, plan_only=True).story("test").submit(enter("a dog"), id="m1").result()
    assert again.id == frame.id and len(story.turns()) == 1


def test_a_regenerated_or_edited_message_branches_from_its_parent(story):
    story.submit(enter("a dog"), id="m1", parent="greeting")
    story.submit(enter("a cat"), id="m2", parent="m1")
    assert prompts(story.submit(enter("a fox"), id="m3", parent="m1").result()) == ["a dog", "a fox"]
    assert prompts(story.submit(enter("an owl"), id="m1", parent="greeting").result()) == ["an owl"]
    assert len(story.branches()) == 3


def test_a_turn_can_follow_any_frame_including_the_empty_stage(story):
    empty, dog = story.frame, story.direct(enter("a dog"))
    story.direct(enter("a cat"))
    assert prompts(story.submit(enter("a fox"), parent=dog).result()) == ["a dog", "a fox"]
    assert prompts(story.submit(enter("a fox"), parent=empty).result()) == ["a fox"]


def test_cancelling_a_running_or_a_waiting_job_leaves_no_turn_and_both_can_be_asked_again(story, llm, gate):
    llm.replies = [lambda: gate.wait() and enter("a dog"), enter("a dog")]
    running, waiting = story.submit("A dog.", id="a"), story.submit(enter("a cat"), id="b")
    next(running.events())
    assert (running.status, waiting.status) == ("running", "queued")
    running.cancel(), waiting.cancel(), gate.set()
    for job in (running, waiting):
        with pytest.raises(JobCancelledError):
            job.result()
    assert story.turns() == [] and running.status == "cancelled"
    story.submit("A dog.", id="a")
    assert prompts(story.submit(enter("a cat"), id="b").result()) == ["a dog", "a cat"]


def test_a_caller_who_stops_waiting_does_not_stop_the_job(story, llm, gate):
    llm.replies = [lambda: gate.wait() and enter("a dog")]

    async def main():
        job = story.submit("A dog.")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(job, 0.05)
        nodes = [gate.set() or event.node async for event in job.aevents()]
        return nodes, await job

    nodes, frame = asyncio.run(main())
    assert nodes == ["screenwriter", "commit"] and frame.turn == 1


def test_a_busy_owner_neither_starves_another_nor_fills_the_queue(gate):
    queue, order = JobQueue(most_waiting=8), []
    busy = [queue.submit("busy", f"story {k}", "", lambda _: gate.wait()) for k in range(8 + RUNNING_PER_OWNER)]
    with pytest.raises(BusyError):
        queue.submit("busy", "one more", "", order.append)
    assert queue.submit("quiet", "story", "", lambda _: "served").result(5) == "served"
    gate.set()
    assert all(job.result(5) for job in busy)


def test_an_owners_stories_take_turns(gate):
    queue, order = JobQueue(most_waiting=99), []
    holds = [threading.Event() for _ in range(RUNNING_PER_OWNER - 1)] + [gate]
    for number, hold in enumerate(holds):
        queue.submit("", f"held {number}", "", lambda _, hold=hold: hold.wait(5))
    names = ["long", "long", "long", "short"]
    jobs = [queue.submit("", name, str(k), lambda _, name=name: order.append(name)) for k, name in enumerate(names)]
    gate.set(), [job.result(5) for job in jobs], [hold.set() for hold in holds]
    assert order == ["long", "short", "long", "long"]


def test_a_late_watcher_gets_the_last_event_of_each_step(gate):
    def work(report):
        [report(Progress("rehearsal", "a dog", step, 3)) for step in (1, 2, 3)], reported.set(), gate.wait()

    reported = threading.Event()
    job = JobQueue(4).submit("", "", "", work)
    reported.wait()
    assert next(job.events()).done == 3


def test_owners_see_only_their_own_stories_links_and_jobs(planner):
    ann, bob = planner.owned_by("ann"), planner.owned_by("bob")
    job = ann.story("tale").submit(enter("a dog"))
    frame = job.result()
    assert (ann.stories(), bob.stories(), bob.story("tale").turns()) == (["tale"], [], [])
    assert (ann.job(job.id), bob.job(job.id)) == (job, None)
    assert ann.linked(frame.token) == bob.linked(frame.token, any_owner=True) == frame
    assert bob.linked(frame.token) is ann.linked("\0") is None


def test_a_deleted_storys_messages_are_drawn_anew(planner, story):
    old = story.submit(enter("a dog"), id="m").result()
    planner.delete("test")
    assert story.submit(enter("a dog"), id="m").result().id != old.id


def test_a_proposal_commits_nothing_and_is_drawn_as_corrected_after_a_round_trip(story, llm):
    llm.replies = [[*enter("a dog"), {"cue": "name", "who": "dog", "name": "Rex"}]]
    proposal = story.propose("A dog called Rex.", shape="landscape")
    assert prompts(proposal) == ["a dog"] and story.turns() == []
    book = proposal.book.to_dict()
    book["characters"][0]["box"] = [20, 200, 150, 150]
    frame = story.direct(Proposal.model_validate_json(proposal.corrected(book).model_dump_json()))
    assert (frame.text, frame.book.size, story.cast[1].name) == ("A dog called Rex.", proposal.book.size, "Rex")
    assert frame.book.characters[0].box == (20, 200, 150, 150) and frame.book.size[0] > frame.book.size[1]


def test_a_whole_book_proposal_survives_a_round_trip(story):
    proposal = story.propose({"characters": [{"id": 1, "prompt": "a dog", "box": [9, 9, 200, 200]}]})
    assert story.direct(Proposal.model_validate_json(proposal.model_dump_json())).book == proposal.book


def test_bad_cues_are_refused_at_once(story):
    with pytest.raises(BookError, match="cues are invalid"):
        story.submit([{"cue": "dance"}])


def test_a_wide_queue_runs_as_many_of_one_owners_stories_at_once():
    queue, together = JobQueue(most_waiting=99, width=12), threading.Barrier(12)
    jobs = [queue.submit("", f"story {k}", "", lambda _: together.wait(30)) for k in range(12)]
    assert sorted(job.result() for job in jobs) == list(range(12))


def test_a_pictures_token_holds_no_hash_outlives_its_process_and_dies_with_its_story(planner):
    photo = Image.new("RGB", (64, 64), "brown")
    (path,), _ = (planner.story(name).cast.add("Rex", photo, look="a dog").photos for name in ("one", "two"))
    one, two = (planner.picture_tokens(name)(path) for name in ("one", "two"))
    restarted = Theater(home=planner.home, plan_only=True)
    assert restarted.linked_picture(one) == path and path.stem not in one
    assert [*map(restarted.linked_picture, [one[:34] + two[34:], one[:-1], "\0"])] == [None] * 3
    planner.delete("one")
    assert (restarted.linked_picture(one), restarted.linked_picture(two)) == (None, path)


def test_sketches_are_their_owners_and_go_as_the_cache_fills_or_with_their_story(story):
    theater = Theater(plan_only=True, cache_mb=0.02)
    noises = [Image.frombytes("RGB", (64, 64), random.Random(k).randbytes(3 * 64 * 64)) for k in range(2)]
    old = theater.sketches.path(theater.sketches.keep(noises[0], "test"))
    new = theater.sketches.path(name := theater.sketches.keep(noises[1], "test"))
    assert new.exists() and not old.exists() and theater.owned_by("bob").sketches.path(name) is None
    story.direct(enter("a dog")), theater.delete("test")
    assert not new.exists()
