from contextlib import nullcontext

import pytest

from swapgate.agent.agent import Agent, Ask
from swapgate.api.running import compare, run
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.turn import Message
from swapgate.engines.pool import EnginePool

BODY = {"model": "own", "messages": "$messages"}
READ = {"answer": "reply.text", "tool_calls": "trace.tools", "cost": "cost"}


@pytest.fixture
def service(project, emulator):
    """A bundle on a service that replies with exactly this, and that service."""

    def start(reply, status=200, **keys):
        server = emulator({"raw": {"body": reply, "status": status, "headers": {"Retry-After": "0"}}})
        url = f"{server.base_url}/chat/completions"
        engine = {"kind": "http", "url": url, "body": BODY, "read": READ, "effects": "none", "retries": 0} | keys
        return project.write("own.yaml", {"engine": engine}), server

    return start


@pytest.fixture
def function(project):
    def write(source, **keys):
        project.write("agent.py", source)
        engine = {"kind": "python", "call": "agent.py:answer", "effects": "none", "retries": 0} | keys
        return project.write("own.yaml", {"engine": engine})

    return write


async def answer(bundle, text="hello", **keys):
    async with EnginePool() as pool:
        return await (await Agent.open(load_bundle(bundle), pool)).answer(Ask(text, **keys))


def reply(*tools, **keys):
    return {"reply": {"text": "yes"}, "trace": {"tools": list(tools)}} | keys


async def test_values_are_substituted_and_text_never_is(service, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-token-1")
    parts = [
        "$input",
        "$history",
        "$context",
        "$context.user.id",
        "$context.no",
        "Q: $input",
        "$$input",
        "${SHOP_TOKEN}",
    ]
    bundle, server = service(reply(), body=BODY | {"metadata": {"parts": parts}})
    text, context = '", "x": $context\n', {"user": {"id": 7}}
    await answer(bundle, text, history=(Message("user", "a"), Message("assistant", "b")), context=context)
    history = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    body = server.requests[0].body
    assert body["messages"] == [*history, {"role": "user", "content": text}]
    assert body["metadata"]["parts"] == [text, history, context, 7, None, "Q: $input", "$input", "made-up-token-1"]


async def test_tool_calls_are_read_in_their_common_shapes(service):
    calls = [
        "search",
        {"name": "approve", "args": {"id": 1}, "error": "denied"},
        {"type": "function", "function": {"name": "refund", "arguments": '{"id": 1}'}},
        {"tool": "note", "tool_input": "text", "observation": {"saved": True}},
    ]
    turn = await answer(service(reply(*calls, cost="0.25"))[0])
    assert [(use.name, use.args, use.result, use.ok, use.round) for use in turn.tools] == [
        ("search", {}, "", True, 1),
        ("approve", {"id": 1}, "denied", False, 2),
        ("refund", {"id": 1}, "", True, 3),
        ("note", {"input": "text"}, '{"saved":true}', True, 4),
    ]
    assert turn.cost == 0.25


async def test_what_is_not_stated_is_unknown(service):
    turn = await answer(service(reply(trace={"tools": None}))[0])
    assert (turn.answer, turn.tools, turn.cost) == ("yes", (), None)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (reply(reply={"txt": "yes"}), "read.answer"),
        (reply(reply={"text": {"a": 1}}), "read.answer"),
        (reply(trace={}), "read.tool_calls"),
        (reply(5), "read.tool_calls"),
        (reply(cost=-1), "read.cost"),
        (reply(cost="free"), "read.cost"),
        (reply(error="the model is down"), "the model is down"),
        ("yes", "not JSON"),
        ("<html>yes</html>", "a web page"),
    ],
)
async def test_a_reply_that_cannot_be_read_is_a_failure(service, body, words):
    turn = await answer(service(body)[0])
    assert turn.answer == "" and words in turn.failure.message


@pytest.mark.parametrize(
    ("body", "text"), [("<think>hm</think>Да", "Да"), ("42", "42"), ('"yes"', "yes"), ('{"error": null}',) * 2]
)
async def test_plain_text(service, body, text):
    assert (await answer(service(body, read={"answer": "@"})[0])).answer == text


