"""What is particular to each provider: its state, its money, its address and its way of signing in."""

import asyncio

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from engines.harness import KEY, KEY_ENV
from engines.harness_api import API

from swapgate.core.errors import BadInput
from swapgate.core.turn import Message, ToolRequest

RULES = (
    {"when": {"after": "lookup"}, "say": "Found.", "reasoning": "own-thought"},
    {"call": [{"name": "lookup", "args": {"n": n}} for n in (1, 2)], "reasoning": "own-thought"},
)
STATE = {
    "openai": b"own-thought",
    "anthropic": b'"signature"',
    "openai-responses": b'"encrypted_content"',
    "gigachat": b'"functions_state_id"',
    "deepseek": b"own-thought",
    "openrouter": b'"reasoning_details"',
    "ollama": b'"reasoning":"own-thought"',
    "gemini": b'"thought_signature":"',
}
USD = {"currency": "USD", "input": 3, "cache_write": 3.75, "cached_input": 0.3, "output": 15}


def as_stored(question, turn):
    return msgspec.json.decode(
        msgspec.json.encode([Message("user", question), *turn.as_messages()]), type=list[Message]
    )


def holds_state(kind, request):
    return STATE[kind] in request.raw.replace(b'"thought_signature":"skip_', b"")


@pytest.mark.parametrize("kind", STATE)
async def test_state_goes_back_only_to_the_engine_that_made_it(kind, emulator, agent_on):
    server, elsewhere = (emulator(*RULES, **API[kind].script) for _ in range(2))
    history = as_stored("hi", await (await agent_on(kind, server)).ask())
    assert holds_state(kind, server.requests[1])
    for place, model, own in ((server, "m", True), (server, "other", False), (elsewhere, "m", False)):
        turn = await (await agent_on(kind, place, model=model)).ask("again", *history)
        assert (turn.answer, holds_state(kind, place.requests[-2])) == ("Found.", own)


async def test_one_conversation_passes_through_every_kind(emulator, agent_on):
    history = []
    for kind in [*API, *reversed(API)]:
        turn = await (await agent_on(kind, emulator(*RULES, **API[kind].script))).ask(f"to {kind}", *history)
        assert (kind, turn.failure, turn.answer) == (kind, None, "Found.")
        history += as_stored(f"to {kind}", turn)


@pytest.mark.parametrize("kind", API)
async def test_a_history_with_loose_ends_is_accepted(kind, emulator, agent_on):
    history = [
        Message("user", " "),
        Message("assistant", "", (ToolRequest("a", "no such.tool", ""), ToolRequest("b", "", "[]"))),
        Message("tool", "[1]", tool_request_id="b"),
        Message("tool", "stray-result", tool_request_id="gone"),
    ]
    server = emulator({"when": {"history": "stray-result"}, "say": "yes"}, **API[kind].script)
    turn = await (await agent_on(kind, server)).ask("hi", *history)
    assert (turn.failure, turn.answer) == (None, "yes")


@pytest.mark.parametrize("kind", API)
async def test_broken_arguments_and_invented_tools_do_not_end_the_loop(kind, emulator, agent_on):
    calls = [{"name": "functions.look up"}, {"name": "lookup", "args": '{"n": '}]
    server = emulator({"when": {"round": 2}, "say": "Sorry."}, {"call": calls}, **API[kind].script)
    turn = await (await agent_on(kind, server, params={"stream": True})).ask()
    assert (turn.failure, turn.answer) == (None, "Sorry.")
    assert turn.tools and not any(use.ok for use in turn.tools)


@pytest.mark.parametrize("kind", API)
async def test_a_reminder_stays_beside_the_question(kind, emulator, agent_on):
    server = emulator({"say": "yes"}, **API[kind].script)
    reminders = {"placement": "developer", "rules": [{"text": "be-brief"}]}
    assert (await (await agent_on(kind, server, {"prompt": "P", "reminders": reminders})).ask("question")).answer
    body = server.requests[0].body
    last = (body.get("messages") or body["input"])[-1]
    assert "be-brief" in str(last["content"])
    assert last["role"] == ("developer" if kind in ("openai", "openai-responses", "azure") else "user")


