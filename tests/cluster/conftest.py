"""Import Ray only inside tests: it reads at import that it must keep to loopback."""

import os
import time

import psutil
import pytest

from theatergen.cluster.connection import local_cluster

PATIENCE = 180  # seconds, on a busy machine


@pytest.fixture(scope="session")
def address(s3):
    """Of a cluster with two one-core workers, who can reach the S3 server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THEATERGEN_WORKERS", "2")
        patch.setenv("THEATERGEN_THREADS", str(max(1, os.cpu_count() // 4)))
        with local_cluster() as address:
            yield address


@pytest.fixture(scope="session")
def cluster(address):
    from theatergen.cluster.cluster import Cluster

    with Cluster(address) as cluster:
        yield cluster


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def replicas(pid=None):
    """Those that descend from this process, or from the one with this id."""

    def is_replica(process):
        try:
            return "ServeReplica" in "".join(process.cmdline())
        except psutil.NoSuchProcess:
            return False

    return [process for process in alive(psutil.Process(pid).children(recursive=True)) if is_replica(process)]


def book(*prompts, background="a meadow"):
    characters = [[prompt, [30 + 240 * place, 250, 200, 200], place + 1] for place, prompt in enumerate(prompts)]
    return {"objects": characters, "background": background, "caption": " and ".join(prompts)}
