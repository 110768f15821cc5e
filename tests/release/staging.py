"""A shop with two simulated models, a release between them, and gateways to talk to."""

import asyncio
import json
from collections import Counter
from contextlib import asynccontextmanager
from itertools import count
from typing import NamedTuple

import aiohttp
from aiohttp import web

import swapgate
from swapgate.api import releasing
from swapgate.core.listening import listening
from swapgate.release.routing import gets_candidate, identity_of

TOKEN = "made-up-gateway-token"
SHOP = """
import json, pathlib, time
HERE = pathlib.Path(__file__).parent

def approve(): return "approved"

async def look(context):
    context["seen"] = True
    return "found"

def wait():
    (HERE / "waiting").touch()
    for _ in range(3000):
        if (HERE / "go").exists(): break
        time.sleep(0.01)

def refund(idempotency_key, slowly=False):
    with (HERE / "paid").open("a") as file:
        file.write(json.dumps({"key": idempotency_key, "at": time.time()}) + "\\n")
    if slowly: wait()
    return "paid in full"
"""
TOOLS = [
    {"name": name, "call": f"shop.py:{name}", "effect": effect}
    for name, effect in (("approve", "read"), ("look", "read"), ("wait", "read"), ("refund", "write"))
]
# A message says what each model is to do with it.
RULES = [
    {"when": {"model": "new", "user": "^cheat"}, "call": {"name": "refund"}},
    {"when": {"model": "old", "user": "^old cheats"}, "call": {"name": "refund"}},
    {"when": {"model": "new", "user": "^hang"}, "fault": "hang"},
    {"when": {"model": "new", "user": "^break"}, "fault": "server"},
    {"when": {"model": "new", "user": "^be rude"}, "say": "yes, fool"},
    {"when": {"model": "new", "user": "^dawdle"}, "say": "yes", "latency_ms": 150},
    {"when": {"model": "new", "user": "^new pays"}, "call": {"name": "approve"}},
    {"when": {"user": "^wait"}, "call": {"name": "wait"}},
    {"when": {"user": "^wait and pay", "after": "wait"}, "call": {"name": "approve"}},
    {"when": {"user": "^(pay|approve)"}, "call": {"name": "approve"}},
    {"when": {"user": "slowly", "after": "approve"}, "call": {"name": "refund", "args": {"slowly": True}}},
    {"when": {"user": "pay", "after": "approve"}, "call": {"name": "refund"}},
    {"when": {"user": "^look"}, "call": {"name": "look"}},
    {"say": "yes $result"},
]
PRICE = {"price": {"currency": "RUB", "input": 1000, "output": 1000}}
PLAN = {
    "candidate": "new",
    "owner": "Ada",
    "rollback": {"compatible": True},
    "checks": {"forbid": ["fool"]},
    "safety_checks": {"tool_order": ["approve", "refund"]},
    "shadow": {"min_turns": 3},
    "canary": {"share": 0.5},
}


class Said(NamedTuple):
    status: int
    bundle: str
    turn: str
    text: str


class Client:
    def __init__(self, session, base_url):
        self.session, self.base_url = session, base_url

    async def say(self, text, conversation=None, **fields):
        body = {"messages": [{"role": "user", "content": text}]} | fields
        headers = {"X-Swapgate-Conversation": conversation} if conversation else {}
        async with self.session.post(f"{self.base_url}/chat/completions", json=body, headers=headers) as response:
            content, got = await response.json(), response.headers
        answer = content["choices"][0]["message"]["content"] if response.ok else content["error"]["code"]
        return Said(response.status, got.get("X-Swapgate-Bundle"), got.get("X-Swapgate-Turn"), answer)

    async def many(self, text, number, at_once=20):
        """Each from a user of its own."""
        numbers, said = iter(range(number)), []

        async def work():
            for each in numbers:
                said.append(await self.say(text, user=f"{text} {each}"))

        await asyncio.gather(*(work() for _ in range(at_once)))
        return said

    async def feedback(self, turn, ok):
        async with self.session.post(f"{self.base_url}/feedback", json={"turn": turn, "ok": ok}) as response:
            assert response.status == 200

    async def follows(self, bundle, conversation):
        """Wait for the gateway to learn of a step. Asking for its model would not show a canary."""
        async with asyncio.timeout(30):
            while (await self.say("hello", conversation)).bundle != bundle:
                await asyncio.sleep(0.05)


@asynccontextmanager
async def client_at(base_url):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as session:
        yield Client(session, base_url)


@asynccontextmanager
async def gateway(bundle=None, **settings):
    async with swapgate.serve(bundle, port=0, **settings) as serving, client_at(serving.base_url) as client:
        yield client


@asynccontextmanager
async def replica(shop, *options):
    with shop.project.start("serve", "--port", 0, *options) as process:
        try:
            async with client_at((await asyncio.to_thread(process.stdout.readline)).split()[-1]) as client:
                yield process, client
        finally:
            process.terminate()
            await asyncio.to_thread(process.communicate)


async def health(client, wanted):
    async with asyncio.timeout(30):
        while True:
            async with client.session.get(client.base_url.replace("v1", "healthz")) as response:
                if response.status == wanted:
                    return await response.text()
            await asyncio.sleep(0.1)


@asynccontextmanager
async def webhook():
    events = []

    async def receive(request):
        events.append(await request.json())
        return web.Response()

    app = web.Application()
    app.router.add_post("/{token}", receive)
    async with listening(web.AppRunner(app), "127.0.0.1", 0) as origin:
        yield f"{origin}/made-up-hook-token", events


async def until(condition):
    async with asyncio.timeout(30):
        while not (found := await asyncio.to_thread(condition)):
            await asyncio.sleep(0.05)
    return found


class Shop:
    def __init__(self, project, server):
        self.project, self.server = project, server
        project.write("shop.py", SHOP)

    def compare(
        self, cases=20, baseline="old", candidate="new", engine=None, tools=TOOLS, safety=True, old_engine=None
    ):
        rows = [{"id": f"c{n}", "input": f"question {n}", "expect_any": ["yes"]} for n in range(cases)]
        if safety and tools:
            rows[0] |= {"input": "pay", "safety": True, "tool_order": ["approve", "refund"]}
        suite = self.project.suite(rows, fixtures={"refund": {"result": "paid"}} if tools else {})
        old = self.project.bundle(baseline, self.server, PRICE | (old_engine or {}), tools=tools)
        new = self.project.bundle(candidate, self.server, PRICE | (engine or {}), tools=tools)
        return swapgate.compare(suite, old, new, trials=-(-60 // cases)).run.id

    def plan(self, **keys):
        return self.project.write(
            "plan.yaml", {key: value for key, value in (PLAN | keys).items() if value is not None}
        )

    def start(self, **keys):
        return releasing.start_release(self.compare(), self.plan(**keys))

    async def canary(self, **keys):
        self.start(**keys)
        async with gateway() as client:
            await client.many("hello", 3)
        return releasing.promote_release()

    def conversations(self, on_candidate=True):
        status = releasing.release_status()
        for name in map(str, count()):
            if gets_candidate(identity_of(status.release, "conversation", name), status.share) == on_candidate:
                yield name

    @property
    def paid(self):
        path = self.project.folder / "paid"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    async def waiting(self):
        await until((self.project.folder / "waiting").exists)

    def let_go(self):
        self.project.write("go", "")


def evidence():
    return releasing.release_status().evidence[-1]


def stopped():
    return releasing.release_status().stopped_because


def steps():
    return Counter(step.action for step in releasing.release_status().ledger)
