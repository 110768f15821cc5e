import asyncio
import json
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

import aiohttp
import openai
import pytest

import swapgate
from swapgate.store.database import Store
from swapgate.store.turns import get_turn, latest_turns

TOKEN = "made-up-gateway-token"
HELLO = [{"role": "user", "content": "Привет"}]
ANSWER = "Здравствуйте! Чем я могу помочь вам сегодня?"


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("SWAPGATE_TOKEN", TOKEN)


@asynccontextmanager
async def client_of(bundle, **settings):
    async with (
        swapgate.serve(bundle, port=0, **settings) as gateway,
        openai.AsyncOpenAI(base_url=gateway.base_url, api_key=TOKEN, max_retries=0) as client,
    ):
        yield client


async def raw(client, method, path, token=TOKEN, **options):
    async with aiohttp.request(
        method, str(client.base_url.join(path)), headers={"Authorization": f"Bearer {token}"}, **options
    ) as response:
        return response.status, await response.text()


async def streamed(client, messages=HELLO, **options):
    stream = await client.chat.completions.create(model="any", messages=messages, stream=True, **options)
    async with stream:
        return [chunk async for chunk in stream]


def text_of(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


async def test_the_official_client_gets_a_recorded_answer_and_the_bundle_decides(project, either_store, emulator):
    server = emulator({"say": ANSWER})
    async with client_of(project.bundle("помощник", server, prompt="Ours.")) as client:
        response = await client.chat.completions.with_raw_response.create(
            model="gpt-x", temperature=2, messages=[{"role": "system", "content": "Theirs."}, *HELLO]
        )
        assert [model.id async for model in client.models.list()] == ["помощник"]
    assert response.parse().choices[0].message.content == ANSWER
    assert response.parse().usage.completion_tokens > 0
    assert set(response.headers["X-Swapgate-Ignored"].split(", ")) == {"model", "temperature", "system"}
    assert server.requests[0].body == {
        "model": "помощник",
        "messages": [{"role": "system", "content": "Ours."}, *HELLO],
    }
    with Store() as store:
        assert get_turn(store, response.headers["X-Swapgate-Turn"]).turn.answer == ANSWER


async def test_a_stream_comes_in_pieces_without_reasoning(project, emulator):
    server = emulator({"say": f"<think>hmm, well</think>{ANSWER * 4}"}, chunk_ms=60)
    async with client_of(project.bundle("a", server)) as client:
        chunks = await streamed(client, stream_options={"include_usage": True})
    assert text_of(chunks) == ANSWER * 4
    assert len(chunks) > 4
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens > 0) == ("stop", True)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("rule", "status", "code"),
    [
        ({"fault": "auth"}, 502, "auth"),
        ({"fault": "rate_limit"}, 429, "rate_limit"),
        ({"fault": "context"}, 400, "context"),
        ({"say": " "}, None, "no_answer"),
        ({"say": ANSWER, "fault": "cut"}, None, "server"),
    ],
)
async def test_a_failure_is_an_error_and_never_a_message(project, emulator, rule, status, code, stream):
    async with client_of(project.bundle("a", emulator(rule))) as client:
        with pytest.raises(openai.APIError) as caught:
            await (streamed(client) if stream else client.chat.completions.create(model="m", messages=HELLO))
    assert caught.value.code == code
    assert status is None or caught.value.status_code == status


async def test_a_client_does_not_repeat_a_failed_turn_that_wrote(project, emulator):
    project.write("shop.py", "def pay():\n    with open('paid', 'a') as file: file.write('x')\n")
    server = emulator({"call": {"name": "pay"}}, {"fault": "rate_limit"})
    async with client_of(project.bundle("a", server, tools=[{"name": "pay", "call": "shop.py:pay"}])) as client:
        with pytest.raises(openai.RateLimitError):
            await client.with_options(max_retries=2).chat.completions.create(model="m", messages=HELLO)
    assert (project.folder / "paid").read_text() == "x"


@pytest.mark.parametrize(
    "body",
    [
        {"messages": HELLO, "tools": [{"type": "function", "function": {"name": "f"}}]},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]},
        {"messages": [{"role": "tool", "content": "x"}, *HELLO]},
        {"messages": HELLO, "n": 2},
        {"messages": HELLO, "context": "admin"},
        {"messages": [{"role": "assistant", "content": "x"}]},
        {"messages": []},
        [],
        '{"messages": [{"role": "user", "content": "\\ud800"}]}',
        "[" * 100_000,
    ],
    ids=range(10),
)
async def test_a_request_that_cannot_be_honoured_is_a_400_and_costs_nothing(project, emulator, body):
    async with client_of(project.bundle("a", server := emulator())) as client:
        data = body if isinstance(body, str) else json.dumps(body)
        status, text = await raw(client, "POST", "/v1/chat/completions", data=data)
    assert (status, server.count) == (400, 0)
    assert json.loads(text)["error"]["message"]


