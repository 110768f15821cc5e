"""The emulator turns away what each provider turns away."""

import aiohttp
import pytest

USER = {"role": "user", "content": "hi"}
SYSTEM = {"role": "system", "content": "Be brief."}
VERSION = {"anthropic-version": "2023-06-01"}


def said(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def chat_round(id="1", arguments="{}", **fields):
    call = {"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}, **fields}
    return [USER, said("", tool_calls=[call]), {"role": "tool", "tool_call_id": id, "content": "ok"}]


def blocks_round(id="a"):
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": "ok"}]}
    return [USER, said([{"type": "tool_use", "id": id, "name": "f", "input": {}}]), result]


CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": []}
FUNCTION = said("", function_call={"name": "f", "arguments": {}})
REFUSED = [
    ("openai", chat_round()[:2], "no response message"),
    ("openai", chat_round("x" * 41), "maximum length"),
    ("deepseek", chat_round(), "reasoning_content"),
    ("deepseek", [USER, {"role": "developer", "content": "x"}], "developer"),
    ("deepseek", [USER, said(None), USER], "content"),
    ("gemini", chat_round(), "missing a thought_signature"),
    ("gemini", chat_round(extra_content={"google": {"thought_signature": "x"}}), "Corrupted"),
    ("openrouter", [USER, said("a", reasoning_details=[{"text": "t", "signature": "x"}]), USER], "signature"),
    ("ollama", chat_round(arguments="{"), "arguments"),
    ("yandex", [USER, said(""), USER], "empty"),
    ("anthropic", {"max_tokens": None}, "max_tokens"),
    ("anthropic", {"seed": 1}, "Extra inputs"),
    ("anthropic", [SYSTEM, USER], "top-level"),
    ("anthropic", [USER, {"role": "developer", "content": "x"}], "Unexpected role"),
    ("anthropic", [USER, said(""), USER], "non-empty"),
    ("anthropic", [USER, said([{"type": "text", "text": " "}]), USER], "non-whitespace"),
    ("anthropic", [*blocks_round()[:2], USER], "without `tool_result`"),
    ("anthropic", blocks_round()[2:], "unexpected `tool_use_id`"),
    ("anthropic", blocks_round() * 2, "unique"),
    ("anthropic", blocks_round("a.b"), "pattern"),
    ("anthropic", [USER, said([{"type": "thinking", "thinking": "t", "signature": "x"}]), USER], "signature"),
    ("responses", {"max_tokens": 99}, "Unknown parameter"),
    ("responses", {"model": "gpt-4o", "include": ["reasoning.encrypted_content"]}, "not supported with this model"),
    ("responses", [USER, CALL], "No tool output"),
    ("responses", [USER, {"type": "function_call_output", "call_id": "c", "output": ""}], "No tool call"),
    ("responses", [USER, THOUGHT, said("a")], "not persisted"),
    ("responses", [USER, THOUGHT | {"encrypted_content": "x"}, said("a")], "could not be verified"),
    ("gigachat", [USER, SYSTEM], "first message"),
    ("gigachat", chat_round(), "unknown role"),
    ("gigachat", [USER, FUNCTION, USER], "its result"),
    ("gigachat", [USER, FUNCTION, {"role": "function", "name": "f", "content": "ok"}], "json"),
    ("gigachat", {"functions": [{"name": "f", "parameters": {"type": "string", "anyOf": []}}]}, "anyOf"),
]
PATHS = {"anthropic": "/v1/messages", "responses": "/v1/responses", "gigachat": "/api/v1/chat/completions"}


@pytest.mark.parametrize(("wire", "fault", "complaint"), REFUSED)
async def test_refused(emulator, wire, fault, complaint):
    server = emulator() if wire in PATHS else emulator(dialect=wire)
    field = "input" if wire == "responses" else "messages"
    good = {"model": "m", field: [USER]} | ({"max_tokens": 9} if wire == "anthropic" else {})
    url = server.origin + PATHS.get(wire, "/v1/chat/completions")
    async with aiohttp.ClientSession(headers=VERSION) as session:
        async with session.post(url, json=good) as reply:
            assert reply.status == 200
        async with session.post(url, json=good | (fault if isinstance(fault, dict) else {field: fault})) as reply:
            assert reply.status in (400, 422) and complaint in await reply.text()


@pytest.mark.parametrize(("dialect", "ending"), [("openai", "length"), ("deepseek", "stop"), ("ollama", "stop")])
async def test_a_limit_that_a_provider_does_not_know_is_ignored(emulator, dialect, ending):
    server = emulator({"say": "A long enough answer."}, dialect=dialect)
    body = {"model": "m", "messages": [USER], "max_completion_tokens": 1, "prompt_cache_options": {"mode": "implicit"}}
    async with (
        aiohttp.ClientSession() as session,
        session.post(f"{server.base_url}/chat/completions", json=body) as reply,
    ):
        assert (await reply.json())["choices"][0]["finish_reason"] == ending
