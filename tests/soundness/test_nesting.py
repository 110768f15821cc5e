"""JSON from outside that the parser can read, but that is too deep to copy, mask or check."""

import json

import aiohttp
import pytest

import swapgate

KEY = "made-up-key-0123456789"
pytestmark = pytest.mark.parametrize("depth", [65, 700, 5000])


def nested(depth, inner='"x"'):
    return '{"a":' * depth + inner + "}" * depth


def only_trial(project, bundle, **keys):
    (trial,) = swapgate.trials(swapgate.run(project.suite(**keys), bundle).run.id)
    return trial


def completion(**message):
    return {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop"}]}


def test_a_tool_is_not_called_with_it_and_the_model_is_told(project, emulator, monkeypatch, depth):
    monkeypatch.setenv("OWN_KEY", KEY)
    call = {"id": "1", "type": "function", "function": {"name": "t", "arguments": nested(depth, f'"{KEY}"')}}
    asking = {"when": {"round": 1}, "raw": {"body": completion(tool_calls=[call])}}
    project.write("own.py", "def t(a):\n    return 'done'")
    tools = [{"name": "t", "call": "own.py:t", "effect": "read"}]
    bundle = project.bundle("a", emulator(asking, {"say": "yes"}), {"key_env": "OWN_KEY"}, tools=tools)
    (use,) = only_trial(project, bundle).turns[0].tools
    assert not use.ran
    assert "64 levels" in use.result


def test_a_provider_that_sends_it_has_failed(project, emulator, monkeypatch, depth):
    monkeypatch.setenv("OWN_KEY", KEY)
    body = json.dumps(completion(content=f"yes {KEY}", reasoning_details=[0])).replace("[0]", f"[{nested(depth)}]")
    engine = {"kind": "openrouter", "key_env": "OWN_KEY"}
    failure = only_trial(project, project.bundle("a", emulator({"raw": {"body": body}}), engine)).turns[0].failure
    assert failure.kind == "protocol"
    assert "64 levels" in failure.message


@pytest.mark.parametrize("kind", ["http", "python"])
def test_an_own_agent_that_returns_it_has_failed(project, emulator, kind, depth):
    reply = f'{{"text": "yes", "tools": [{{"name": "t", "args": {nested(depth)}}}]}}'
    project.write("own.py", f"import json\ndef f(input):\n    return json.loads({reply!r})")
    url = emulator({"raw": {"body": reply}}).base_url + "/chat/completions"
    own = {"url": url, "body": {"model": "m", "messages": "$messages"}} if kind == "http" else {"call": "own.py:f"}
    engine = {"kind": kind, "read": {"answer": "text", "tool_calls": "tools"}, "effects": "none", **own}
    failure = only_trial(project, project.write("a.yaml", {"engine": engine})).turns[0].failure
    assert failure.kind == "protocol"
    assert "64 levels" in failure.message


def test_as_context_it_is_refused_before_the_model_is_asked(project, emulator, depth):
    bundle = project.bundle("a", server := emulator())
    with pytest.raises(swapgate.BadInput, match="64 levels"):
        swapgate.Bot(bundle).ask("hello", context=json.loads(nested(depth)))
    assert "64 levels" in project.cli("chat", bundle, "--context", nested(depth), stdin="hello\n", code=2).err
    assert server.count == 0


def test_a_conversation_that_holds_it_is_not_imported(project, depth):
    file = project.write("c.json", f'{{"turns": [{{"text": "hi", "context": {nested(depth + 10)}, "turn": {{}}}}]}}')
    with pytest.raises(swapgate.BadInput, match="64 levels"):
        swapgate.import_conversation(file)


def test_a_trial_whose_fixture_leaves_it_has_failed(project, emulator, depth):
    project.write("own.py", f"import json\ndef t(state):\n    state['doc'] = json.loads({nested(depth)!r})")
    server = emulator({"when": {"round": 1}, "call": {"name": "t"}}, {"say": "yes"})
    bundle = project.bundle("a", server, tools=[{"name": "t", "effect": "read"}])
    trial = only_trial(project, bundle, fixtures={"t": {"call": "own.py:t"}})
    assert "64 levels" in trial.turns[-1].failure.message


def test_a_judge_that_gives_it_as_a_reason_still_gives_its_verdict(project, emulator, depth):
    project.bundle("judge", emulator({"say": f'{{"pass": false, "reason": {"[" * depth * 10}{"]" * depth * 10}}}'}))
    judge = {"bundle": "judge.yaml", "rubric": "The answer is polite."}
    trial = only_trial(project, project.bundle("a", emulator({"say": "yes"})), defaults={"judge": judge})
    assert (trial.measure().failed, trial.measure().error) == ("judge", None)
    assert "no reason given" in trial.verdicts[-1].evidence


async def test_the_gateway_refuses_it(project, emulator, monkeypatch, depth):
    monkeypatch.setenv("SWAPGATE_TOKEN", KEY)
    body = f'{{"messages": [{{"role": "user", "content": "hello"}}], "context": {nested(depth)}}}'
    async with (
        swapgate.serve(project.bundle("a", server := emulator()), port=0) as gateway,
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as client,
        client.post(f"{gateway.base_url}/chat/completions", data=body) as response,
    ):
        assert (response.status, server.count) == (400, 0)
        assert "64 levels" in await response.text()
