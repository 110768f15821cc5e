"""An agent of the user's own keeps its prompt and its tools. A test of what never reaches it could not fail."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.own_engine import Http, OwnEngine, Python
from swapgate.core.spec.suite import Case, Suite
lazy from swapgate.engines.python_agent import given_to

_STATE_CHECKS = ("expect_state", "forbid_state")
# The settings that say which agent is asked, and what it is sent.
_THE_AGENT = ("url", "body", "headers", "call", "version")


def verify_reach(suite: Suite, cases: Sequence[Case], bundles: Sequence[Bundle]) -> None:
    own = [bundle for bundle in bundles if isinstance(bundle.engine, OwnEngine)]
    for case in cases if own else ():
        if check := next((name for name, _ in case.asked() if name in _STATE_CHECKS), None):
            raise BadInput(
                f"Suite {suite.name!r}: case {case.id!r} has `{check}`, but bundle {own[0].name!r} is your own agent, "
                "whose tools never touch the suite's `state`. Check its calls with `expect_tools` or `forbid_tools`."
            )
    for bundle in own:
        given = _given(bundle)
        for case in () if given & {"messages", "history"} else cases:
            # An agent that keeps its own history finds it by an id in the context.
            if case.history or (len(case.questions) > 1 and "context" not in given):
                raise BadInput(
                    f"Suite {suite.name!r}: case {case.id!r} has earlier messages, which {bundle.engine.label} is "
                    "never given. Send them with $history or $messages in `body`, or take a parameter of that name."
                )
    for one, other in combinations(own, 2):
        if _agent(one) == _agent(other) and (setting := _unsent_difference(one, other)):
            cure = "Send it with $prompt in `body`, or a parameter `prompt`; or make" if setting == "prompt" else "Make"
            raise BadInput(
                f"{one.name!r} and {other.name!r} differ in `{setting}`, which {one.engine.label} is never given, so "
                f"the difference would go untested. {cure} the change in the agent, and name that one in the engine."
            )


def unsent_settings(bundle: Bundle) -> Iterator[str]:
    if not isinstance(bundle.engine, OwnEngine):
        return
    if bundle.prompt and "prompt" not in _given(bundle):
        yield f"{bundle.engine.label} is never given `prompt`. Take it as $prompt in `body`, or as a parameter."
    if bundle.offered_tools:
        yield f"{bundle.engine.label} runs its own tools, and is never given the bundle's."


def _agent(bundle: Bundle) -> list[Any]:
    identity = bundle.engine.identity()
    return [identity.get(name) for name in _THE_AGENT]


def _unsent_difference(one: Bundle, other: Bundle) -> str | None:
    if one.prompt != other.prompt and "prompt" not in _given(one):
        return "prompt"
    if [tool.identity() for tool in one.offered_tools] != [tool.identity() for tool in other.offered_tools]:
        return "tools"
    return "max_rounds" if one.max_rounds != other.max_rounds else None


def _given(bundle: Bundle) -> set[str]:
    if isinstance(bundle.engine, Python):
        return given_to(bundle.engine)
    return bundle.engine.given if isinstance(bundle.engine, Http) else set()
