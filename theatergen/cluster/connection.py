"""This process's one connection to Ray, and the cluster that `local` starts for it."""

import atexit
import logging
import os
import re
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from tempfile import TemporaryFile

from theatergen.errors import InputError, ModelError

LOCAL = "local"
PATIENCE = 10  # seconds for a cluster's port to answer. Ray itself would try for minutes
PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this is what binds Ray's ports to loopback
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Serve's defaults suit requests of milliseconds, and cost an idle cluster a good part of a core.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "1",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
}


def check_address(address: object) -> None:
    form = re.fullmatch(r"local|auto|(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", address) if type(address) is str else None
    if not form or int(form[1] or 0) > 65535:  # not quoted, since a URL may hold a password
        raise InputError("Ray's address is `local`, `auto` or the head's HOST:PORT, with no ray:// or other scheme.")
    if not find_spec("ray"):
        raise InputError("Ray is not installed. In a clone of TheaterGen, run: pip install '.[cluster]'")


@contextmanager
def local_cluster() -> Iterator[str]:
    """Yield its address. From now on the environment holds what this process and its children need to join it."""
    os.environ.update(PRIVATE)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    command, pipe = [sys.executable, "-m", "theatergen.cluster.head"], subprocess.PIPE
    with (
        TemporaryFile("w+") as log,
        # In a session of its own, so that Ctrl-C stops the work first, and the cluster after it.
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, start_new_session=True) as head,
    ):
        assert head.stdout
        if not (address := head.stdout.readline().strip()):
            head.wait()
            log.seek(0)
            raise ModelError(f"Cannot start Ray on this machine: {' '.join(log.read().split())[-400:]}")
        yield address


@contextmanager
def _connected(address: str) -> Iterator[None]:
    with ExitStack() as ending:
        if address == LOCAL:
            if (loaded := sys.modules.get("ray._private.ray_constants")) and loaded.ENABLE_RAY_CLUSTER:
                raise InputError(
                    "Ray was imported before the local cluster was asked for, and would listen on every interface. "
                    "Import it later, or start a cluster of your own and give its address."
                )
            address = ending.enter_context(local_cluster())
        import ray
        from ray._private import auto_init_hook

        if not ray.is_initialized():
            auto_init_hook.enable_auto_connect = False  # or Serve's threads would start a cluster once this one is left
            try:
                if address != "auto":
                    host, _, port = address.rpartition(":")
                    socket.create_connection((host.strip("[]"), int(port)), PATIENCE).close()
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                cause = " ".join(str(error).split())[:400].rstrip(".")
                raise ModelError(f"Cannot join the Ray cluster at {address}: {cause}.") from None
            ending.callback(ray.shutdown)
            ending.callback(_leave_serve)
        yield


def _leave_serve() -> None:
    """Or its threads would go on calling this cluster, and it would take a later one for the same."""
    from ray.serve import context

    if context._global_client:
        context._global_client.shutdown_cached_handles()
    context._disconnect()


class _Connection:
    """It lasts for as long as anyone uses it."""

    def __init__(self) -> None:
        self._address, self._users = "", 0
        self._ending, self._lock = ExitStack(), threading.Lock()

    def join(self, address: str) -> None:
        with self._lock:
            if not self._users:
                self._ending.enter_context(_connected(address))
                self._address = address
                atexit.register(self._ending.close)  # after Ray's own, so it runs before them
            elif address != self._address:
                raise InputError(f"A process can use one Ray cluster at a time, and this one uses {self._address}.")
            self._users += 1

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                atexit.unregister(self._ending.close)
                self._ending.close()


connection = _Connection()
