"""A Hub inside the process. The real client talks to it, and no request leaves."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import huggingface_hub
import pytest
from huggingface_hub import constants
from huggingface_hub.utils._http import default_client_factory, hf_request_event_hook

from tests.standins.repos import commit, snapshot

ROUTE = re.compile(
    r"(?:/api/models)?/(?P<repo>[^/]+/[^/]+)(?:/(?P<verb>revision|tree|resolve)/(?P<revision>[^/]+)/?(?P<name>.*))?"
)


class Hub:
    """Serves the repos in `published`."""

    def __init__(self, published: Path) -> None:
        self.published = published
        self.reachable = True
        self.requests: list[str] = []

    def answer(self, request: httpx2.Request) -> httpx2.Response:
        self.requests.append(request.url.path)
        if not self.reachable:
            raise httpx2.ConnectError("Temporary failure in name resolution")
        repo, verb, revision, name = ROUTE.fullmatch(request.url.path).groups()
        folder = snapshot(self.published, repo)
        if not folder.exists():
            return httpx2.Response(404, headers={"X-Error-Code": "RepoNotFound"})
        if revision not in (None, "main", commit(repo)):
            return httpx2.Response(404, headers={"X-Error-Code": "RevisionNotFound"})
        if verb == "tree":
            return httpx2.Response(200, json=[_entry(folder, name) for name in files_in(folder)])
        if verb == "resolve":
            entry = _entry(folder, name)
            headers = {"X-Repo-Commit": commit(repo), "ETag": entry["oid"], "Content-Length": str(entry["size"])}
            content = (folder / name).read_bytes() if request.method == "GET" else b""
            return httpx2.Response(200, headers=headers, content=iter([content]))
        return httpx2.Response(200, json={"id": repo, "sha": commit(repo)})


@contextmanager
def using(hub: Hub, cache: Path, offline: bool = False) -> Iterator[Hub]:
    """Point the Hub client at `hub` and `cache`, and afterwards back at the real ones."""
    transport = httpx2.MockTransport(hub.answer)
    hooks = {"request": [hf_request_event_hook]}
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=transport, event_hooks=hooks))
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(constants, "HF_HUB_CACHE", str(cache))
            patch.setattr(constants, "HF_HUB_OFFLINE", offline)
            patch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
            yield hub
    finally:
        huggingface_hub.set_client_factory(default_client_factory)


def files_in(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def _entry(folder: Path, name: str) -> dict:
    oid = hashlib.sha1(str(folder / name).encode()).hexdigest()
    return {"type": "file", "path": name, "size": (folder / name).stat().st_size, "oid": oid}