async def test_anthropics_thinking_is_dropped_once_what_came_before_it_changes(emulator, agent_on):
    server = emulator(*RULES)
    history = as_stored("hi", await (await agent_on("anthropic", server)).ask())
    for bundle, earlier in (({"prompt": "A new prompt."}, history), ({}, [Message("user", "edited"), *history[1:]])):
        turn = await (await agent_on("anthropic", server, bundle)).ask("again", *earlier)
        assert (turn.failure, turn.answer) == (None, "Found.")


async def test_anthropic_writes_the_cache_and_then_reads_it(emulator, agent_on):
    agent = await agent_on("anthropic", emulator({"say": "yes"}), {"prompt": "Rule. " * 2000}, price=USD)
    first, second = await agent.ask("one"), await agent.ask("two")
    assert first.calls[0].usage.cache_write > 2900 < second.calls[0].usage.cached_input
    assert second.cost < first.cost / 5


@pytest.mark.parametrize("stream", [False, True])
async def test_a_cache_write_has_its_own_price(emulator, agent_on, stream):
    server = emulator({"say": "yes", "usage": {"input": 12_307, "cache_write": 12_304, "output": 550}})
    turn = await (await agent_on("anthropic", server, price=USD, params={"stream": stream})).ask()
    assert turn.cost == pytest.approx(0.054399)


@pytest.mark.parametrize("kind", API)
async def test_cost_is_unknown_without_usage_or_price(kind, emulator, agent_on):
    server = emulator({"times": 1, "say": "yes", "report_usage": False}, {"say": "yes"}, **API[kind].script)
    for settings in ({"price": USD}, {}):
        turn = await (await agent_on(kind, server, **settings)).ask()
        assert (turn.answer, turn.cost) == ("yes", None)


async def test_every_paid_call_and_every_wait_counts(emulator, agent_on):
    usage = {"input": 1000, "output": 100}
    server = emulator(
        {"call": {"name": "lookup"}, "usage": usage},
        {"times": 1, "fault": "server", "retry_after": "0.1"},
        {"say": "yes", "usage": usage},
    )
    turn = await (await agent_on("anthropic", server, price=USD, retries=1)).ask()
    assert [call.cost for call in turn.calls] == pytest.approx([0.0045, 0, 0.0045])
    assert turn.latency_ms >= 100


async def test_gigachats_cached_tokens_are_free_unless_priced(emulator, agent_on):
    server = emulator({"say": "yes", "usage": {"input": 38, "cached": 37, "output": 4}})
    price = {"currency": "RUB", "input": 1e6, "output": 1e6}
    assert (await (await agent_on("gigachat", server, price=price)).ask()).cost == 5
    assert (await (await agent_on("gigachat", server, price=price | {"cached_input": 1e6})).ask()).cost == 42


async def test_gigachat_shares_a_token_and_renews_a_revoked_one(emulator, agent_on, script):
    server = emulator({"say": "yes"}, key=KEY)
    agent = await agent_on("gigachat", server, scope="GIGACHAT_API_CORP", auth_url=None)
    for tokens in (1, 2):
        turns = await asyncio.gather(*(agent.ask() for _ in range(8)))
        assert ({turn.answer for turn in turns}, server.token_requests) == ({"yes"}, tokens)
        server.play(script({"say": "yes"}, key=KEY))


async def test_gigachat_renews_a_token_before_it_expires(emulator, agent_on):
    server = emulator({"say": "yes"}, key=KEY, token_life_s=30)
    agent = await agent_on("gigachat", server)
    assert [(await agent.ask()).answer for _ in range(2)] == ["yes", "yes"]
    assert (server.token_requests, server.count) == (2, 2)


async def test_gigachat_renews_once_and_hides_the_token(emulator, agent_on, script):
    server = emulator({"fault": "auth"})
    turn = await (await agent_on("gigachat", server)).ask()
    assert (turn.failure.kind, server.count) == ("auth", 2)
    token = server.requests[-1].headers["Authorization"].split()[1]
    server.play(script({"fault": "server", "say": f"bad token {token}"}))
    assert token not in (await (await agent_on("gigachat", server)).ask()).failure.message


async def test_gigachat_names_a_wrong_scope(emulator, agent_on):
    turn = await (await agent_on("gigachat", emulator(), scope="GIGACHAT_API_OTHER")).ask()
    assert turn.failure.kind == "config" and "`scope`" in turn.failure.cure


