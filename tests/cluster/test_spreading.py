"""What needs no Ray: keeping a cluster busy, and refusing bad settings."""

import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.cluster.conftest import until
from theatergen import InputError, JobCancelledError, Progress, Theater
from theatergen.cluster import connection
from theatergen.cluster.cluster import spread
from theatergen.cluster.replica import AT_ONCE

TWO = SimpleNamespace(sizing=lambda: SimpleNamespace(room=2))


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda _: True)


def test_only_as_many_are_in_hand_as_the_workers_take():
    done, ahead, together = [], [], threading.Barrier(2 * AT_ONCE, timeout=60)

    def items():
        for number in range(8_000):
            ahead.append(number - len(done))
            yield number

    def work(number, _):
        if number < together.parties:
            together.wait()
        done.append(number)

    spread(TWO, work, items())
    assert sorted(done) == list(range(8_000)) and max(ahead) == 2 * AT_ONCE


def test_the_first_bad_item_raises_once_those_before_it_are_finished():
    started, stopped, finished = [], [], []

    def work(number, report):
        started.append(number)
        if number == 2:
            until(lambda: len(started) == 2 * AT_ONCE)
            raise InputError("Two.")
        try:
            until(lambda: report(Progress("step")) or (number < 2 and len(stopped) == 2 * AT_ONCE - 3))
        except JobCancelledError:
            stopped.append(number)
            raise
        finished.append(number)

    with pytest.raises(InputError, match="Two"):
        spread(TWO, work, range(100))
    assert sorted(finished) == [0, 1] and max(started) < 2 * AT_ONCE


@pytest.mark.parametrize("address", ["", "ray://me:secret@head:10001", "head", "head:99999", 6379])
def test_an_address_that_cannot_be_used_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match="HOST:PORT") as raised:
        Theater("pocket", ray=address)
    assert "secret" not in str(raised.value)


def test_bad_settings_and_a_missing_extra_are_named(monkeypatch):
    with pytest.raises(InputError, match="its own GPU"):
        Theater("pocket", ray="local", device="cuda:1")
    monkeypatch.setenv("THEATERGEN_WORKERS", "0")
    with pytest.raises(InputError, match="THEATERGEN_WORKERS"):
        Theater("pocket", ray="local")
    monkeypatch.setattr(connection, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install '\.\[cluster\]'"):
        Theater("pocket", ray="local")


def test_only_the_same_models_share_workers():
    choices = [("pocket", None), ("pocket-paper", None), ("pocket", "hf:some/model"), (None, None), ("pocket", None)]
    names = [Theater(models, llm, ray="auto")._company._workers.name for models, llm in choices]
    assert len(set(names)) == 4 and names[0] == names[-1]


def test_the_commands_import_no_ray():
    modules = ", ".join(f"theatergen.interfaces.cli.{name}" for name in ("turns", "board", "serve", "evaluation"))
    code = f"import sys, theatergen.evaluation, {modules}; assert not {{'ray', 'torch'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
