"""The cluster that `--ray local` starts."""

import ipaddress
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from typer.testing import CliRunner

from tests.cluster.conftest import alive, book, replicas, until
from theatergen.interfaces.cli import main

pytestmark = pytest.mark.cluster
COMMAND = [sys.executable, "-m", "theatergen"]


@pytest.fixture
def environment():
    """With nothing that the tests' own cluster has set."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return own | {"THEATERGEN_WORKERS": "1"}


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def test_it_keeps_to_loopback_and_ctrl_c_leaves_no_process(tmp_path, environment):
    (file := tmp_path / "script.json").write_text(json.dumps({str(k): {"turn 1": book("a cow")} for k in range(50)}))
    command = [*COMMAND, "tell", file, "--models", "pocket", "--ray", "local"]
    # A shell starts its background jobs deaf to Ctrl-C, and their children too.
    alone = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **alone) as tell:
        try:
            (replica,) = until(lambda: replicas(tell.pid))
            until(lambda: any("libtorch" in part.path for part in replica.memory_maps()))  # so it has taken a task
            started = alive([psutil.Process(tell.pid), *psutil.Process(tell.pid).children(recursive=True)])
            sockets = [one for process in started for one in process.net_connections()]
            commands, token = " ".join(" ".join(one.cmdline()) for one in started), replica.environ()["RAY_AUTH_TOKEN"]
        finally:
            os.killpg(tell.pid, signal.SIGINT)
        errors = tell.stderr.read()
    assert len([one for one in sockets if one.status == psutil.CONN_LISTEN]) > 5
    assert [one for one in sockets if not all(map(is_loopback, filter(None, [one.laddr, one.raddr])))] == []
    assert not any(unwanted in commands for unwanted in ("dashboard.py", "ProxyActor", token))
    assert tell.returncode == 130 and "Traceback" not in errors and alive(started) == []


def test_score_gives_the_same_figures(tmp_path, environment, pocket):
    script = {name: {f"turn {k}": book(f"a {name}") for k in (1, 2)} for name in ("cow", "fox", "owl")}
    (file := tmp_path / "script.json").write_text(json.dumps(script))
    picture = pocket.story("to score").stage(book("a cow")).image
    for name in ("cow", "fox"):
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for turn in (1, 2):
            picture.rotate(turn).save(tmp_path / "pictures" / name / f"turn{turn}.png")
    command = ["score", str(file), str(tmp_path / "pictures"), "--models", "pocket", "--json"]
    done = subprocess.run([*COMMAND, *command, "--ray", "local"], env=environment, capture_output=True, text=True)
    alone = CliRunner().invoke(main, [*command, "--out", str(tmp_path / "alone")], catch_exceptions=False)
    assert done.returncode == 0 and "Missing or unreadable pictures: 2" in done.stderr, done.stderr
    assert (
        json.loads(done.stdout) == pytest.approx(json.loads(alone.stdout), abs=0.05) and json.loads(done.stdout)["aCCS"]
    )