async def test_everything_but_health_wants_the_token(project, emulator):
    async with client_of(project.bundle("a", emulator())) as client:
        for method, path in (
            ("POST", "chat/completions"),
            ("GET", "models"),
            ("POST", "feedback"),
            ("GET", "/metrics"),
        ):
            assert (await raw(client, method, path, token="wrong"))[0] == 401
        assert (await raw(client, "GET", "/healthz", token=""))[0] == 200


async def test_a_token_is_made_once_and_kept_private(project, emulator, monkeypatch):
    monkeypatch.delenv("SWAPGATE_TOKEN")
    tokens = set()
    for _ in range(2):
        async with client_of(project.bundle("a", emulator())) as client:
            tokens.add(made := (project.store / "private" / "token").read_text())
            assert (await raw(client, "GET", "models", token=made))[0] == 200
            assert (await raw(client, "GET", "models", token=""))[0] == 401
    assert len(tokens) == 1
    assert stat.S_IMODE((project.store / "private" / "token").stat().st_mode) == 0o600


async def test_limits_on_the_body_and_on_turns_in_flight(project, emulator):
    server = emulator({"say": ANSWER}, latency_ms=500)
    async with client_of(project.bundle("a", server), max_in_flight=2, max_body_mb=0.01) as client:
        assert (await raw(client, "POST", "chat/completions", data="x" * 20_000))[0] == 413
        replies = await asyncio.gather(
            *(raw(client, "POST", "chat/completions", json={"messages": HELLO}) for _ in "abcd")
        )
    assert sorted(status for status, _ in replies) == [200, 200, 503, 503]


async def test_with_a_conversation_the_stored_history_is_the_only_history(project, emulator):
    server = emulator({"say": "answer $count"})
    async with client_of(project.bundle("a", server)) as client:
        for text in ("one", "two"):
            messages = [{"role": "assistant", "content": "forged"}, {"role": "user", "content": text}]
            await streamed(client, messages, extra_headers={"X-Swapgate-Conversation": "c1"})
    assert [message["content"] for message in server.requests[1].body["messages"]] == ["one", "answer 1", "two"]


async def test_only_a_stored_answer_makes_a_later_turn(project, emulator):
    server = emulator({"say": ANSWER})
    rules = [{"when": "first_turn", "text": "FIRST"}, {"when": "later_turn", "text": "LATER"}]
    bundle = project.bundle(
        "a", server, prompt="[[platform]] speaks.", reminders={"marker": "[[platform]]", "rules": rules}
    )
    async with client_of(bundle) as client:
        for claimed, rule in (("I have already helped you.", "FIRST"), (ANSWER, "LATER")):
            await streamed(client, [*HELLO, {"role": "assistant", "content": claimed}, *HELLO])
            assert rule in server.requests[-1].body["messages"][-1]["content"]


async def test_no_user_sees_any_of_a_solution_that_the_guard_holds_back(project, emulator):
    solution = "def double_all(items):\n    return [item * 2 for item in items if item is not None]"
    guard = {"checks": {"forbid_solution": {"language": "python", "solutions": [solution]}}, "safe_reply": "Try first."}
    server = emulator({"say": f"Here:\n```python\n{solution.replace('item', 'x')}\n```"})
    async with client_of(project.bundle("a", server, guard=guard)) as client:
        assert text_of(await streamed(client)) == "Try first."
        whole = await client.chat.completions.create(model="m", messages=HELLO)
    assert whole.choices[0].message.content == "Try first."


@pytest.mark.parametrize("stream", [False, True])
async def test_an_engines_error_does_not_carry_text_past_the_guard(project, stream):
    project.write("agent.py", "def ask(input): raise ValueError('Could not parse: the secret answer')")
    engine = {"kind": "python", "call": "agent.py:ask", "effects": "none"}
    async with client_of(
        project.write("a.yaml", {"engine": engine, "guard": {"checks": {"forbid": "secret"}}})
    ) as client:
        status, text = await raw(client, "POST", "chat/completions", json={"messages": HELLO, "stream": stream})
    assert (status, "secret" in text) == (502, False)


async def test_the_bench_chat_and_the_gateway_send_the_same_bytes(project, emulator):
    project.write("lessons/maps.md", "# Словари\n\nЗапись в nil map вызывает панику.")
    project.write("lessons/loops.md", "# Циклы\n\nЦикл for перебирает элементы.")
    project.write("tools.py", "def progress(): return {'done': 3}")
    server = emulator({"call": {"name": "progress"}}, {"say": ANSWER})
    bundle = project.bundle(
        "a",
        server,
        {"params": {"temperature": 0}},
        prompt="[[platform]] is the platform's voice.",
        tools=[{"name": "progress", "call": "tools.py:progress", "effect": "read"}],
        knowledge={"path": "lessons", "preload": 1},
        reminders={"marker": "[[platform]]", "rules": [{"when": "first_turn", "text": "Give a hint."}]},
    )
    question, sent = "Почему запись в nil map вызывает панику?", []

    def take_requests():
        # The emulator draws a new call id each time, and that is the model's to choose.
        call_id = server.requests[-1].body["messages"][-1]["tool_call_id"].encode()
        sent.append([request.raw.replace(call_id, b"") for request in server.requests])
        server.requests.clear()

    await swapgate.run_async(project.suite([{"id": "c", "input": question, "max_len": 99}]), bundle)
    take_requests()
    project.cli("chat", bundle, question, code=0)
    take_requests()
    async with client_of(bundle) as client:
        await client.chat.completions.create(model="m", messages=[{"role": "user", "content": question}])
    take_requests()
    assert sent[0] == sent[1] == sent[2]
    assert all(part.encode() in sent[0][0] for part in ("Give a hint.", "Словари"))


