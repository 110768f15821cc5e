"""However a reply is cut up it means the same, and however it is damaged it is refused by name."""

import asyncio
import copy
import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swapgate.core.money import Price, Usage, cost_of
from swapgate.core.spec.api_engine import PROVIDERS
from swapgate.emulator.anthropic_messages import AnthropicMessages
from swapgate.emulator.dialects import DIALECTS
from swapgate.emulator.exchange import Answer, Asked
from swapgate.emulator.gigachat import GigaChat
from swapgate.emulator.openai_responses import OpenAIResponses
from swapgate.emulator.script import Script, Tokens
from swapgate.engines import anthropic_messages, gigachat, openai_chat, openai_responses, presets
from swapgate.engines.events import EventParser

WIRES = {
    "openai": (openai_chat, DIALECTS["openai"]),
    "openai-responses": (openai_responses, OpenAIResponses()),
    "anthropic": (anthropic_messages, AnthropicMessages()),
    "gigachat": (gigachat, GigaChat(Script())),
    **{kind: (presets, DIALECTS[kind]) for kind in ("deepseek", "openrouter", "gemini", "ollama")},
}
BODY = {"input": "hi", "stream_options": {"include_usage": True}}
ASKED = Asked("m", stream=True, tools=["lookup"], body=BODY)
CALLS = [("lookup", '{"order":"заказ номер 7"}'), ("lookup", '{"order":"8"}')]
ANSWER = Answer(1, "seed", "Привет, this is the answer.", "A long enough thought.", CALLS, "stop", Tokens(90, 20, 40))
ODD = [None, True, 0, -1, 10**30, -(10**30), 1.5, 1e308, "", "x", "\ud800", [], [None], [[]], {}, {"type": []}]
every_wire = pytest.mark.parametrize("kind", WIRES)


def codec(kind):
    return WIRES[kind][0].codec_for(PROVIDERS[kind](model="m"), None)


def split(*chunks):
    parser = EventParser()
    return [data for chunk in chunks for data in parser.feed(chunk)]


def cut(content, places):
    return [content[a:b] for a, b in pairwise([0, *sorted(place % (len(content) + 1) for place in places), None])]


def decode_events(decoder, events):
    return "".join(map(decoder.feed, events)), decoder.result()


def chat_stream(*deltas, kind="openai"):
    chunks = [*({"delta": delta} for delta in deltas), {"finish_reason": "stop"}]
    return decode_events(codec(kind).stream_decoder(), [json.dumps({"choices": [c]}).encode() for c in chunks])[1]


PLACES = st.lists(st.integers(0, 10_000), max_size=30)


@given(st.lists(st.sampled_from([b"data:", b" ", b"\r", b"\n", b"\r\n", b":", b"x", b"\xd0", b"\x0b"])), PLACES)
def test_events_do_not_depend_on_chunking(parts, places):
    content = b"".join(parts) + b"\ndata: last\n\n"
    assert split(*cut(content, places)) == split(content) == split(*cut(content, range(len(content))))
    assert split(content)[-1].endswith(b"last")


def test_a_byte_order_mark_does_not_cost_the_first_event():
    assert split(b"\xef\xbb\xbfdata: first\n\ndata: second\n\n") == [b"first", b"second"]


@every_wire
@given(text=st.text(max_size=40), places=PLACES, newline=st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_a_stream_in_any_pieces_is_the_plain_reply(kind, text, places, newline):
    wire, answer = WIRES[kind][1], Answer(**vars(ANSWER) | {"text": text})
    content = b"".join(wire.events(ASKED, answer)).replace(b"\n", newline)
    shown, streamed = decode_events(codec(kind).stream_decoder(), split(*cut(content, places)))
    assert streamed == codec(kind).decode(json.dumps(wire.whole(ASKED, answer)).encode())
    assert (shown, streamed.text, streamed.tool_requests[0].arguments) == (text, text, CALLS[0][1])


@every_wire
def test_a_stream_that_stops_early_is_never_part_of_an_answer(kind):
    events = split(*WIRES[kind][1].events(ASKED, ANSWER))
    *early, whole = (decode_events(codec(kind).stream_decoder(), events[:n])[1] for n in range(len(events) + 1))
    assert early[0].failure.kind == "server"
    for reply in early:
        assert reply.failure or (reply.text, reply.tool_requests) == (whole.text, whole.tool_requests)
        assert reply.usage in (None, whole.usage)


def damaged(value):
    """Every copy of a value that has one part missing, or replaced by something odd."""
    yield from ODD
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        without = copy.copy(value)
        del without[key]
        yield without
        for inner in damaged(value[key]):
            changed = copy.copy(value)
            changed[key] = inner
            yield changed


def assert_sound(read):
    try:
        reply = read()
    except ValueError:
        return
    assert isinstance(reply.text, str) and not (reply.failure and reply.text)
    assert reply.usage is None or 0 < cost_of(reply.usage, Price("USD", 1, 1)) < 1e4


@every_wire
def test_damage_anywhere_gives_a_sound_reply_or_is_refused(kind):
    wire, reader = WIRES[kind][1], codec(kind)
    for reply in damaged(wire.whole(ASKED, ANSWER)):
        assert_sound(lambda reply=reply: reader.decode(json.dumps(reply).encode()))
    events = [data for data in split(*wire.events(ASKED, ANSWER)) if data != b"[DONE]"]
    for n, data in enumerate(events):
        for event in damaged(json.loads(data)):
            stream = [*events[:n], json.dumps(event).encode(), *events[n + 1 :]]
            assert_sound(lambda stream=stream: decode_events(reader.stream_decoder(), stream)[1])


@every_wire
@pytest.mark.parametrize("media", ["application/json", "text/event-stream"])
async def test_garbage_is_a_named_failure(kind, media, emulator, agent_on):
    bodies = ["", "<html>", "[]", "{}", "null", '{"choices":[]}', '{"error":' + "[" * 100_000, '{"usage":1e999}']
    frame = "data: {}\n\n" if media == "text/event-stream" else "{}"
    rules = ({"times": 1, "raw": {"body": frame.format(body), "headers": {"Content-Type": media}}} for body in bodies)
    agent = await agent_on(kind, emulator(*rules), limits={"in_flight": 8})
    for turn in await asyncio.gather(*(agent.ask() for _ in bodies)):
        assert turn.failure.kind in ("protocol", "server") and (turn.answer, turn.cost) == ("", None)


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [piece("{", "a", index=0), piece("{", "b", index=1), piece("}", index=0), piece("}", index=1)],
        [piece("{", "a"), piece("}"), piece("{}", "b")],
        [piece("{}", "a", index=0, id="1"), piece("", "b", index=0, id="2"), piece("{}", index=0)],
        [piece("{}", "a", index=0, id=""), piece("{}", "b", index=0, id="")],
        [piece("{", "a", index=0, id="1"), piece("}", "a", index=0, id="1"), piece({}, "b", index=1)],
    ],
    ids=["interleaved", "no index", "one index", "one index and no id", "name repeated"],
)
def test_parallel_calls_are_told_apart(deltas):
    assert [(call.name, call.arguments) for call in chat_stream(*deltas).tool_requests] == [("a", "{}"), ("b", "{}")]


