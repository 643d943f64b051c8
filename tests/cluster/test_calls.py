"""Calls to workers that hold no models."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.cluster.conftest import replicas, until
from theatergen import BusyError, JobCancelledError, ModelError, Progress
from theatergen.agents.screenwriter import InvalidReplyError
from theatergen.cluster import workers as module
from theatergen.cluster.cluster import Cluster, spread
from theatergen.cluster.replica import AT_ONCE
from theatergen.cluster.workers import WAITING, Workers
from theatergen.errors import OutOfMemoryError

pytestmark = pytest.mark.cluster
ANOTHER = """
import os, sys
from theatergen.cluster.cluster import Cluster
from theatergen.cluster.workers import Workers
print(Workers(Cluster(sys.argv[1]), dict, "toy").run(lambda *_: os.getpid(), lambda _: None), flush=True)
os.kill(os.getpid(), 9)
"""


def unheard(_):
    pass


@pytest.fixture(scope="module")
def workers(cluster):
    from ray import serve

    for name in serve.status().applications:  # they hold the cores
        serve.delete(name)
    with closing(Workers(Cluster(cluster.address), dict, "toy")) as workers:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(module, "MOST_QUEUED", 2)
            workers.run(lambda *_: None, unheard)
        until(lambda: len(replicas()) == 2)
        yield workers
        serve.delete(workers.name)


def test_progress_comes_back_in_order_and_errors_as_themselves(workers):
    def counts(_, report):
        for number in range(5):
            report(Progress("count", str(number)))
        return "done"

    events = []
    assert workers.run(counts, events.append) == "done"
    assert [event.subject for event in events if event != WAITING] == list("01234")

    full = OutOfMemoryError("Full.")
    full.made_room = True
    for error in (full, InvalidReplyError("?", "No cues.")):

        def fails(*_, error=error):
            raise error

        with pytest.raises(type(error)) as raised:
            workers.run(fails, unheard)
        assert (type(raised.value), str(raised.value), vars(raised.value)) == (type(error), str(error), vars(error))


def test_a_report_that_raises_stops_the_worker(workers, tmp_path):
    def endless(_, report):
        try:
            while True:
                report(Progress("step"))
                time.sleep(0.01)
        except JobCancelledError:
            (tmp_path / "stopped").touch()

    def cancel(progress):
        if progress.node == "step":
            raise JobCancelledError

    with pytest.raises(JobCancelledError):
        workers.run(endless, cancel)
    until((tmp_path / "stopped").exists)


def test_a_full_cluster_refuses_a_call_and_keeps_a_batch_waiting(workers, cluster, tmp_path):
    def held(*_):
        while not (tmp_path / "go").exists():
            time.sleep(0.02)

    waited, ran = threading.Event(), []

    def in_a_batch(*_):
        ran.append(workers.run(lambda *_: "ran", lambda _: waited.set()))

    with ThreadPoolExecutor(20) as threads:
        try:
            calls = [threads.submit(workers.run, held, unheard, insist=True) for _ in range(2 * AT_ONCE + 2)]

            def refused():
                calls.append(threads.submit(workers.run, held, unheard))
                time.sleep(0.5)
                return [call for call in calls if call.done()]

            assert {type(call.exception()) for call in until(refused)} == {BusyError}
            batch = threads.submit(spread, cluster, in_a_batch, [1])
            until(waited.is_set)
        finally:
            (tmp_path / "go").touch()
    assert batch.result() is None and ran == ["ran"]
    assert not any(call.exception() for call in calls[: 2 * AT_ONCE + 2])


def test_another_process_shares_the_workers_and_dies_without_them(workers, address):
    before = {process.pid for process in replicas()}
    other = subprocess.run([sys.executable, "-c", ANOTHER, address], capture_output=True, text=True)
    assert other.returncode == -signal.SIGKILL and int(other.stdout) in before, other.stderr
    assert workers.run(lambda *_: os.getpid(), unheard) in before == {process.pid for process in replicas()}


def test_a_process_without_the_token_is_refused(address):
    environment = os.environ | {"RAY_AUTH_TOKEN": "0" * 64}
    other = subprocess.run([sys.executable, "-c", ANOTHER, address], capture_output=True, text=True, env=environment)
    assert other.returncode == 1 and "ModelError: Cannot join the Ray cluster" in other.stderr


def test_a_task_whose_worker_dies_is_tried_on_another_but_not_for_ever(workers, tmp_path, monkeypatch):
    def dies(times):
        def task(*_):
            (tmp_path / str(os.getpid())).touch()
            if len(list(tmp_path.glob("[0-9]*"))) <= times:
                os.kill(os.getpid(), signal.SIGKILL)
            return "survived"

        return task

    assert workers.run(dies(1), unheard) == "survived"
    monkeypatch.setattr(module, "MOST_TRIES", 2)
    with pytest.raises(ModelError, match="2 workers in turn died"):
        workers.run(dies(100), unheard)
