"""The vendors' own clients, with their strictest validation on, accept the emulator."""

import json

import anthropic
import openai
import pytest
from gigachat import GigaChat
from gigachat.exceptions import AuthenticationError, RateLimitError

KEY = "made-up-key-0123"
CREDENTIALS = "bWFkZTp1cA=="
TEXT = "Привет! The parcel is on its way."
RULES = (
    {"when": {"after": "lookup"}, "say": "Found $result", "reasoning": "It is there."},
    {"when": {"user": "look"}, "call": {"name": "lookup", "args": {"order": "заказ 7"}}, "reasoning": "I should look."},
    {"say": TEXT, "usage": {"input": 100, "cached": 40, "cache_write": 10, "output": 7}},
)
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
STRICT = {"api_key": KEY, "max_retries": 0, "_strict_response_validation": True}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


def user(text):
    return {"role": "user", "content": text}


def chat(server, stream, messages, **options):
    with openai.OpenAI(base_url=server.base_url, **STRICT) as client:
        if not stream:
            return client.chat.completions.create(model="m", messages=messages, **options)
        options["stream_options"] = {"include_usage": True}
        with client.chat.completions.stream(model="m", messages=messages, **options) as events:
            return events.get_final_completion()


def respond(server, stream, items, **options):
    with openai.OpenAI(base_url=server.base_url, **STRICT) as client:
        if not stream:
            return client.responses.create(model="m", input=items, **options)
        with client.responses.stream(model="m", input=items, **options) as events:
            return events.get_final_response()


def message(server, stream, messages, **options):
    with anthropic.Anthropic(base_url=server.origin, **STRICT) as client:
        if not stream:
            return client.beta.messages.create(model="m", max_tokens=100, messages=messages, **options)
        with client.messages.stream(model="m", max_tokens=100, messages=messages, **options) as events:
            return events.get_final_message()


@both_ways
def test_openai_chat(emulator, stream):
    server = emulator(*RULES, key=KEY)
    reply = chat(server, stream, [user("hi")])
    assert (reply.choices[0].message.content, reply.usage.prompt_tokens_details.cached_tokens) == (TEXT, 40)
    tools = [{"type": "function", "function": {"name": "lookup", "parameters": SCHEMA, "strict": True}}]
    said = chat(server, stream, [user("look")], tools=tools).choices[0].message
    assert json.loads(said.tool_calls[0].function.arguments) == {"order": "заказ 7"}
    result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "42"}
    assert chat(server, stream, [user("look"), said, result], tools=tools).choices[0].message.content == "Found 42"


@both_ways
def test_openai_responses(emulator, stream):
    server = emulator(*RULES, key=KEY)
    reply = respond(server, stream, "hi")
    assert (reply.output_text, reply.usage.input_tokens) == (TEXT, 100)
    tools = [{"type": "function", "name": "lookup", "parameters": SCHEMA, "strict": False}]
    options = {"tools": tools, "include": ["reasoning.encrypted_content"], "store": False}
    thought, call = respond(server, stream, "look", **options).output
    assert json.loads(call.arguments) == {"order": "заказ 7"}
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "42"}
    assert respond(server, stream, [user("look"), thought, call, result], **options).output_text == "Found 42"


@both_ways
def test_anthropic(emulator, stream):
    server = emulator(*RULES, key=KEY)
    reply = message(server, stream, [user("hi")])
    usage = reply.usage
    assert reply.content[0].text == TEXT
    assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (50, 40, 7)
    tools = [{"name": "mcp__shop__lookup", "input_schema": SCHEMA}]
    thought, call = message(server, stream, [user("look")], tools=tools).content
    assert (call.name, call.input) == ("mcp__shop__lookup", {"order": "заказ 7"})
    result = user([{"type": "tool_result", "tool_use_id": call.id, "content": "42"}])
    history = [user("look"), {"role": "assistant", "content": [thought, call]}, result]
    assert message(server, stream, history, tools=tools).content[1].text == "Found 42"
    history[1]["content"] = [call]
    with pytest.raises(anthropic.BadRequestError, match="thinking"):
        message(server, stream, history, tools=tools)


@both_ways
@pytest.mark.parametrize(("ask", "sdk"), [(chat, openai), (respond, openai), (message, anthropic)])
def test_errors_become_the_clients_own(emulator, ask, sdk, stream):
    errors = {
        "auth": sdk.AuthenticationError,
        "region": sdk.PermissionDeniedError,
        "rate_limit": sdk.RateLimitError,
        "server": sdk.InternalServerError,
        "context": sdk.BadRequestError,
    }
    server = emulator(*({"when": {"user": fault}, "fault": fault} for fault in errors))
    for fault, error in errors.items():
        with pytest.raises(error):
            ask(server, stream, [user(fault)])


@pytest.mark.parametrize(("ask", "error"), [(chat, openai.APIError), (message, anthropic.APIStatusError)])
def test_an_error_inside_a_stream_is_raised(emulator, ask, error):
    with pytest.raises(error, match="gone wrong"):
        ask(emulator({"fault": "error_in_200", "say": "gone wrong"}), True, [user("hi")])


def gigachat_client(server, key=CREDENTIALS):
    return GigaChat(base_url=f"{server.origin}/api/v1", auth_url=f"{server.origin}/api/v2/oauth", credentials=key)


def giga(client, stream, messages, **options):
    """The text, the last message or piece of one, and the usage."""
    request = {"model": "GigaChat", "messages": messages, **options}
    if not stream:
        reply = client.chat(request)
        return reply.choices[0].message.content, reply.choices[0].message, reply.usage
    chunks = list(client.stream(request))
    return "".join(chunk.choices[0].delta.content for chunk in chunks), chunks[-1].choices[0].delta, chunks[-1].usage


@both_ways
def test_gigachat(emulator, script, stream):
    server = emulator(*RULES, key=CREDENTIALS)
    with gigachat_client(server) as client:
        text, _, usage = giga(client, stream, [user("hi")])
        assert (text, usage.prompt_tokens, usage.precached_prompt_tokens) == (TEXT, 60, 40)
        server.play(script(*RULES, key=CREDENTIALS))
        functions = [{"name": "lookup", "parameters": SCHEMA}]
        _, said, _ = giga(client, stream, [user("look")], functions=functions)
        assert (said.function_call.arguments, server.token_requests) == ({"order": "заказ 7"}, 2)
        history = [user("look"), said.model_dump(), {"role": "function", "name": "lookup", "content": "{}"}]
        assert giga(client, stream, history, functions=functions)[0] == "Found {}"


@both_ways
def test_gigachats_errors(emulator, stream):
    server = emulator({"fault": "rate_limit"}, key=CREDENTIALS)
    for key, error in ((CREDENTIALS, RateLimitError), ("d3Jvbmc=", AuthenticationError)):
        with gigachat_client(server, key) as client, pytest.raises(error):
            giga(client, stream, [user("hi")])


def test_openais_azure_client(emulator):
    server = emulator(*RULES, key=KEY, dialect="azure")
    with openai.AzureOpenAI(azure_endpoint=server.origin, api_version="2024-10-21", **STRICT) as client:
        assert client.chat.completions.create(model="m", messages=[user("hi")]).choices[0].message.content == TEXT