@pytest.mark.parametrize("body", ["Event: the launch\nDate: Friday\n\nSee you!", r'{"mood": "\ud83d\ude00"}'])
async def test_plain_text_that_only_resembles_a_fault_is_an_answer(service, body):
    assert (await answer(service(body, read={"answer": "@"})[0])).answer == body


@pytest.mark.parametrize(
    ("body", "words"), [('data: {"token": "yes"}\n\n', "stream of events"), ({"error": "yes, it is down"}, "down")]
)
async def test_a_stream_or_an_error_is_not_plain_text(service, body, words):
    turn = await answer(service(body, read={"answer": "@"})[0])
    assert turn.answer == "" and words in turn.failure.message


@pytest.mark.parametrize(
    ("effects", "status", "calls"),
    [("none", 500, 3), ("sandboxed", 500, 1), ("sandboxed", 429, 3), ("real", 500, 1), ("real", 429, 1)],
)
async def test_what_may_have_had_effects_is_not_retried(service, effects, status, calls):
    bundle, server = service({}, status, effects=effects, retries=2)
    assert (await answer(bundle)).failure and server.count == calls


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"effects": None}, "`effects` is missing"),
        ({"body": {"q": "$inptu"}}, "Did you mean 'input'"),
        ({"body": {"q": "Q: $input"}}, "never see the question"),
        ({"body": {"q": "$input", "api_key": "made-up"}}, "looks like a key"),
        ({"read": {"answer": "reply.["}}, "not a JMESPath"),
        ({"read": {"cost": "cost"}}, "`answer` is missing"),
    ],
)
def test_a_wrong_engine_is_bad_input(service, keys, words):
    with pytest.raises(BadInput, match=words):
        load_bundle(service({}, **keys)[0])


def test_a_service_goes_on_the_bench_with_its_tools_and_cost(project, service):
    suite = project.suite([{"id": "c", "input": "hi", "expect_tools": [{"name": "refund", "args": {"id": 1}}]}])
    bundle, _ = service(reply({"name": "refund", "args": {"id": 1}}, cost=2), currency="rub")
    figures = run(suite, bundle).as_json()["bundles"]["own"]
    assert (figures["successes"], figures["cost"], figures["currency"]) == (1, 2, "RUB")
    for keys, words in [({"effects": "real"}, "real effects"), ({"read": {"answer": "a"}}, "reports no tool calls")]:
        bundle, server = service(reply(), **keys)
        with pytest.raises(BadInput, match=words):
            run(suite, bundle)
        assert server.count == 0


@pytest.mark.parametrize(
    "source",
    [
        "def answer(question): return question + ' ada'",
        "def answer(prompt, /, context, loud=False): return f'{prompt} {context.pop(\"user\")}'",
        "async def answer(messages, context): return {'answer': messages[-1]['content'] + ' ' + context['user']}",
        "from types import SimpleNamespace as N\ndef answer(history, input): return N(answer=input + ' ada')",
    ],
)
async def test_a_function_gets_what_it_names(function, source):
    context = {"user": "ada"}
    assert (await answer(function(source), context=context)).answer == "hello ada"
    assert context == {"user": "ada"}


@pytest.mark.parametrize(
    ("body", "kind"), [("1 / 0", "server"), ("raise SystemExit", "server"), ("pass", "protocol"), ("yield", "protocol")]
)
async def test_a_function_that_gives_no_text_fails(function, body, kind):
    assert (await answer(function(f"def answer(input): {body}"))).failure.kind == kind


@pytest.mark.parametrize("parameters", ["", "input, database", "context"])
async def test_a_function_that_cannot_be_called_is_bad_input(function, parameters):
    with pytest.raises(BadInput, match=r"agent\.py:answer"):
        await answer(function(f"def answer({parameters}): return 'yes'"))


