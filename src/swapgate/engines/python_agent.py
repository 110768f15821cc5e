"""`kind: python`: an agent that the user already has as a function."""

import asyncio
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import msgspec

from swapgate.core.calling import call_function, parameters_of
from swapgate.core.errors import BadInput
from swapgate.core.failure import QUOTED_CHARS, Failure
from swapgate.core.programs import describe_error, load_function
from swapgate.core.secrets import read_key
from swapgate.core.spec.own_engine import GIVEN, Python
from swapgate.engines.contract import Engine
from swapgate.engines.faults import classify
from swapgate.engines.own_agent import OwnAgent, Returned
from swapgate.engines.pool import EnginePool


async def open_engine(spec: Python, pool: EnginePool) -> Engine:
    read_key(spec.key_env, spec.key_file)
    function = load_function(spec.call.reference, spec.call.attached)
    by_position, by_name = _wants(function, spec.label)

    async def call(given: dict[str, Any]) -> Returned:
        # The function may change what it is given, and the record must not change with it.
        own = {name: deepcopy(given[name]) for name in (*by_position, *by_name.values())}
        try:
            async with asyncio.timeout(spec.timeout_s) as deadline:
                named = {parameter: own[name] for parameter, name in by_name.items()}
                result = await call_function(function, *(own[name] for name in by_position), **named)
        except (Exception, SystemExit) as error:
            if deadline.expired():
                return Returned(failure=Failure("timeout", f"no result within {spec.timeout_s:g} s"))
            return Returned(failure=_as_failure(error))
        try:
            return Returned(msgspec.json.decode(msgspec.json.encode(result, enc_hook=_plain)))
        except (TypeError, ValueError, RecursionError) as error:
            message = f"the function's result is not plain data: {describe_error(error)}"
            return Returned(failure=Failure("protocol", message, fix="Return text, a dict or a dataclass."))

    return OwnAgent(spec, call, pool)


def given_to(spec: Python) -> set[str]:
    by_position, by_name = _wants(load_function(spec.call.reference, spec.call.attached), spec.label)
    return {*by_position, *by_name.values()}


def _wants(function: Callable[..., Any], label: str) -> tuple[list[str], dict[str, str]]:
    """What the function takes. A first parameter of any other name gets the question."""
    by_position: list[str] = []
    by_name: dict[str, str] = {}
    parameters = list(parameters_of(function).values())
    for place, parameter in enumerate(parameters):
        name = parameter.name
        takes_question = place == 0 and not {"input", "messages"} & {other.name for other in parameters}
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name in GIVEN or takes_question:
            # `def answer(prompt)` means the user's text, as it does in most libraries.
            name = "input" if takes_question and name not in ("history", "context") else name
            if parameter.kind == parameter.POSITIONAL_ONLY:
                by_position.append(name)
            else:
                by_name[parameter.name] = name
        elif parameter.default is parameter.empty:
            raise BadInput(
                f"{label}: nothing can be given for `{name}`. Give it a default, or use: {', '.join(GIVEN)}."
            )
    if not {"input", "messages"} & {*by_position, *by_name.values()}:
        raise BadInput(f"{label} would never see the question. Give it a parameter `input` or `messages`.")
    return by_position, by_name


def _as_failure(error: BaseException) -> Failure:
    """SDKs put the HTTP status on their exceptions, which tells a dead key from a transient failure."""
    said = describe_error(error)
    if isinstance(status := getattr(error, "status_code", None), int) and status >= 400:
        return classify(status, said.encode())
    return Failure(
        "server", f"the function raised {said[:QUOTED_CHARS]}", fix="Fix the function, or what it depends on."
    )


def _plain(value: Any) -> Any:
    """Pydantic models and other objects that agent frameworks return."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    return {name: part for name, part in vars(value).items() if not name.startswith("_")}
