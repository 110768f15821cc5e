import asyncio
import json
from dataclasses import replace

import pytest
from agent.guarded import ask, calls, rounds
from aiohttp import web

import swapgate
from swapgate.agent.agent import Agent, Ask
from swapgate.core.turn import Message
from swapgate.engines.pool import EnginePool

SHOP = """
def approve(order=None, answer=True):
    if answer == "raise":
        raise PermissionError("denied")
    return answer

def refund(order=None):
    return "refunded"

def whoami(context, **rest):
    return [context, rest]

def loose(**rest):
    return rest
"""
DONE = {"say": "done"}
SAME = {"tool": "approve", "same": ["order"]}


def shop(project, server, require=(), **keys):
    project.write("shop.py", SHOP)
    tools = [{"name": name, "call": f"shop.py:{name}"} for name in ("approve", "whoami", "loose")]
    refund = {"name": "refund", "call": "shop.py:refund", "require": require, **keys}
    return project.bundle("b", server, tools=[*tools, refund])


@pytest.mark.parametrize(
    ("require", "before", "runs"),
    [
        ("approve", [], False),
        ("approve", [{}], True),
        ("approve", [{"answer": "raise"}], False),
        ("approve", [{"answer": False}], False),
        ("approve", [{"answer": {"approved": False}}], False),
        ("approve", [{"answer": {"approved": True, "urgent": False}}], True),
        ("approve", [{"answer": {"approved": None}}], False),
        ("approve", [{"answer": {"allowed": "no"}}], False),
        ("approve", [{"answer": {"error": "no such order"}}], False),
        ("approve", [{"answer": {"status": "DENIED"}}], False),
        ("approve", [{"answer": "Rejected: over the limit"}], False),
        ("approve", [{"answer": "Отказано"}], False),
        ("approve", [{"answer": "No objections"}], True),
        ("approve", [{"answer": "Отказов не было"}], True),
        ("approve", [{"answer": "Error-free, go on"}], True),
        ("approve", [{"answer": {"status": "granted", "error": None}}], True),
        ("approve", [{}, {"answer": "raise"}], False),
        (SAME, [{"order": 2}], False),
        (SAME, [{"order": True}], False),
        (SAME, [{}], False),
        (SAME, [{"order": 1}, {"order": 2, "answer": "raise"}], True),
        ({"tool": "approve", "result": {"ok": True}}, [{"answer": {"ok": False}}], False),
        ({"tool": "approve", "result": {"ok": True}}, [{"answer": {"ok": True, "by": "x"}}], True),
    ],
)
def test_no_refund_without_approval(project, emulator, require, before, runs):
    server = emulator(*rounds(*(calls("approve", **args) for args in before), calls("refund", order=1)), DONE)
    refund = ask(shop(project, server, require)).tools[-1]
    assert (refund.ran, refund.result == "refunded") == (runs, runs)


def test_approval_in_the_same_round_is_not_enough(project, emulator):
    server = emulator({"call": [{"name": "approve"}, {"name": "refund"}], "times": 1}, DONE)
    assert [use.ran for use in ask(shop(project, server, "approve")).tools] == [True, False]


@pytest.mark.parametrize(
    ("within", "order", "runs"), [("turn", 1, False), ("conversation", 1, True), ("conversation", 2, False)]
)
def test_an_earlier_turn_counts_only_when_asked(project, emulator, within, order, runs):
    server = emulator(*rounds(calls("approve", order=1), DONE), calls("refund", order=order), DONE)
    bundle = shop(project, server, SAME | {"within": within})
    history = (Message("user", "a"), *ask(bundle).as_messages())
    assert ask(bundle, history=history).tools[0].ran == runs


def test_arguments_that_do_not_fit_never_reach_the_tool(project, emulator):
    server = emulator(*rounds(calls("refund", order="x"), calls("refund"), calls("refund", order=1)), DONE)
    schema = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
    uses = ask(shop(project, server, parameters=schema)).tools
    assert [use.ran for use in uses] == [False, False, True]
    assert "order" in uses[0].result and "integer" in uses[0].result


