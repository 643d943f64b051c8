"""Behind a balancer that sends each request to the other of two servers on one PostgreSQL ledger."""

import itertools
from contextlib import asynccontextmanager

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.cues import enter
from tests.http.helpers import running, until
from theatergen import Theater
from theatergen.interfaces.http import create_app

pytestmark = pytest.mark.cluster


def balancer(one, other):
    apps = itertools.cycle([one, other])

    async def send_on(scope, receive, send):
        await next(apps)(scope, receive, send)

    @asynccontextmanager
    async def lifespan(_):
        async with one.router.lifespan_context(one), other.router.lifespan_context(other):
            yield

    return Starlette(routes=[Mount("", send_on)], lifespan=lifespan)


def test_two_tabs_stay_in_step_and_either_can_cancel(visit, llm, gate, ledger_url, tmp_path):
    shared = {"plan_only": True, "ledger": ledger_url, "images": (tmp_path / "images").as_uri()}
    theaters = [Theater(llm=llm, home=tmp_path / home, **shared) for home in "ab"]
    llm.replies = [[enter("dog")], lambda: gate.wait() and [enter("cat")]]
    with running(balancer(*map(create_app, theaters))) as api:
        one, other = visit("tale", api, refused=True), visit("tale", api, refused=True)
        one.say("A dog.")
        expect(other.boxes).to_have_text(["a dog"])
        one.say("A cat.")
        expect(other.said).to_have_text(["A dog.", "A cat."])
        with other.page.expect_response("**/cancel*"):
            other.button("Cancel").click()
        until(lambda: all(job._stopping for theater in theaters for job in theater.jobs())), gate.set()
        expect(one.composer).to_have_value("A cat.")
        one.page.close(), other.page.close()
    assert len(theaters[0].story("tale").turns()) == 1
