"""Two API processes, two workers, PostgreSQL and S3, while each in turn is killed under the clients."""

import io
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from PIL import Image

from tests.cluster.conftest import PATIENCE, book, replicas, until
from theatergen import Theater

pytestmark = pytest.mark.cluster
STORIES, TURNS = ("cow", "fox", "owl"), 4
ACTIONS = ("", " sleeping", " running", " jumping")


@pytest.fixture
def servers(cluster, ledger_url, images_url, tmp_path, monkeypatch):
    """Each process by its URL."""
    monkeypatch.setenv("THEATERGEN_LEDGER", ledger_url)
    monkeypatch.setenv("THEATERGEN_IMAGES", images_url)
    command = [sys.executable, "-m", "theatergen", "serve", "--port=0", "--models=pocket", f"--ray={cluster.address}"]
    with ExitStack() as ending:
        started = {}
        for name in "ab":
            log = ending.enter_context((tmp_path / f"{name}.log").open("w"))
            process = ending.enter_context(subprocess.Popen([*command, f"--home={tmp_path / name}"], stderr=log))
            ending.callback(process.kill)
            started[tmp_path / f"{name}.log"] = process
        yield {
            until(lambda log=log: re.search(r"Serving on (\S+)\.", log.read_text()))[1]: process
            for log, process in started.items()
        }


def play(urls, story, turn):
    """As a client behind a load balancer: whatever goes wrong, it sends the same request again."""
    body, deadline = {"id": f"turn {turn}", "text": f"turn {turn}"}, time.monotonic() + PATIENCE
    body["book"] = book(f"a {story}{ACTIONS[turn]}")
    while time.monotonic() < deadline:
        for url in urls:
            with suppress(httpx.HTTPError):
                job = httpx.post(f"{url}/api/turns", params={"story": story}, json=body, timeout=60).raise_for_status()
                job = httpx.get(f"{url}/api/jobs/{job.json()['id']}?wait=30", timeout=60).raise_for_status().json()
                if job["status"] == "done":
                    return job["frames"][0]
        time.sleep(0.2)
    raise TimeoutError(story, turn)


def wait_for_a_step(url):
    """Until this process reports that a worker is in the middle of a drawing."""

    def drawing():
        for story in STORIES:
            for job in httpx.get(f"{url}/api/jobs", params={"story": story}, timeout=60).json()["jobs"]:
                with httpx.stream("GET", f"{url}/api/jobs/{job['id']}/events", timeout=PATIENCE) as events:
                    if any(re.search(r'"done":[1-9]', line) for line in events.iter_lines()):
                        return True
        return False

    until(drawing)


def test_no_acknowledged_turn_is_lost_or_doubled(servers, postgres, tmp_path):
    doomed, survivor = servers
    acknowledged = {story: [] for story in STORIES}

    def round_of_turns(turn, mishap):
        with ThreadPoolExecutor(len(STORIES)) as clients:
            orders = {story: [doomed, survivor][:: -1 if story == "owl" else 1] for story in STORIES}
            played = {story: clients.submit(play, urls, story, turn) for story, urls in orders.items()}
            mishap()
        for story, frame in played.items():
            acknowledged[story].append(frame.result())

    def kill_a_worker():
        wait_for_a_step(survivor)
        for process in (both := replicas()):
            process.cpu_percent()
        time.sleep(0.1)
        max(both, key=lambda process: process.cpu_percent()).kill()

    def kill_a_server():
        wait_for_a_step(doomed)
        servers[doomed].kill()

    def restart_the_ledger():
        wait_for_a_step(survivor)
        postgres.restart()

    round_of_turns(0, lambda: None)
    workers = set(replicas())
    round_of_turns(1, kill_a_server)
    assert set(replicas()) == workers and len(workers) == 2
    round_of_turns(2, restart_the_ledger)
    round_of_turns(3, kill_a_worker)

    reader = Theater(home=tmp_path / "reader", plan_only=True)
    for story, frames in acknowledged.items():
        kept = reader.story(story).turns()  # of every branch
        assert [(frame.id, frame.text) for frame in kept] == [(one["id"], f"turn {k}") for k, one in enumerate(frames)]
        assert [frame.parent for frame in kept] == [None, *(frame.id for frame in kept[:-1])] and len(kept) == TURNS
        for frame, answer in zip(kept, frames, strict=True):
            served = httpx.get(answer["image"].replace(doomed, survivor), timeout=60).raise_for_status()
            assert Image.open(io.BytesIO(served.content)).tobytes() == frame.image.tobytes()
            backstage = reader.story(story).backstage(frame)
            assert all(Image.open(path).size for path in filter(None, [backstage.backdrop, *backstage.cutouts]))