async def test_gigachat_asks_one_at_a_time_for_a_person(emulator, agent_on):
    server = emulator({"say": "yes", "latency_ms": 5})
    agent = await agent_on("gigachat", server)
    await asyncio.gather(*(agent.ask() for _ in range(4)))
    assert (server.count, server.most_in_flight) == (4, 1)


async def test_gigachat_takes_a_schema_that_pydantic_wrote(emulator, agent_on):
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}, "n": {"type": ["integer", "null"]}}}
    fields = {"head": {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}]}, "extra": {"type": "object"}}
    tool = {"name": "walk", "call": "shop.py:lookup"}
    tool["parameters"] = {"type": "object", "properties": fields, "$defs": {"Node": node}}
    server = emulator({"say": "yes"})
    assert (await (await agent_on("gigachat", server, {"tools": [tool]})).ask()).answer == "yes"
    sent = server.requests[0].body["functions"][0]["parameters"]
    assert sent["properties"]["head"]["properties"]["n"] == {"type": "integer"}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"allOf": [{"type": "string"}], "description": "d"}, {"type": "string", "description": "d"}),
        ({"oneOf": [{"type": "null"}, {"type": "integer"}, {"type": "string"}]}, {"type": "integer"}),
        ({"enum": ["a", "b", None]}, {"type": "string", "enum": ["a", "b"]}),
        ({"enum": [1, 2]}, {"type": "integer", "description": "One of: [1,2]"}),
        ({"const": "a"}, {"type": "string", "enum": ["a"]}),
        ({"type": "object", "additionalProperties": False}, {"type": "object", "properties": {}}),
        ({"items": True}, {"type": "array", "items": {"type": "string"}}),
    ],
)
async def test_gigachat_gets_a_schema_that_its_own_sdk_could_send(emulator, agent_on, given, sent):
    tool = {"name": "f", "call": "shop.py:lookup", "parameters": {"properties": {"x": given}}}
    server = emulator({"say": "yes"})
    assert (await (await agent_on("gigachat", server, {"tools": [tool]})).ask()).answer == "yes"
    assert server.requests[0].body["functions"][0]["parameters"] == {"type": "object", "properties": {"x": sent}}


@pytest.mark.parametrize(("wait_s", "answer"), [(0, "yes"), (0.7, "")])
async def test_gigachats_token_comes_in_either_form_and_within_the_deadline(agent_on, wait_s, answer):
    async def serve(request):
        await asyncio.sleep(wait_s)
        return web.json_response({"tok": "made-up-token", "exp": 9e12, "choices": [{"message": {"content": "yes"}}]})

    app = web.Application()
    app.router.add_post("/{path:.*}", serve)
    async with TestServer(app, host="127.0.0.1") as server:
        address = {"base_url": str(server.make_url("/v1")), "model": "m", "key_env": KEY_ENV}
        turn = await (await agent_on("gigachat", None, timeout_s=1 if wait_s else 60, **address)).ask()
    assert (turn.answer, turn.failure and turn.failure.kind) == (answer, None if answer else "timeout")


@pytest.mark.parametrize("settings", [{"model": "yandexgpt/rc"}, {"model": "gpt://b1g/yandexgpt/rc", "folder": None}])
async def test_yandex_gets_its_folder_and_is_told_not_to_log(emulator, agent_on, settings):
    server = emulator({"say": "yes"}, dialect="yandex")
    await (await agent_on("yandex", server, **settings)).ask()
    request = server.requests[0]
    assert request.body["model"] == "gpt://b1g/yandexgpt/rc"
    assert (request.headers["OpenAI-Project"], request.headers["x-data-logging-enabled"]) == ("b1g", "false")


