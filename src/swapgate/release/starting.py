"""Starting a release: only what was measured, and found eligible, may begin."""

import time
from urllib.parse import urlsplit

from msgspec.structs import replace

from swapgate.agent.grading import judges_of, verify_judges
from swapgate.bench.preflight.admission import examine, load_card
from swapgate.bench.preflight.release_plans import verify_plan
from swapgate.bench.results import Results, load_results
from swapgate.checks.observed import Observed
from swapgate.checks.tools import tool_order
from swapgate.core.errors import BadInput, Refused, suggest
from swapgate.core.release import UNDER_WAY, Release, Standing, Step, Tally
from swapgate.core.run import Run
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import TOOL_CHECKS, Checks
from swapgate.core.spec.release import ReleasePlan
from swapgate.gate.decision import Decision
from swapgate.release.alerts import webhook_of
from swapgate.release.bundles import for_shadow, verify_tools
from swapgate.release.ledger import signature
from swapgate.store.database import Store
from swapgate.store.releases import add_release, add_step, changing, latest_standing, standing_in
from swapgate.store.runs import find_run, new_run_id, now
from swapgate.store.trials import trials_of

FEWEST_CASES = 20


def start(store: Store, run_name: str, plan: ReleasePlan, why: str | None, by: str | None) -> Standing:
    run = _comparison(store, run_name)
    results = load_results(store, run)
    decision = _eligible(run, results, plan)
    stored = {bundle.name: bundle for bundle in run.bundles}
    sides = stored[str(run.baseline)], stored[plan.candidate]
    if any(side.name not in results.specs for side in sides):
        raise BadInput(f"Run {run.id} graded answers made elsewhere, so it has no bundle to serve. Use `compare`.")
    baseline, candidate = (results.specs[side.name] for side in sides)
    _verify_fit(plan, baseline, candidate)
    _require_consent_to_new_hosts(run, results, plan, baseline, candidate)
    reasons = [why or f"Run {run.id} found {plan.candidate} eligible.", plan.few_cases_reason.strip()]
    if plan.safety_checks is None and (orders := _orders_kept(store, run, results, baseline.name)):
        plan = replace(plan, safety_checks=Checks(tool_order=orders))
        shown = "; ".join(" before ".join(order) for order in orders)
        reasons.append(f"Its safety checks are the suite's: {shown}.")
    elif not plan.safety.tool_names() and any(tool.effect == "write" for tool in candidate.tools):
        reasons.append("No safety check limits its write tools.")
    standing = Standing(
        Release(new_run_id(), run.id, run.suite, *sides, plan), "shadow", {"shadow": Tally(time.time())}
    )
    figures = {"run": run.id, "cases": decision.cases, "difference": decision.difference}
    figures |= {"baseline": sides[0].hash, "candidate": sides[1].hash}
    reason = " ".join(filter(None, reasons))
    with changing(store) as connection:
        _require_the_way_clear(standing_in(connection), standing.release)
        add_release(connection, standing)
        add_step(connection, Step(standing.release.id, now(), "start", "shadow", signature(by), reason, figures))
    return standing


def _comparison(store: Store, name: str) -> Run:
    """A rollback's recovery check is a run too, and is not what `latest` means here."""
    run, previous = find_run(store, name), latest_standing(store)
    if name == "latest" and run.baseline is None and previous and run.parent == previous.release.run:
        return find_run(store, previous.release.run)
    return run


def _eligible(run: Run, results: Results, plan: ReleasePlan) -> Decision:
    if run.baseline is None:
        raise Refused(f"Run {run.id} compared nothing, so it holds no decision. Name a run made by `compare`.")
    if plan.candidate not in run.candidates:
        raise BadInput(f"Run {run.id} has no candidate {plan.candidate!r}. {suggest(plan.candidate, run.candidates)}")
    decision = next((each for each in results.decisions if each.candidate == plan.candidate), None)
    if decision is None:
        raise Refused(f"Run {run.id} is not finished, so it holds no decision. Run: swapgate resume {run.id}")
    if not decision.eligible_for_next_stage:
        raise Refused(
            f"In run {run.id}, {plan.candidate!r} is {decision.verdict}: {', '.join(decision.reasons)}. "
            "Only an eligible candidate can be released."
        )
    if decision.cases < FEWEST_CASES and not plan.few_cases_reason.strip():
        raise Refused(
            f"The decision rests on {decision.cases} cases, and a release wants {FEWEST_CASES}. Add cases, or say in "
            "the plan's `few_cases_reason` why these are enough."
        )
    return decision


