"""What the `http` and `python` engines share: one call a turn, and the reading of whatever comes back."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import jmespath
import msgspec

from swapgate.core.failure import Failure
from swapgate.core.money import Usage, cost_of, counted
from swapgate.core.nested import TooDeep, shallow
from swapgate.core.reasoning import split_reasoning
from swapgate.core.secrets import hide, scrub
from swapgate.core.spec.own_engine import OwnEngine
from swapgate.core.turn import Call, ToolRequest, ToolUse, Turn
from swapgate.engines.contract import Request
from swapgate.engines.faults import failure_of
from swapgate.engines.pool import EnginePool
from swapgate.engines.retrying import with_retries

_SHOWN_CHARS = 300


@dataclass(frozen=True, slots=True)
class Returned:
    """The agent's reply as plain data. `began` is false when the request was turned away before any work."""

    data: Any = None
    failure: Failure | None = None
    began: bool = True


@dataclass(frozen=True, slots=True)
class _Reading:
    failure: Failure | None = None
    text: str = ""
    tools: tuple[ToolUse, ...] = ()
    usage: Usage | None = None
    cost: float | None = None
    cut_off: bool = False


class _Misread(Exception):
    def __init__(self, key: str, problem: str, cure: str = "") -> None:
        self.key, self.problem, self.cure = key, problem, cure


class OwnAgent:
    def __init__(
        self, spec: OwnEngine, call: Callable[[dict[str, Any]], Awaitable[Returned]], pool: EnginePool
    ) -> None:
        self._spec = spec
        self._label = spec.label
        self._call = call
        self._throttle = pool.throttle(spec)
        self._paths = {key: jmespath.compile(path) for key, path in msgspec.structs.asdict(spec.read).items() if path}

    async def answer(self, request: Request) -> Turn:
        given, began = _given(request), False

        async def attempt() -> _Reading:
            nonlocal began
            returned = await self._call(given)
            began = returned.began
            return self._read(returned)

        attempts, latency_ms = await with_retries(
            attempt,
            # A request that failed may have done its work all the same.
            0 if self._spec.has_real_effects else self._spec.retries,
            self._throttle,
            lambda: self._spec.effects == "none" or not began,
        )
        last = attempts[-1][0]
        answer, reasoning = split_reasoning(last.text)
        if request.on_text and answer:
            await request.on_text(scrub(answer))
        return Turn(
            answer=answer,
            finish="length" if last.cut_off else "stop",
            failure=last.failure,
            reasoning=reasoning,
            tools=tuple(use for reading, _ in attempts for use in reading.tools),
            calls=tuple(
                Call(self._label, round(took_ms, 2), reading.usage, reading.cost, failure=reading.failure)
                for reading, took_ms in attempts
            ),
            latency_ms=round(latency_ms, 2),
            engine=self._label,
        )

    def _read(self, returned: Returned) -> _Reading:
        if returned.failure:
            is_costed = self._spec.read.cost or self._spec.price
            return _Reading(returned.failure, cost=0.0 if is_costed and not returned.began else None)
        data, failure, text, cut_off = returned.data, None, "", False
        tools: tuple[ToolUse, ...] = ()
        usage = cost = None
        try:
            usage = self._usage(shallow(data))
            cost = self._amount("cost", data) if self._spec.read.cost else cost_of(usage, self._spec.price)
            if error := self._find("error", data):
                failure = failure_of(error)
            # A failed turn's calls count too: one of them may be forbidden, or a write.
            tools = self._tools(data, required=failure is None)
            if failure is None:
                text, cut_off = self._text(data), bool(self._find("cut_off", data))
        except _Misread as misread:
            failure = failure or self._as_failure(misread, data)
        except TooDeep as error:
            failure = Failure("protocol", f"the reply cannot be read: {error}", fix="Have the agent flatten it.")
        return _Reading(failure, "" if failure else text, tools, usage, cost, cut_off)

    def _find(self, key: str, data: Any) -> Any:
        try:
            return self._paths[key].search(data) if key in self._paths else None
        except (ValueError, TypeError) as error:
            raise _Misread(key, f"cannot be applied ({str(error)[:_SHOWN_CHARS]})") from None

    def _text(self, data: Any) -> str:
        found = self._find("answer", data)
        if not isinstance(found, str):
            cure = "" if found is None else "For an answer that is JSON, write to_string(PATH)."
            raise _Misread("answer", "finds no text", cure)
        return found

    def _amount(self, key: str, data: Any) -> float | None:
        """None when the agent does not say. A number may come as text, as decimal types are written."""
        found = self._find(key, data)
        try:
            amount = msgspec.convert(found, float | None, strict=False)
        except msgspec.ValidationError:
            amount = math.nan
        if amount is not None and not 0 <= amount <= 1e15:
            raise _Misread(key, "finds something other than a number from 0 up")
        return None if amount is None else float(amount)

    def _usage(self, data: Any) -> Usage | None:
        if self._spec.read.input_tokens is None:
            return None
        sent, made = self._amount("input_tokens", data), self._amount("output_tokens", data)
        return None if sent is None or made is None else counted(int(sent), 0, 0, int(made), None)

    def _tools(self, data: Any, required: bool) -> tuple[ToolUse, ...]:
        path = self._spec.read.tool_calls
        found = self._find("tool_calls", data)
        if found is None and (path is None or not required or _is_stated(path, data)):
            return ()
        if not isinstance(found, list):
            # Taking this for "no calls" would let a mistyped path pass every `forbid_tools`.
            cure = f'If the agent leaves it out when it calls no tool, write "{path} || `[]`".'
            raise _Misread("tool_calls", "finds no list", cure)
        return tuple(_tool_use(item, number, self._spec.has_real_effects) for number, item in enumerate(found, 1))

    def _as_failure(self, misread: _Misread, data: Any) -> Failure:
        shown = hide(msgspec.json.encode(data).decode())[:_SHOWN_CHARS]
        path = getattr(self._spec.read, misread.key)
        return Failure(
            "protocol",
            hide(f"`read.{misread.key}` ({path}) {misread.problem} in the reply {shown}"),
            fix=f"Check `read.{misread.key}` against that reply. {misread.cure}".strip(),
        )