@pytest.mark.parametrize(
    ("kind", "given", "settings", "path"),
    [
        ("azure", "/", {}, "/openai/v1/chat/completions"),
        ("azure", "/openai", {}, "/openai/v1/chat/completions"),
        ("azure", "/openai/v1/", {}, "/openai/v1/chat/completions"),
        ("azure", "", {"api_version": "2024-10-21"}, "/openai/deployments/m/chat/completions?api-version=2024-10-21"),
        ("azure", "/openai/deployments/d/chat/completions?api-version=1", {}, None),
        ("azure", "/openai/deployments/d/chat/completions?api-version=1", {"api_version": "1"}, None),
        ("anthropic", "/v1", {}, "/v1/messages"),
        ("anthropic", "/v1/messages", {}, None),
        ("ollama", "", {}, "/v1/chat/completions"),
        ("openai", "/v1/chat/completions", {}, None),
    ],
)
async def test_an_address_as_people_write_it(emulator, agent_on, kind, given, settings, path):
    server = emulator({"say": "yes"}, key=KEY, **API[kind].script)
    turn = await (await agent_on(kind, server, base_url=server.origin + given, **settings)).ask()
    assert (turn.answer, server.requests[0].path) == ("yes", path or given)


@pytest.mark.parametrize(
    ("kind", "settings", "cure"),
    [
        ("ollama", {"params": {"max_completion_tokens": 9}}, "Write `max_tokens`"),
        ("deepseek", {"params": {"max_completion_tokens": 9}}, "Write `max_tokens`"),
        ("openai-responses", {"params": {"max_tokens": 9}}, "Write `max_output_tokens`"),
        ("yandex", {}, "Add `folder`"),
        ("azure", {}, "`base_url` is missing"),
        ("gigachat", {"scope": "PERS"}, "GIGACHAT_API_PERS"),
    ],
)
async def test_a_setting_that_cannot_work_is_bad_input(agent_on, kind, settings, cure):
    with pytest.raises(BadInput, match=cure):
        await agent_on(kind, None, model="m", **settings)


@pytest.mark.parametrize("wire", API)
async def test_the_emulator_kind_speaks_any_wire(agent_on, wire):
    turn = await (await agent_on("emulator", None, wire=wire, script={"rules": list(RULES)})).ask()
    assert (turn.answer, turn.engine) == ("Found.", "emulator/emulator")
    assert turn.steps[0].opaque or wire not in STATE
    assert (turn.tools[0].id == "lookup", turn.tools[0].id.startswith("toolu")) == (
        wire == "yandex",
        wire == "anthropic",
    )


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("dialect", ["yandex", "deepseek", "openrouter", "gemini", "azure", "ollama"])
async def test_plain_openai_gets_through_any_dialects_tool_loop(emulator, agent_on, dialect, stream):
    turn = await (await agent_on("openai", emulator(*RULES, dialect=dialect), params={"stream": stream})).ask()
    assert (turn.failure, turn.answer, [use.args for use in turn.tools]) == (None, "Found.", [{"n": 1}, {"n": 2}])


@pytest.mark.parametrize("kind", API)
async def test_a_filtered_answer_is_not_complete(kind, emulator, agent_on):
    server = emulator({"say": "I cannot", "finish": "filtered"}, **API[kind].script)
    for stream in (False, True):
        turn = await (await agent_on(kind, server, params={"stream": stream})).ask()
        assert (turn.failure, turn.finish) == (None, "filtered")


async def test_a_stream_that_keeps_alive_still_has_a_deadline(emulator, agent_on):
    server = emulator({"say": "word " * 10_000}, chunk_ms=20, dialect="deepseek")
    turn = await (await agent_on("deepseek", server, params={"stream": True}, timeout_s=0.2)).ask()
    assert (turn.failure.kind, turn.answer) == ("timeout", "")


async def test_anthropic_gets_its_thinking_back_beside_a_remark_with_tags(emulator, agent_on):
    server = emulator(RULES[0], RULES[1] | {"say": "<think>aside</think> One moment."})
    assert (await (await agent_on("anthropic", server)).ask()).answer == "Found."


@pytest.mark.parametrize("kind", ["gemini", "yandex"])
async def test_no_empty_text_goes_to_a_provider_that_refuses_it(kind, emulator, agent_on):
    call = Message("assistant", tool_requests=(ToolRequest("a", "lookup", "{}"),))
    server = emulator({"say": "yes"}, **API[kind].script)
    turn = await (await agent_on(kind, server)).ask("hi", Message("user", ""), call, Message("tool", "", (), "a"))
    assert turn.answer == "yes" and b'"content":""' not in server.requests[0].raw