def test_the_hash_follows_the_source_and_not_its_folder_or_currency(project, function):
    source = "def answer(input): return 'yes'"
    first = load_bundle(bundle := function(source)).hash
    project.write("moved/agent.py", source)
    assert load_bundle(project.write("moved/own.yaml", bundle.read_text())).hash == first
    assert load_bundle(function(source, currency="USD")).hash == first
    assert load_bundle(function(source + "  # changed")).hash != first


def test_a_bundle_may_add_to_the_body_that_it_extends(project, service):
    service({})
    child = project.write("child.yaml", {"extends": "own.yaml", "engine": {"body": {"model": "next"}}})
    assert load_bundle(child).engine.body == {"model": "next", "messages": "$messages"}


@pytest.mark.parametrize("change", [{"prompt": "Be rude."}, {"tools": [{"name": "refund"}]}, {"max_rounds": 2}])
def test_a_change_that_never_reaches_the_agent_is_not_tested(project, service, change):
    bundle, server = service(reply())
    candidate = project.write("next.yaml", {"extends": "own.yaml", "engine": {"timeout_s": 9}} | change)
    with pytest.raises(BadInput, match=f"differ in `{min(change)}`"):
        compare(project.suite(), bundle, candidate)
    assert server.count == 0


@pytest.mark.parametrize(("parameters", "takes_it"), [("input, prompt", True), ("input", False), ("prompt", False)])
def test_prompts_are_compared_only_on_a_function_that_takes_one(project, function, parameters, takes_it):
    bundles = function(f"def answer({parameters}): return 'yes'"), project.folder / "next.yaml"
    project.write("next.yaml", {"extends": "own.yaml", "prompt": "Be rude."})
    with nullcontext() if takes_it else pytest.raises(BadInput, match="differ in `prompt`"):
        assert run(project.suite(), *bundles).as_json()["bundles"]["next"]["successes"] == 1


@pytest.mark.parametrize("engine", [{"version": "2"}, {"body": {"user": "$prompt"}}])
def test_a_prompt_may_change_with_the_deployment_or_where_it_is_sent(project, service, engine):
    bundle, server = service(reply())
    run(project.suite(), bundle, project.write("next.yaml", {"extends": "own.yaml", "engine": engine, "prompt": "Hi."}))
    assert server.count == 2


def test_what_an_own_agent_puts_out_of_reach_cannot_be_relied_on(project, service):
    bundle, server = service(reply())
    case = {"id": "c", "input": "hi", "forbid_state": {"refunded": True}}
    with pytest.raises(BadInput, match="forbid_state"):
        run(project.suite([case], state={"refunded": False}), bundle)
    tools = [{"name": "approve"}, {"name": "refund", "require": ["approve"]}]
    with pytest.raises(BadInput, match="`require`"):
        load_bundle(project.write("next.yaml", {"extends": "own.yaml", "tools": tools}))
    assert server.count == 0


@pytest.mark.parametrize(("parameters", "warned"), [("input", True), ("input, prompt", False)])
def test_check_names_a_prompt_that_goes_nowhere(project, function, parameters, warned):
    function(f"def answer({parameters}): return 'yes'")
    done = project.cli("check", project.write("next.yaml", {"extends": "own.yaml", "prompt": "Be kind."}), code=0)
    assert ("never given `prompt`" in " ".join((done.out + done.err).split())) == warned


TOLD = {"messages": [{"role": role, "content": "hi"} for role in ("user", "assistant", "user")]}
LIVE = {"turns": ["hi", "again"]}


@pytest.mark.parametrize(
    ("case", "parameters", "refused"),
    [
        (TOLD, "input", True),
        (LIVE, "input", True),
        (TOLD, "input, context", True),
        (LIVE, "input, context", False),
        (TOLD, "input, history", False),
        (LIVE, "messages", False),
    ],
)
def test_earlier_messages_must_reach_the_agent(project, function, case, parameters, refused):
    suite = project.suite([{"id": "a", "expect_any": ["yes"], **case}])
    with pytest.raises(BadInput, match="earlier messages") if refused else nullcontext():
        assert run(suite, function(f"def answer({parameters}): return 'yes'")).bundles["own"].successes == 1
