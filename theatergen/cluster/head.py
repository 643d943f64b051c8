"""A cluster of this machine alone, as a program. It prints its address, and stops when its input closes.

So it ends with whoever started it, however that ends. `ray.init` would tie it to one thread instead, and would start
the dashboard's process, which asks the clouds' metadata servers where it is even when usage reporting is off.
"""

import os
import sys
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

from ray._common.utils import get_default_system_temp_dir
from ray._private.node import Node
from ray._private.parameter import RayParams

# isort: split
import psutil  # type: ignore[import-untyped]  # Ray brings its own

OBJECT_STORE = 256 * 2**20  # bytes. Pictures travel by the image store
# What a cluster of one machine and long tasks can do without, or less often.
IDLE = {
    "enable_metrics_collection": False,
    "prestart_worker_first_driver": False,
    "task_events_report_interval_ms": 0,
    "raylet_report_resources_period_milliseconds": 1000,
    "kill_idle_workers_interval_ms": 2000,
    "local_fs_monitor_interval_ms": 2000,
}


class Head(Node):  # type: ignore[misc]
    def start_api_server(self, **_: object) -> None:
        pass


def main() -> None:
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # or Ray's processes would hold the pipe open
    with TemporaryDirectory(prefix="ray", dir=get_default_system_temp_dir(), ignore_cleanup_errors=True) as folder:
        settings = RayParams(
            temp_dir=folder,
            object_store_memory=OBJECT_STORE,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
            _system_config=IDLE,
        )
        head = Head(settings, head=True, shutdown_at_exit=False)
        try:
            with answer:
                print(head.gcs_address, file=answer)
            sys.stdin.read()
        finally:
            started = psutil.Process().children(recursive=True)  # Ray would leave its agents to linger
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            while any(map(_is_alive, started)):
                time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


if __name__ == "__main__":
    main()
