"""Checking a release plan, for `check` and for the start of a release."""

from swapgate.agent.grading import verify_graders
from swapgate.checks.apply import find_fault
from swapgate.core.errors import BadInput
from swapgate.core.spec.release import ReleasePlan


def verify_plan(plan: ReleasePlan) -> None:
    """What can be found wrong with a plan without its bundles."""
    for key, checks in (("checks", plan.checks), ("safety_checks", plan.safety)):
        if found := find_fault(checks):
            raise BadInput(f"The plan's `{key}`, `{found[0]}`: {found[1]}")
    verify_graders([plan.checks], plan.attachments)
