"""Whether a bundle can take a suite's cases, found out before anything is spent."""

from collections.abc import Sequence

from swapgate.bench.preflight.reach import verify_reach
from swapgate.core.errors import BadInput, suggest
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import TOOL_CHECKS
from swapgate.core.spec.cli_engine import CliEngine
from swapgate.core.spec.suite import Case, Suite

_CLI_SANDBOX = (
    "Set `permissions.files` to `read`, or to `write` with no `workdir`, which gives each turn a folder of its own."
)


def verify_fit(suite: Suite, cases: Sequence[Case], bundles: Sequence[Bundle]) -> None:
    verify_reach(suite, cases, bundles)
    for bundle in bundles:
        for engine in bundle.engines:
            if engine.has_real_effects:
                cure = _CLI_SANDBOX if isinstance(engine, CliEngine) else "Point it at a sandbox."
                raise BadInput(
                    f"Bundle {bundle.name!r}: the engine {engine.label} has real effects, and the bench would set "
                    f"them off. {cure}"
                )
        for case in cases if bundle.tools or not bundle.engine.reports_tools else ():
            _verify_tools(suite, case, bundle)
    # An engine that brings tools of its own can call names that no bundle declares.
    if not any(bundle.has_own_tools for bundle in bundles):
        offered = {name for bundle in bundles for name in bundle.tool_names}
        for case in cases:
            if unknown := case.tool_names() - offered:
                raise BadInput(
                    f"Suite {suite.name!r}: case {case.id!r} checks the tool {min(unknown)!r}, which no bundle "
                    f"declares under `tools`. {suggest(min(unknown), sorted(offered)) if offered else 'Declare it.'}"
                )


def _verify_tools(suite: Suite, case: Case, bundle: Bundle) -> None:
    fixtures = suite.fixtures_of(case)
    for tool in bundle.tools:
        if tool.name not in fixtures and (tool.effect == "write" or not tool.can_run):
            why = "writes, so it never runs on the bench" if tool.effect == "write" else "has no `call` or `url`"
            also = ", or mark the tool `effect: read`" if tool.can_run else ""
            raise BadInput(
                f"Suite {suite.name!r}, case {case.id!r}: the tool {tool.name!r} of bundle {bundle.name!r} {why}. "
                f"Give it a fixture under the suite's `fixtures`{also}."
            )
    if not bundle.engine.reports_tools and (asked := TOOL_CHECKS.intersection(name for name, _ in case.asked())):
        raise BadInput(
            f"Suite {suite.name!r}: case {case.id!r} has `{min(asked)}`, but the engine of bundle {bundle.name!r} "
            "reports no tool calls. Set its `read.tool_calls`, or remove the check."
        )