@pytest.mark.parametrize("params", [{"extra_headers": {"X-Api-Key": "k"}}, {"extra_body": {"api_key": "k"}}])
async def test_a_key_inside_params_is_refused(emulator, agent_on, params):
    with pytest.raises(BadInput, match="would be stored"):
        await agent_on("openai", emulator(), params=params)


async def test_responses_serves_a_model_that_does_not_reason(emulator, agent_on):
    turn = await (await agent_on("openai-responses", emulator({"say": "yes"}), model="gpt-4o")).ask()
    assert (turn.failure, turn.answer) == (None, "yes")


async def test_responses_gets_its_items_back_in_their_order_and_phases(emulator, agent_on):
    def thought(n):
        return {"type": "reasoning", "summary": [], "encrypted_content": f"sealed-{n}"}

    def said(text, phase):
        return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}

    def call(n):
        return {"type": "function_call", "call_id": f"c{n}", "name": "lookup", "arguments": "{}"}

    outputs = (
        [thought(1), said("Looking.", "commentary"), call(1), thought(2), call(2)],
        [thought(3), said("Nearly.", "commentary"), thought(4), said("Found.", "final_answer"), thought(5)],
    )
    server = emulator(*({"times": 1, "raw": {"body": {"output": output}}} for output in outputs), {"say": "yes"})
    agent = await agent_on("openai-responses", server)
    turn = await agent.ask()
    assert turn.answer == "Nearly.\n\nFound."

    async def sent_after(history):
        assert (await agent.ask("again", *history)).answer == "yes"
        fields = ("encrypted_content", "call_id", "phase", "content")
        return [" ".join(item[name] for name in fields if name in item) for item in server.requests[-1].body["input"]]

    *steps, last = as_stored("hi", turn)
    begun = ["hi", "sealed-1", "commentary Looking.", "c1", "sealed-2", "c2", "c1", "c2"]
    ended = ["sealed-3", "commentary Nearly.", "sealed-4", "final_answer Found."]
    assert await sent_after([*steps, last]) == [*begun, *ended, "again"]
    edited = msgspec.structs.replace(last, content="Edited.")
    assert await sent_after([*steps, edited]) == [*begun, "sealed-3", "sealed-4", "Edited.", "again"]


@pytest.mark.parametrize("stream", [False, True])
async def test_ollamas_answer_to_a_prompt_that_it_cut_is_a_failure(emulator, agent_on, stream):
    server = emulator({"say": "yes"}, dialect="ollama", context_tokens=4096)
    settings = {"price": USD, "params": {"stream": stream}}
    fits = await (await agent_on("ollama", server, {"prompt": "One more rule. " * 1000}, **settings)).ask()
    assert (fits.failure, fits.answer) == (None, "yes")
    cut = await (await agent_on("ollama", server, {"prompt": "One more rule. " * 1200}, **settings)).ask()
    assert (cut.failure.kind, cut.failure.status, cut.answer) == ("context", None, "")
    assert "OLLAMA_CONTEXT_LENGTH" in cut.failure.cure and cut.cost > 0


async def test_calls_that_came_without_ids_are_told_apart_across_rounds(emulator, agent_on):
    rules = {"call": {"name": "lookup"}}, {"when": {"round": 2}, "call": {"name": "other"}}, {"say": "yes"}
    server = emulator(*rules, dialect="gemini")
    assert (await (await agent_on("gemini", server)).ask()).answer == "yes"
    assert len({message["tool_call_id"] for message in server.requests[-1].body["messages"][2::2]}) == 2


@pytest.mark.parametrize("stream", [False, True])
async def test_geminis_thoughts_are_no_part_of_its_answer(emulator, agent_on, stream):
    server = emulator({"say": "Use `<thought>`.", "reasoning": "A long enough thought."}, dialect="gemini")
    params = {"extra_body": {"google": {"thinking_config": {"include_thoughts": True}}}}
    agent, shown = await agent_on("gemini", server, params=params), []

    async def on_text(text):
        shown.append(text)

    turn = await agent.ask(on_text=on_text if stream else None)
    assert (turn.answer, turn.reasoning) == ("Use `<thought>`.", "A long enough thought.")
    assert "".join(shown) == (turn.answer if stream else "")