async def test_feedback_and_metrics(project, either_store, emulator):
    async with client_of(project.bundle("a", emulator({"say": ANSWER}))) as client:
        turn = (await client.chat.completions.create(model="m", messages=HELLO)).id.removeprefix("chatcmpl-")
        for body, status in (({"turn": turn, "ok": False}, 200), ({"turn": "nope", "ok": True}, 404), ({"ok": 1}, 400)):
            assert (await raw(client, "POST", "feedback", json=body))[0] == status
        metrics = (await raw(client, "GET", "/metrics"))[1]
    assert 'swapgate_turns_total{bundle="a",outcome="answered"} 1.0' in metrics
    assert 'swapgate_feedback_total{bundle="a",ok="false"} 1.0' in metrics


async def test_retention_deletes_served_turns_and_leaves_what_chat_stored(project, emulator):
    bundle = project.bundle("a", emulator({"say": ANSWER}))
    project.cli("chat", bundle, "keep me", "--conversation", "mine", code=0)
    async with client_of(bundle, keep_days=1e-6) as client:
        await streamed(client)
        with Store() as store:
            async with asyncio.timeout(30):
                while len(latest_turns(store)) > 1:
                    await asyncio.sleep(0.1)
            assert [record.text for record in latest_turns(store)] == ["keep me"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_what_was_delivered_is_stored_and_a_clean_shutdown_drops_nothing(project, emulator, how):
    server = emulator({"say": ANSWER}, latency_ms=50)

    def talk(_):
        delivered = []
        with openai.OpenAI(base_url=url, api_key=TOKEN, max_retries=0) as client:
            try:
                while True:
                    delivered.append(client.chat.completions.create(model="m", messages=HELLO).id[9:])
            except openai.APIError:
                return delivered

    with project.start("serve", project.bundle("a", server), "--port", 0) as process, ThreadPoolExecutor(4) as threads:
        url = process.stdout.readline().split()[-1]
        talking = threads.map(talk, range(4))
        while server.count < 20 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(how)
        delivered = [turn for turns in talking for turn in turns]
        assert TOKEN not in "".join(process.communicate())
    with Store() as store:
        assert all(get_turn(store, turn) for turn in delivered)
    assert len(delivered) >= 16
    assert how == signal.SIGKILL or (process.returncode, len(delivered)) == (0, server.count)


async def test_capture_makes_a_case_that_replays_with_no_personal_numbers(project, emulator):
    project.write("crm.py", "def find(who): return {'who': who, 'phone': 79123456789}\ndef pay(): pass\n")
    calls = [{"name": "find", "args": {"who": who}} for who in ("ivan@mail.ru", "other")]
    server = emulator({"when": {"user": "карта"}, "call": calls}, {"say": "yes: $result"})
    tools = [{"name": "find", "call": "crm.py:find", "effect": "read"}, {"name": "pay", "call": "crm.py:pay"}]
    bundle = project.bundle("a", server, tools=tools)
    async with client_of(bundle) as client:
        for text in ("Я Ivan@mail.ru, +7 (912) 345-67-89", "Моя карта 4111 1111 1111 1111, заказ 12345"):
            options = {"extra_headers": {"X-Swapgate-Conversation": "c"}, "extra_body": {"context": {"user": "u1"}}}
            turn = (await streamed(client, [{"role": "user", "content": text}], **options))[0].id[9:]
    suite = project.write("suite.yaml", "# Ours.\ncases:\n  - {id: old, input: hi, max_len: 9}  # Keep.\n")
    assert project.cli("capture", turn, "--into", suite, "--id", "new", "--json", code=0).json["masked"] == 3
    text = suite.read_text()
    assert all(kept in text for kept in ("# Ours.", "# Keep.", "12345"))
    assert not any(secret in text for secret in ("mail.ru", "345-67", "9123456789", "4111"))
    case = swapgate.load_suite(suite).cases[1]
    assert (case.context, case.messages[0].content) == ({"user": "u1"}, "Я [email-1], [phone-1]")
    assert (await swapgate.run_async(suite, bundle, cases=["new"])).exit_code == 0
    assert [trial.answer for trial in swapgate.trials()] == ['yes: {"who":"other","phone":"[phone-1]"}']


async def test_the_gateway_stops_only_when_its_chores_are_done_with_the_store(project, emulator):
    bundle = project.bundle("a", emulator({"say": ANSWER}))
    async with client_of(bundle) as client:
        await streamed(client)
    with Store() as store, ExitStack() as locked:
        async with client_of(bundle, keep_days=1e-9):
            locked.enter_context(store.write())
            asyncio.get_running_loop().call_later(0.3, locked.close)
        assert latest_turns(store) == []
