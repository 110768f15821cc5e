"""A provider's limit slows a run down, and costs it no trial."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

import swapgate

ANSWER = {"choices": [{"message": {"role": "assistant", "content": "yes"}, "finish_reason": "stop"}]}


class Provider:
    """Refuses a request when `is_full` says so. `loads` holds the requests in flight as each one was let in."""

    def __init__(self, is_full):
        self.is_full = is_full
        self.in_flight = self.requests = 0
        self.loads = []

    async def answer(self, request):
        self.requests += 1
        if self.is_full(self):
            return web.json_response({"error": {"message": "Slow down"}}, status=429, headers={"Retry-After": "0"})
        self.in_flight += 1
        self.loads.append(self.in_flight)
        await asyncio.sleep(0.02)
        self.in_flight -= 1
        return web.json_response(ANSWER)

    def run(self, project, cases, **engine):
        async def serve():
            app = web.Application()
            app.router.add_post("/v1/chat/completions", self.answer)
            async with TestServer(app) as server:
                address = {"kind": "openai", "base_url": str(server.make_url("/v1")), "model": "m"}
                bundle = project.write("m.yaml", {"engine": address | engine})
                return await asyncio.to_thread(swapgate.run, project.suite(cases), bundle, concurrency=16)

        return asyncio.run(serve()).bundles["m"]


@pytest.mark.parametrize("limit", [1, 3])
def test_a_limit_below_the_concurrency_costs_no_trial_and_few_requests(project, limit):
    provider = Provider(lambda provider: provider.in_flight >= limit)
    assert provider.run(project, 40).successes == 40
    assert provider.requests < 100


def test_concurrency_grows_back_once_the_limit_is_lifted(project):
    provider = Provider(lambda provider: len(provider.loads) < 20 and provider.in_flight >= 2)
    assert provider.run(project, 150).successes == 150
    assert max(provider.loads[20:24]) < 8 <= max(provider.loads[100:])


def test_an_engine_that_refuses_everything_gets_a_bounded_number_of_requests(project):
    provider = Provider(lambda provider: len(provider.loads) >= 20)
    with pytest.raises(swapgate.RunStopped, match="rate_limit"):
        provider.run(project, 500)
    assert provider.requests < 20 + 26 * 5


def test_no_retries_means_none(project):
    provider = Provider(lambda provider: provider.requests == 10)
    assert (provider.run(project, 30, retries=0).successes, provider.requests) == (29, 30)