def _given(request: Request) -> dict[str, Any]:
    """Other engines' tool calls mean nothing to this agent, so it gets only what was said."""
    said = [
        {"role": message.role, "content": message.content}
        for message in request.messages
        if message.role == "user" or (message.role != "tool" and message.content)
    ]
    asked = max(place for place, message in enumerate(said) if message["role"] == "user")
    # The agent may know no other role, and `input` has no place for one, so reminders follow the user's words.
    while asked + 1 < len(said) and said[asked + 1]["role"] == "developer":
        said[asked]["content"] += f"\n\n{said.pop(asked + 1)['content']}"
    return {
        "input": said[asked]["content"],
        "messages": said,
        "history": said[:asked],
        "context": request.context,
        "prompt": request.prompt,
    }


def _is_stated(path: str, data: Any) -> bool:
    """Whether a plain path leads to a key that is there, though it may hold null."""
    for name in path.split("."):
        if not isinstance(data, dict) or name not in data:
            return False
        data = data[name]
    return True


def _tool_use(item: Any, number: int, writes: bool) -> ToolUse:
    """A name, or a call in the shape of any of the common frameworks."""
    fields = item if isinstance(item, dict) else {"name": item}
    if isinstance(fields.get("function"), dict):
        fields = fields | fields["function"]

    def first(*keys: str) -> Any:
        return next((fields[key] for key in keys if fields.get(key) is not None), None)

    name, args = first("name", "tool", "tool_name"), first("args", "arguments", "input", "tool_input") or {}
    if isinstance(args, str):
        args = ToolRequest("", "", args).parse_arguments()
        args = {"input": first("args", "arguments", "input", "tool_input")} if args is None else args
    if not isinstance(name, str) or not isinstance(args, dict):
        cure = "Each call is a name or {name, args}; reshape others with PATH[].{name: …, args: …}."
        raise _Misread("tool_calls", f"finds an item (number {number}) that is not a tool call", cure)
    result, stated_round = first("error") or first("result", "output", "observation"), first("round")
    return ToolUse(
        f"call_{number}",
        name,
        args,
        "" if result is None else result if isinstance(result, str) else msgspec.json.encode(result).decode(),
        ok=not (first("error") or first("is_error") or first("ok", "success") is False or first("status") == "error"),
        round=stated_round if type(stated_round) is int else number,
        writes=writes,
    )
