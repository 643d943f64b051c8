"""Theaters on one PostgreSQL ledger, each of which stands for a process."""

import threading

import pytest
from PIL import Image
from sqlalchemy import func, select

from tests.cues import cue, enter, prompts
from tests.http.helpers import until
from theatergen import Book, BusyError, ConflictError, JobCancelledError, LLMError, Progress, Theater
from theatergen.memory import schema, tickets
from theatergen.sharing import queue

pytestmark = pytest.mark.cluster


@pytest.fixture
def opened(ledger_url, tmp_path, llm, monkeypatch):
    monkeypatch.setattr(queue, "RENEW", 0.05), monkeypatch.setattr(queue, "PATROL", 0.05)
    monkeypatch.setattr(tickets, "STARTED", 0)  # as if the database had long been up
    theaters = []

    def opened(**settings):
        home, images = tmp_path / str(len(theaters)), (tmp_path / "images").as_uri()
        theaters.append(Theater(llm=llm, home=home, plan_only=True, ledger=ledger_url, images=images, **settings))
        return theaters[-1]

    yield opened
    for theater in theaters:
        theater.close()


def server(opened):
    (theater := opened()).stand_by()
    return theater


def rows(theater, table):
    return theater._store.database.read(lambda connection: connection.scalar(select(func.count()).select_from(table)))


def test_a_late_watcher_elsewhere_gets_the_last_event_of_each_step_with_its_book_and_preview(opened, gate):
    book, cutout = Book(background="a beach"), Image.new("RGBA", (800, 400), (200, 0, 0, 128))
    steps = [Progress("book", book=book), *(Progress("take", "a dog", k, 3) for k in (1, 2, 3))]
    reported = threading.Event()

    def work(report):
        [*map(report, [*steps, Progress("take", "a dog", image=cutout, character=1)])], reported.set(), gate.wait()
        return {"made": 1}

    job = opened().story("tale").jobs.submit("key", work)
    reported.wait()
    events = (watched := opened().job(job.id)).events()
    while (event := next(events)).image is None:
        last = event
    assert last == steps[-1] and (event.image.size, event.image.getpixel((9, 9))[3]) == ((384, 192), 128)
    assert next(watched.events()) == steps[0] and watched.status == "running"
    gate.set()
    assert watched.result(60) == job.result(60) == {"made": 1}


def test_a_server_that_stops_leaves_its_turns_to_the_next_one_with_all_that_was_asked(opened, llm, gate):
    llm.replies = [lambda: gate.wait() and [enter("dog")], [enter("dog")]]
    story = (first := server(opened)).story("tale")
    proposal = story.propose([enter("fox")]).corrected(
        {"characters": [{"id": 1, "prompt": "a hen", "box": [9, 9, 99, 99]}]}
    )
    jobs = [
        story.submit("A dog.", id="m\0\ud800", shape="landscape"),
        story.submit(proposal, parent=story.frame),
        story.submit([enter("cat")], parent="m\0\ud800", caption="A cat."),
    ]
    until(lambda: llm.asked), first.close(), gate.set()
    second = server(opened)
    dog, hen, cat = (second.job(job.id).result(60) for job in jobs)
    assert (prompts(hen), hen.parent) == ([(1, "a hen")], None) and dog.book.size[0] > dog.book.size[1]
    assert (cat.text, cat.parent, len(story.turns())) == ("A cat.", dog.id, 3)


def test_a_job_that_no_other_process_can_do_is_said_to_be_interrupted_and_runs_again(opened, gate):
    first, second = server(opened), server(opened)
    job = first.story("tale").jobs.submit("key", lambda _: gate.wait())
    turn = second.story("tale").submit([enter("dog")])
    first.close()
    with pytest.raises(ConflictError, match="interrupted"):
        second.job(job.id).result(60)
    assert turn.result(60).turn == 1 and second.story("tale").jobs.submit("key", lambda _: 7).result(60) == 7


def test_a_process_that_was_wrongly_taken_for_dead_doubles_no_turn_and_still_gets_it(opened, llm, gate, monkeypatch):
    llm.replies = [lambda: gate.wait() and [enter("dog")], [enter("cat")]]
    slow = opened()
    monkeypatch.setattr(slow._queue, "_take_over", lambda: None)
    monkeypatch.setattr(slow._queue._tickets, "renew", slow._queue._tickets.give_up)
    job = slow.story("tale").submit("A pet.")
    until(lambda: llm.asked), server(opened)
    assert prompts(job.result(60)) == [(1, "a cat")]
    gate.set()
    assert slow.story("tale").submit([enter("fox")]).result(60).turn == len(slow.story("tale").turns()) == 2


def test_any_other_process_cancels_its_own_jobs_when_it_closes_and_no_others(opened, llm, gate):
    llm.replies = [lambda: gate.wait() and [enter("dog")]]
    served, script = server(opened), opened()
    theirs, own = served.story("tale").submit("A dog."), script.story("tale").submit([enter("cat")])
    script.job(theirs.id), script.close()
    with pytest.raises(JobCancelledError):
        served.job(own.id).result(60)
    gate.set()
    assert prompts(theirs.result(60)) == [(1, "a dog")]


def test_the_limit_counts_every_processes_jobs_and_owners_stay_apart(opened, gate):
    here, there = (opened(most_waiting=4).owned_by("ann") for _ in range(2))
    running = here.story("tale").jobs.submit("key", lambda _: gate.wait())
    until(lambda: there.job(running.id).status == "running")
    here.story("tale").submit([enter("dog")])
    with pytest.raises(BusyError):
        there.story("tale").submit([enter("cat")])
    bob = there.owned_by("bob")
    assert bob.job(running.id) is there.job("\0") is None and bob.story("tale").jobs.unfinished() == []
    assert bob.story("tale").submit([enter("cat")]).result(60).turn == 1


@pytest.mark.parametrize("kind", [LLMError, OSError])
def test_a_foreign_errors_words_stay_in_the_process_that_met_it(opened, kind):
    def work(_):
        raise kind("sk-secret") from ValueError()

    job = opened().story("tale").jobs.submit("key", work)
    with pytest.raises(kind, match="sk-secret"):
        job.result(60)
    assert "sk-secret" not in str(error := opened().job(job.id).error) and "log" in str(error)


def test_tickets_go_with_their_story_or_in_time_and_an_idle_theater_has_no_thread(opened, monkeypatch):
    theater = opened()
    old = theater.story("tale").submit([enter("dog")], id="m").result(60)
    theater.delete("tale")
    assert rows(theater, schema.tickets) == 0
    new = theater.story("tale").submit([enter("dog")], id="m").result(60)
    until(lambda: theater._queue._clerk is None)
    monkeypatch.setattr(tickets, "KEPT", 0), server(opened)
    until(lambda: rows(theater, schema.tickets) == 0)
    assert theater.story("tale").submit([enter("dog")], id="m").result(60).id == new.id != old.id


def test_small_talk_and_pages_come_back_whole(opened):
    story, other = opened().story("tale"), opened()
    story.direct([enter("dog")], "A dog.")
    for job in (
        story.submit([cue("reply", text="Hello!")]),
        story.pages.submit_insertion(1, [enter("cat")], caption="Cat"),
    ):
        assert other.job(job.id).result(60) == job.result(60)
