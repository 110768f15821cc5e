"""Why an agent is silent. Login status proves nothing, so each engine is asked for one tiny real turn."""

import asyncio
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from swapgate.agent.agent import verify_bundle
from swapgate.agent.effects import LiveEffects
from swapgate.agent.grading import functions_of, judges_of, verify_judges
from swapgate.core.calling import call_function
from swapgate.core.errors import BadInput, SwapgateError
from swapgate.core.failure import Failure
from swapgate.core.secrets import hide
from swapgate.core.spec.api_engine import ApiEngine
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import Checks
from swapgate.core.spec.cli_engine import CliEngine
from swapgate.core.spec.engine import BaseEngine
from swapgate.core.spec.own_engine import Http, OwnEngine
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message, ToolRequest, ToolUse, Turn
from swapgate.engines.contract import Request
from swapgate.engines.pool import EnginePool
from swapgate.store.database import Store
from swapgate.store.location import NotAFolder, locate
from swapgate.store.outages import save_outages
from swapgate.store.presence import Presence
from swapgate.store.queue import holders
from swapgate.store.turns import LiveTurn, latest_turns
lazy from swapgate.engines.cli.engine import describe
lazy from swapgate.engines.http_agent import Service

TIMEOUT_S = 7.0
# An engine's own deadline comes first, since it knows more about the cause and cleans up after itself.
_GRACE_S = 0.5
_TURNS_LOOKED_AT = 200
_REFUSALS_IN_A_ROW = 3
_A_DAY_S = 86_400
_PROBE_TOOL = Tool("ping", "Checks the connection. Call it when asked to.", effect="read")


class Finding(msgspec.Struct, frozen=True):
    """One part of an installation. With no `cause`, nothing wrong was found in it."""

    part: str
    message: str
    cause: str | None = None
    fix: str | None = None
    remarks: tuple[str, ...] = ()
    latency_ms: float | None = None
    cost: float | None = None
    currency: str | None = None
    notional: bool = False


class Diagnosis(msgspec.Struct, frozen=True):
    """What `doctor` found. `cause` and `fix` are those of the first fault found."""

    healthy: bool
    cause: str | None
    fix: str | None
    findings: tuple[Finding, ...]


async def diagnose(bundle: Bundle, store: str | Path | None, context: dict[str, Any], timeout_s: float) -> Diagnosis:
    verify_bundle(bundle)
    checks = bundle.guard_checks
    judges = judges_of(checks, bundle.attachments).values()
    verify_judges(judges)
    async with EnginePool() as pool:
        probes = (
            _examine_engine(asked, place, whose, pool, context, timeout_s)
            for asked, whose in ((bundle, ""), *((judge, "judge's ") for judge in judges))
            for place in range(len(asked.engines))
        )
        engines, stored = await asyncio.gather(asyncio.gather(*probes), _examine_store(bundle, store, timeout_s))
        findings = (*engines, *_code(bundle, checks, pool), *stored)
    working = [spec.account for spec, found in zip(bundle.engines, engines, strict=False) if not found.cause]
    if bundle.fallback and working and not stored[0].cause:
        await asyncio.to_thread(_close_breakers, store, working)
    fault = next((finding for finding in findings if finding.cause), None)
    return Diagnosis(fault is None, fault.cause if fault else None, fault.fix if fault else None, findings)


async def _examine_engine(
    bundle: Bundle, place: int, whose: str, pool: EnginePool, context: dict[str, Any], timeout_s: float
) -> Finding:
    spec = bundle.engines[place]
    part = f"{whose}{f'fallback {place}' if place else 'engine'} {spec.label}"
    probe = _probe(bundle, spec, part, pool, context, timeout_s)
    if not isinstance(spec, CliEngine):
        return await probe
    finding, installed = await asyncio.gather(probe, describe(spec))
    facts = (("Version", installed.version), ("Paid for by", installed.payer))
    remarks = [f"{name}: {fact}" for name, fact in facts if fact]
    remarks += (f"Cannot be kept out of a turn: {leak}" for leak in installed.leaks)
    return msgspec.structs.replace(finding, remarks=tuple(remarks))


