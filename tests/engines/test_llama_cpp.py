"""Where llama.cpp's server differs from OpenAI's, and so from the emulator's defaults."""

import json

import pytest

import swapgate
from swapgate.core.money import Usage

TOOLS = {"tools": [{"name": "search"}]}


def reply(message, finish="stop"):
    """It names the model that it loaded, whatever was asked for, and adds `timings`."""
    return {
        "choices": [{"finish_reason": finish, "index": 0, "message": {"role": "assistant", **message}}],
        "model": "loaded-model",
        "system_fingerprint": "b1-abc",
        "usage": {"completion_tokens": 8, "prompt_tokens": 31, "prompt_tokens_details": {"cached_tokens": 3}},
        "timings": {"cache_n": 3, "prompt_n": 28},
    }


def error(status, kind, message):
    """Its `code` is the status as a number, where OpenAI's is a word."""
    return {"status": status, "body": {"error": {"code": status, "message": message, "type": kind}}}


def turn_on(project, emulator, raw, **bundle):
    suite = project.suite(fixtures={"search": {"result": "found"}})
    try:
        swapgate.run(suite, project.bundle("asked-for", emulator({"raw": raw}), **bundle))
    except swapgate.RunStopped as stopped:
        assert stopped.results.run.stop.cause == "auth"
    (trial,) = swapgate.trials()
    return trial.turns[0]


def test_the_model_that_really_answered_is_recorded_with_a_cache_of_single_tokens(project, emulator):
    (call,) = turn_on(project, emulator, {"body": reply({"content": "yes"})}).calls
    assert (call.model, call.fingerprint) == ("loaded-model", "b1-abc")
    assert call.usage == Usage(input=28, cached_input=3, output=8, reasoning=None)


@pytest.mark.parametrize(
    ("raw", "kind"),
    [
        (error(401, "authentication_error", "Invalid API Key"), "auth"),
        (
            error(400, "exceed_context_size_error", "request (3031 tokens) exceeds the available context size"),
            "context",
        ),
        (error(503, "unavailable_error", "Loading model"), "server"),
    ],
)
def test_its_errors_are_named(project, emulator, raw, kind):
    assert turn_on(project, emulator, raw).failure.kind == kind


def test_a_tool_call_cut_by_the_token_limit_is_sent_half_made_and_is_not_run(project, emulator):
    call = {"type": "function", "function": {"name": "search", "arguments": '{"query": "'}, "id": "yUXe"}
    turn = turn_on(project, emulator, {"body": reply({"content": "", "tool_calls": [call]}, "length")}, **TOOLS)
    assert turn.finish == "length"
    assert [use.ran for use in turn.tools] == [False]


def test_its_stream_opens_with_null_content_and_has_comment_pings(project, emulator):
    deltas = [({"role": "assistant", "content": None}, None), ({"content": "yes"}, None), ({}, "stop")]
    chunks = [json.dumps({"choices": [{"finish_reason": end, "index": 0, "delta": delta}]}) for delta, end in deltas]
    body = "".join(f":\n\ndata: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])
    turn = turn_on(project, emulator, {"body": body, "headers": {"Content-Type": "text/event-stream"}})
    assert (turn.answer, turn.finish, turn.calls[0].usage) == ("yes", "stop", None)


@pytest.mark.parametrize("name", ["normal", "stream_usage", "unknown_params", "unknown_model", "russian", "tool_auto"])
def test_its_recorded_replies_are_read(project, emulator, public_data, name):
    recorded = json.loads(public_data(f"recordings/llama.cpp/{name}.json").read_text())
    raw = {"body": recorded["body_raw"], "headers": {"Content-Type": recorded["headers"]["Content-Type"]}}
    turn = turn_on(project, emulator, raw, **TOOLS)
    assert turn.answer
    assert turn.calls[0].usage.output > 0
