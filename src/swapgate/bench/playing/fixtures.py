"""The effects of tools on the bench: fixtures answer, each trial has its own state, and no write tool ever runs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from swapgate.agent.effects import Effects, Invocation, Outcome, as_result, run_function, unavailable
from swapgate.checks.state import holds
from swapgate.core.programs import load_function
from swapgate.core.spec.suite import Suite
from swapgate.core.spec.tool import Fixture, Recorded


def fixture_functions(suite: Suite) -> dict[str, Callable[..., Any]]:
    """Every function that the suite's fixtures name, loaded."""
    fixtures = [*suite.fixtures.values(), *(fixture for case in suite.cases for fixture in case.fixtures.values())]
    references = dict.fromkeys(fixture.call for fixture in fixtures if fixture.call)
    return {reference: load_function(reference, suite.attachments) for reference in references}


class FixtureEffects:
    def __init__(
        self,
        fixtures: Mapping[str, Fixture],
        functions: Mapping[str, Callable[..., Any]],
        state: dict[str, Any],
        live: Effects,
    ) -> None:
        self._fixtures = fixtures
        self._functions = functions
        self._state = state
        self._live = live

    async def perform(self, invocation: Invocation) -> Outcome:
        tool = invocation.tool
        fixture = self._fixtures.get(tool.name)
        if fixture is None:
            if tool.effect == "write":
                return unavailable(tool)
            return await self._live.perform(invocation)
        for recorded in fixture.by_args:
            if holds(invocation.args, recorded.args):
                return _fixed(recorded)
        if fixture.call:
            # A tool may have an argument of its own by this name, such as an address's state.
            if not tool.declares("state"):
                invocation = replace(invocation, supplied=invocation.supplied | {"state": self._state})
            return await run_function(self._functions[fixture.call], invocation)
        return _fixed(fixture)


def _fixed(fixture: Fixture | Recorded) -> Outcome:
    if fixture.result is msgspec.UNSET:
        problem = "no fixture for these arguments" if fixture.error is None else fixture.error
        return Outcome(f"Error: {problem}", ok=False)
    return Outcome(as_result(fixture.result))