async def _probe(
    bundle: Bundle, spec: BaseEngine, part: str, pool: EnginePool, context: dict[str, Any], timeout_s: float
) -> Finding:
    harmless = spec.without_writes() if isinstance(spec, CliEngine) else spec
    harmless = msgspec.structs.replace(harmless, retries=0, timeout_s=min(spec.timeout_s, timeout_s))
    # A script calls no tool that it has no rule for, and the user's own agent is offered none.
    with_tools = bool(bundle.offered_tools) and not spec.simulated and not isinstance(spec, OwnEngine)
    others = [tool for tool in bundle.offered_tools if tool.name != _PROBE_TOOL.name]
    toolbox = _NoEffects([_PROBE_TOOL, *others] if with_tools else ())
    question = f"Call the tool {_PROBE_TOOL.name} now." if with_tools else "Reply with the single word OK."
    try:
        async with asyncio.timeout(timeout_s + _GRACE_S):
            engine = await pool.open(harmless)
            if harmless.has_real_effects:
                return await _knock(harmless, part, pool)
            turn = await engine.answer(Request("", (Message("user", question),), toolbox, 1, context))
    except BadInput as error:
        return _unusable(part, error)
    except TimeoutError:
        turn = Turn(failure=Failure("timeout", f"no reply within {timeout_s:g} s"))
    message, cause, fix = _verdict(spec, turn, toolbox)
    notional = any(call.notional for call in turn.calls)
    return Finding(part, message, cause, fix, (), turn.latency_ms, turn.cost, spec.currency, notional)


def _verdict(spec: BaseEngine, turn: Turn, toolbox: _NoEffects) -> tuple[str, str | None, str | None]:
    if toolbox.was_asked:
        return "answers, and calls tools", None, None
    if turn.failure:
        return str(turn.failure), turn.failure.kind, _cure(spec, turn.failure)
    if turn.finish == "length" and (toolbox.tools or not turn.answer.strip()):
        return "ran out of tokens before it had answered", "config", "Raise `max_tokens` in the engine's `params`."
    if toolbox.tools:
        fix = (
            "Turn on tool calling in the server (llama-server --jinja; vllm serve --enable-auto-tool-choice "
            "--tool-call-parser NAME), or choose a model that supports tools."
        )
        return "was told to call a tool and did not: the server or the model drops tools", "tools_dropped", fix
    if not turn.answer.strip():
        return "replies with no visible text", "config", "Check the engine's `model` and `params`, or its `read`."
    return "answers", None, None


def _cure(spec: BaseEngine, failure: Failure) -> str:
    if failure.kind == "timeout":
        return "Check the network and the server's load. If it is only slow, run doctor again with --timeout 60"
    if failure.fix or not isinstance(spec, ApiEngine | Http):
        return failure.cure
    match failure.kind:
        case "auth" if spec.key_file:
            return f"Put a valid key in the key file. Run: $EDITOR {shlex.quote(spec.key_file)}"
        case "auth" if spec.key_env:
            return f"Run: export {spec.key_env}=<a valid key>"
        case "auth":
            return "Check the engine's `headers`, or add `key_env: LLM_KEY` and run: export LLM_KEY=<your key>"
        case "unreachable" if spec.kind == "ollama":
            return "Run: ollama serve"
        case "unreachable":
            return f"Start the server, or correct the engine's address. To test it: curl -i {shlex.quote(spec.url)}"
        case "config" if isinstance(spec, ApiEngine) and spec.kind == "ollama" and failure.status == 404:
            return f"Check the engine's `base_url`. If the model is missing, run: ollama pull {shlex.quote(spec.model)}"
        case "quota" | "region":
            return f"{failure.cure} To go on with another engine: swapgate chat OTHER_BUNDLE --conversation ID"
        case "rate_limit":
            return "Wait a minute, and state the provider's limit as the engine's `limits: {requests_per_minute: N}`."
    return failure.cure


def _unusable(part: str, error: BadInput) -> Finding:
    """Bad input says what is wrong, and then, in its last sentence, the cure."""
    problem, _, cure = hide(str(error)).rpartition(". ")
    about_a_key = any(words in str(error) for words in ("`key_env`", "`key_file`", "is not set", "the key alone"))
    return Finding(part, problem or cure, "auth" if about_a_key else "config", cure)


