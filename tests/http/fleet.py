"""Real server processes on one ledger. Run as a module, this is one of them.

Its Screenwriter sets the scene to the last "Go to PLACE.". It notes each place in a folder that all the processes see,
and waits while that folder holds a file called after the place.
"""

import itertools
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import uvicorn

from tests.http.helpers import Mover, until
from tests.servers import ROOT
from theatergen import Theater
from theatergen.interfaces.http import create_app
from theatergen.memory import tickets
from theatergen.sharing import queue


class HeldMover(Mover):
    folder: Path

    def _generate(self, messages, *_, **__):
        result = super()._generate(messages)
        place = json.loads(result.generations[0].text)["cues"][0]["text"]
        with (self.folder / "begun").open("a") as begun:
            begun.write(f"{place}\n")
        while (self.folder / place).exists():
            time.sleep(0.02)
        return result


class Server(httpx.Client):
    def __init__(self, folder, number, ledger):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            command = [sys.executable, "-m", __name__, str(folder), str(number), str(listener.fileno())]
            self.process = subprocess.Popen(command, cwd=ROOT, pass_fds=[listener.fileno()], stdin=subprocess.PIPE)
            super().__init__(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=120, trust_env=False)
        self.process.stdin.write(ledger.encode())
        self.process.stdin.close()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Fleet:
    def __init__(self, folder, ledger):
        self.folder, self.ledger, self._servers = folder, ledger, []
        self.reader = Theater(home=folder / "reader", plan_only=True, ledger=ledger, images=images(folder))
        (folder / "begun").touch()

    def start(self):
        self._servers.append(server := Server(self.folder, len(self._servers), self.ledger))
        return server

    def hold(self, place):
        (self.folder / place).touch()

    def release(self, place):
        (self.folder / place).unlink()

    def begun(self, place):
        """How often a Screenwriter has been asked for it."""
        return (self.folder / "begun").read_text().splitlines().count(place)

    def reached(self, place, times=1):
        until(lambda: self.begun(place) >= times)

    def close(self):
        for server in self._servers:
            server.kill()
            server.close()


def round_robin(*servers):
    """A request hook that does a balancer's work."""
    ports = itertools.cycle(server.base_url.port for server in servers)

    def send_on(request):
        request.url = request.url.copy_with(port=next(ports))

    return send_on


def images(folder):
    return (folder / "images").as_uri()


if __name__ == "__main__":
    folder, number, listener = Path(sys.argv[1]), sys.argv[2], socket.socket(fileno=int(sys.argv[3]))
    tickets.LAPSE, queue.RENEW, queue.PATROL = 4, 0.5, 0.5
    llm, home = HeldMover(folder=folder), folder / f"home {number}"
    theater = Theater(llm=llm, home=home, plan_only=True, ledger=sys.stdin.read(), images=images(folder))
    theater.story("warming up").propose("Go to work.")  # whose imports might outlast so short a lapse
    config = uvicorn.Config(create_app(theater), log_level="warning", ws="none", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])