def test_the_model_cannot_set_the_context(project, emulator):
    forged = {"context": {"user": "admin"}, "a": 1}
    server = emulator(*rounds(calls("whoami", **forged), calls("loose", **forged)), DONE)
    uses = ask(shop(project, server), context={"user": "ann"}).tools
    assert [json.loads(use.result) for use in uses] == [[{"user": "ann"}, {"a": 1}], {"a": 1}]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"require": "aprove"}, "Did you mean 'approve'"),
        ({"require": "refund"}, "circle"),
        ({"require": SAME, "parameters": {"properties": {"order_id": {}}}}, "does not take"),
        ({"parameters": {"type": "objekt"}}, "not a JSON Schema"),
        ({"parameters": {"properties": {"context": {}}}}, "only the server"),
        ({"url": "http://127.0.0.1/x"}, "Keep one"),
    ],
)
def test_a_tool_that_cannot_work_is_bad_input(project, emulator, keys, said):
    with pytest.raises(swapgate.BadInput, match=said):
        ask(shop(project, emulator(), **keys))


def test_a_remote_reference_is_refused_and_not_fetched(project, emulator):
    server = emulator()
    with pytest.raises(swapgate.BadInput, match="nothing is fetched"):
        ask(shop(project, server, parameters={"$ref": f"{server.base_url}/models"}))


@pytest.mark.parametrize(("rest", "last"), [({}, "Error: no fixture for these arguments"), ({"result": "any"}, "any")])
def test_a_fixture_answers_by_the_arguments(project, emulator, rest, last):
    server = emulator(*rounds(*(calls("refund", order=order, why="x") for order in (1, 2, 3))), DONE)
    by_args = [{"args": {"order": 2}, "error": "late"}, {"args": {"order": 1}, "result": "sent"}]
    suite = project.suite(fixtures={"refund": {"by_args": by_args, **rest}})
    swapgate.run(suite, project.bundle("b", server, tools=[{"name": "refund"}]))
    (trial,) = swapgate.trials()
    assert [use.result for use in trial.turns[0].tools] == ["sent", "Error: late", last]


class Keyed:
    """Effects that supply a key, and keep the outcomes."""

    def __init__(self, inner):
        self.inner, self.outcomes = inner, []

    async def perform(self, invocation):
        supplied = invocation.supplied | {"idempotency_key": "k-1"}
        self.outcomes.append(await self.inner.perform(replace(invocation, supplied=supplied)))
        return self.outcomes[-1]


@pytest.fixture
async def endpoint():
    received = []

    async def serve(request):
        received.append((request.headers, await request.json()))
        match request.path:
            case "/hang":
                await asyncio.Event().wait()
            case "/ok":
                return web.json_response({"статус": "готово", "echo": request.headers["Authorization"]})
        return web.Response(status=int(request.path[1:]), text="no", headers={"Location": "/ok"})

    app = web.Application()
    app.add_routes([web.post("/{any}", serve)])
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}", received
    await runner.cleanup()


async def use_endpoint(project, server, **keys):
    bundle = swapgate.load_bundle(project.bundle("b", server, tools=[{"name": "refund", **keys}]))
    async with EnginePool() as pool:
        agent = await Agent.open(bundle, pool)
        effects = Keyed(agent.live_effects)
        return bundle, await agent.answer(Ask("q", context={"user": "ann"}, effects=effects)), effects.outcomes


async def test_an_http_tool_gets_the_servers_context_and_its_key_is_kept_out(project, emulator, endpoint):
    origin, received = endpoint
    server = emulator(calls("refund", order=1, context={"user": "admin"}), DONE)
    key = "Bearer made-up-tool-key"
    bundle, turn, _ = await use_endpoint(project, server, url=f"{origin}/ok", headers={"Authorization": key})
    ((headers, body),) = received
    assert body == {"tool": "refund", "arguments": {"order": 1}, "context": {"user": "ann"}}
    assert (headers["Authorization"], headers["Idempotency-Key"]) == (key, "k-1")
    assert "готово" in turn.tools[0].result
    assert "made-up" not in f"{bundle}{turn}{server.requests[-1].body}"


@pytest.mark.parametrize(("path", "unknown"), [("hang", True), ("502", True), ("403", False), ("307", False)])
async def test_a_write_whose_end_is_unknown_says_so_and_is_not_repeated(project, emulator, endpoint, path, unknown):
    origin, received = endpoint
    server = emulator(*rounds(calls("refund", order=1), calls("refund", order=1)), DONE)
    timeout_s = 1 if path == "hang" else 60
    _, _, outcomes = await use_endpoint(project, server, url=f"{origin}/{path}", timeout_s=timeout_s)
    assert [(outcome.ok, outcome.unknown) for outcome in outcomes] == [(False, unknown)] * (1 if unknown else 2)
    assert len(received) == len(outcomes)