def test_openrouter_gets_an_empty_list_of_details_back():
    assert chat_stream({"reasoning_details": []}, kind="openrouter").opaque.data["message"] == {"reasoning_details": []}


def chat_usage(prompt, completion, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, **more}


@pytest.mark.parametrize(
    ("kind", "reported", "usage"),
    [
        ("openai", chat_usage(2006, 5, prompt_tokens_details={"cached_tokens": 1920}), Usage(86, 1920, 0, 5)),
        ("openai", chat_usage(1, 4, prompt_tokens_details={"cached_tokens": 37}), Usage(1, 37, 0, 4)),
        ("deepseek", chat_usage(100, 5, prompt_cache_hit_tokens=64), Usage(36, 64, 0, 5)),
        ("gemini", chat_usage(35, 12, total_tokens=109), Usage(35, 0, 0, 74, 62)),
        ("gigachat", chat_usage(1, 4, precached_prompt_tokens=37, total_tokens=5), Usage(1, 37, 0, 4)),
        ("gigachat", chat_usage(50, 4, precached_prompt_tokens=37, total_tokens=54), Usage(50, 37, 0, 4)),
        ("openai", None, None),
        ("openai", {}, None),
        ("openai", chat_usage(0, 0), None),
        ("openai", chat_usage(10, None), None),
        ("openai", chat_usage(10, -1), None),
        ("anthropic", {"input_tokens": 10**12, "output_tokens": 1}, None),
        ("openai-responses", {"input_tokens": -5, "output_tokens": 1}, None),
    ],
)
def test_usage_arithmetic(kind, reported, usage):
    reply = {"choices": [{"message": {}}], "content": [], "output": [], "usage": reported}
    assert codec(kind).decode(json.dumps(reply).encode()).usage == usage


@pytest.mark.parametrize(
    ("kind", "reason", "finish"),
    [
        ("gemini", "content_filter: RECITATION", "filtered"),
        ("gemini", "function_call_filter: MALFORMED_FUNCTION_CALL", "broken"),
        ("openai", "MAX_TOKENS", "length"),
        ("openai", "eos", "stop"),
        ("openai", "repetition", "broken"),
        ("openai", "network_error", "broken"),
        ("openai", "sensitive", "filtered"),
        ("openai", "model_context_window_exceeded", "length"),
        ("anthropic", "schema_enforcement_failed", "broken"),
        ("anthropic", "a_reason_yet_to_come", "broken"),
        ("anthropic", "stop_sequence", "stop"),
    ],
)
def test_why_a_reply_ended(kind, reason, finish):
    choice = {"message": {"content": "yes"}, "finish_reason": reason}
    reply = {"choices": [choice], "content": [{"type": "text", "text": "yes"}], "stop_reason": reason}
    assert codec(kind).decode(json.dumps(reply).encode()).finish == finish


def test_a_filtered_reply_may_have_no_message_and_is_still_paid_for():
    reply = {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}], "usage": chat_usage(5, 0)}
    completion = codec("gemini").decode(json.dumps(reply).encode())
    assert (completion.finish, completion.usage) == ("filtered", Usage(5))


@pytest.mark.parametrize("code", ["bio_policy", "misalignment_policy_violation", "invalid_prompt"])
def test_a_response_that_a_policy_stopped_is_filtered(code):
    reply = {"status": "failed", "error": {"code": code, "message": "Stopped."}}
    assert codec("openai-responses").decode(json.dumps(reply).encode()).failure.kind == "filtered"


def test_messages_of_one_response_are_kept_apart_in_a_stream_too():
    items = [{"type": "message", "content": [{"type": "output_text", "text": text}]} for text in ("One.", "", "Two.")]
    events = [
        *(
            {"type": "response.output_text.delta", "output_index": n, "delta": text}
            for n, text in ((0, "One."), (2, "T"), (2, "wo."))
        ),
        {"type": "response.completed", "response": {"output": items}},
    ]
    shown, reply = decode_events(codec("openai-responses").stream_decoder(), [json.dumps(e).encode() for e in events])
    assert shown == reply.text == "One.\n\nTwo."