def _orders_kept(store: Store, run: Run, results: Results, baseline: str) -> tuple[tuple[str, ...], ...]:
    """Each `tool_order` of the safety cases that is a rule for every turn, as far as the run shows.

    One that the baseline broke in a successful trial holds only for its own case, as a `forbid` check may. The
    candidate's trials lift no rule: they are what it guards against.
    """
    cases = results.suite.cases if results.suite else ()
    orders = list(dict.fromkeys(order for case in cases if case.safety for order in case.tool_order))
    for trial in trials_of(store, run.id, bundle=baseline) if orders else ():
        if all(verdict.ok for verdict in trial.verdicts):
            orders = [order for order in orders if tool_order([order], Observed(trial.turns)).ok]
    return tuple(orders)


def _verify_fit(plan: ReleasePlan, baseline: Bundle, candidate: Bundle) -> None:
    """A check that could never fail would guard nothing, and a limit on an unknown cost could never be met."""
    bundles, checks = (baseline, candidate), (plan.checks, plan.safety)
    verify_plan(plan)
    webhook_of(plan)
    verify_judges(judges_of(checks, plan.attachments).values(), bundles)
    for_shadow(candidate)
    for bundle in bundles:
        verify_tools(bundle)
        if any(each.only(TOOL_CHECKS).asked() for each in checks) and not all(e.reports_tools for e in bundle.engines):
            raise BadInput(f"The plan checks tool calls, but {bundle.name!r} reports none. Set its `read.tool_calls`.")
    offered = sorted({name for bundle in bundles for name in bundle.tool_names})
    # With no tools at all, a rule against a call holds, and is no slip of the pen. What needs a call is never met.
    speaking = checks if offered else (Checks(expect_tools=plan.checks.expect_tools),)
    named = {each.tool for each in plan.canary.slices if each.tool}.union(*(each.tool_names() for each in speaking))
    if (unknown := named.difference(offered)) and not any(bundle.has_own_tools for bundle in bundles):
        cure = suggest(min(unknown), offered) if offered else "Remove it."
        raise BadInput(f"The plan names the tool {min(unknown)!r}, which neither bundle declares. {cure}")
    for key, limit in (("shadow.budget", plan.shadow.budget), ("slo.max_cost_per_turn", plan.slo.max_cost_per_turn)):
        if limit is not None and not all(engine.currency for engine in candidate.engines):
            raise BadInput(f"The plan's `{key}` needs a price, and {candidate.name!r} has none. Add its `price`.")


def _hosts(bundle: Bundle) -> set[str]:
    """Where users' text goes: the engines, the tools that are endpoints, and the guard's judges."""
    hosts = {engine.host for engine in bundle.engines if not engine.simulated}
    hosts |= {urlsplit(tool.url).hostname for tool in bundle.tools if tool.url}
    judges = judges_of(bundle.guard_checks, bundle.attachments).values()
    return {host for host in hosts if host}.union(*map(_hosts, judges))


def _require_consent_to_new_hosts(
    run: Run, results: Results, plan: ReleasePlan, baseline: Bundle, candidate: Bundle
) -> None:
    new = _hosts(candidate) - _hosts(baseline)
    if any(finding.field == "data" and finding.ok for finding in run.admission.get(candidate.name, ())):
        new -= {engine.host for engine in candidate.engines}
    fault = "name an admission card that has one as the plan's `admission`"
    if new and plan.admission and results.suite:
        card = load_card(plan.admission)
        (data,) = (finding for finding in examine(card, candidate, results.suite.cases) if finding.field == "data")
        if data.ok and card.data:
            new -= {host.strip().lower() for host in card.data.hosts or ()}
        fault = f"in {plan.admission}, {'add them to `hosts`' if data.ok else data.note}"
    if new:
        raise Refused(
            f"{candidate.name!r} sends users' text to {', '.join(sorted(new))}, and {baseline.name!r} does not. "
            f"That needs the admission card's `data` field: {fault}."
        )


def _require_the_way_clear(latest: Standing | None, release: Release) -> None:
    if latest is None:
        return
    if latest.stage in UNDER_WAY:
        raise Refused(
            f"The release of {latest.release.candidate.name!r} is in {latest.stage}. Finish it or roll it back first."
        )
    active, baseline = latest.release.active_in(latest.stage), release.baseline
    if active.hash != baseline.hash:
        raise Refused(
            f"The run's baseline is {baseline.name!r} ({baseline.hash}), and the active bundle is {active.name!r} "
            f"({active.hash}). Compare the candidate with the active bundle."
        )