async def _knock(spec: BaseEngine, part: str, pool: EnginePool) -> Finding:
    unasked = "was not asked anything, since its effects are real"
    if not isinstance(spec, Http):
        return Finding(part, f"loads, but {unasked}")
    if failure := await Service(spec, pool).knock():
        return Finding(part, str(failure), failure.kind, _cure(spec, failure))
    return Finding(part, f"can be reached, but {unasked}")


class _NoEffects:
    """Offers tools, and runs none."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = tools
        self.was_asked = False

    async def use(self, requests: Sequence[ToolRequest], turn_down: bool = False) -> list[ToolUse]:
        self.was_asked = True
        return [ToolUse(request.id, request.name, {}, "OK", True, 1, ran=False) for request in requests]


def _code(bundle: Bundle, checks: Sequence[Checks], pool: EnginePool) -> list[Finding]:
    """The tools and the guard's functions that do not load."""
    effects, findings = LiveEffects(bundle, pool), []
    for tool in bundle.tools:
        try:
            effects.load(tool)
        except BadInput as error:
            findings.append(_unusable(f"tool {tool.name}", error))
    try:
        functions_of(checks, bundle.attachments)
    except BadInput as error:
        findings.append(_unusable("guard", error))
    return findings


async def _examine_store(bundle: Bundle, named: str | Path | None, timeout_s: float) -> list[Finding]:
    try:
        place = locate(named)
    except NotAFolder as error:
        return [Finding("store", str(error), "store", "Move that file, or name another store with --store.")]
    cure = (
        f"Run: chmod -R u+rwX {shlex.quote(str(place))}, free some disk space, or name another store with --store."
        if isinstance(place, Path)
        else "Check that PostgreSQL is running, and that the store's URL and its user's rights are right."
    )
    try:
        async with asyncio.timeout(timeout_s):
            findings: list[Finding] = await call_function(_store_findings, bundle, named)
    except SwapgateError as error:
        return [Finding("store", hide(str(error)), "store", cure)]
    except TimeoutError:
        return [Finding("store", f"no write within {timeout_s:g} s", "store", "End the process that is locking it.")]
    return findings


def _store_findings(bundle: Bundle, named: str | Path | None) -> list[Finding]:
    with Store(named) as store:
        presence = Presence(store)
        presence.hold()
        presence.release()
        save_outages(store, {presence.id: None})
        return [Finding("store", f"{store.name} can be written"), *_held(bundle, store), *_refused(bundle, store)]


def _held(bundle: Bundle, store: Store) -> Iterator[Finding]:
    # As long as every try of every engine takes at its deadline.
    patience_s = sum(spec.timeout_s * (spec.retries + 1) for spec in bundle.engines)
    for holder in holders(store):
        if (held_s := time.time() - holder.since) > patience_s:
            message = f"a turn of process {holder.pid} has been going for {held_s:,.0f} s, and later ones must wait"
            fix = f"If that process hangs, run on {holder.host}: kill -9 {holder.pid}"
            yield Finding(f"conversation {holder.conversation}", message, "stuck_conversation", fix)


def _refused(bundle: Bundle, store: Store) -> Iterator[Finding]:
    """Conversations whose every new message a working engine refuses, as a filter does for something said earlier."""
    recent: dict[str, list[LiveTurn]] = {}
    for record in latest_turns(store, _TURNS_LOOKED_AT):
        if record.conversation and record.at > time.time() - _A_DAY_S:
            recent.setdefault(record.conversation, []).append(record)
    for name, (last, *earlier) in recent.items():
        failures = [record.turn.failure for record in (last, *earlier)][:_REFUSALS_IN_A_ROW]
        refusals = sum(failure is not None and failure.stop_rule is None for failure in failures)
        if refusals == _REFUSALS_IN_A_ROW and last.bundle_hash == bundle.hash and last.progress and last.progress.kept:
            message = f"its last {refusals} turns were refused, perhaps for its history ({last.turn.failure})"
            quoted = shlex.quote(name)
            fix = f"Run: swapgate conversations export {quoted} > saved.json && swapgate conversations delete {quoted}"
            yield Finding(f"conversation {name}", message, "stuck_conversation", fix)


def _close_breakers(named: str | Path | None, accounts: Sequence[str]) -> None:
    """An engine that was passed over as down, and has now answered, gets the next turn."""
    with suppress(SwapgateError), Store(named) as store:
        save_outages(store, dict.fromkeys(accounts))
