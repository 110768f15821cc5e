"""Telling the owner that a release was stopped. Only the process that stored the stop does it."""

import asyncio
import os
import warnings
from typing import Any

from swapgate.core.errors import BadInput, SwapgateWarning
from swapgate.core.release import Release, Step
from swapgate.core.secrets import expand
from swapgate.core.spec.release import ReleasePlan
from swapgate.engines.webhook import Webhook
from swapgate.release.ledger import GATEWAY, note
from swapgate.store.database import Store

VARIABLE = "SWAPGATE_WEBHOOK"


def webhook_of(plan: ReleasePlan) -> Webhook | None:
    """The plan's. The variable stands in where the plan names none, or its address is not on this machine."""
    standing_in = os.environ.get(VARIABLE, "").strip()
    try:
        address = expand(plan.webhook) if plan.webhook else standing_in
    except BadInput:
        if not standing_in:
            raise
        address = standing_in
    return Webhook(address) if address else None


def event_of(release: Release, step: Step) -> dict[str, Any]:
    candidate, baseline, owner = release.candidate.name, release.baseline.name, release.plan.owner
    return {
        "event": "rolled_back",
        "text": f"swapgate: {candidate} is rolled back to {baseline}. {step.why} Owner: {owner}.",
        "release": release.id,
        "stage": step.stage,
        "active": baseline,
        "candidate": candidate,
        "owner": owner,
        "automatic": step.action == "stop",
        "reason": step.why,
        "at": step.at,
        "figures": step.figures,
    }


async def announce(store: Store, release: Release, step: Step) -> None:
    try:
        if (webhook := webhook_of(release.plan)) is None:
            return
        delivered = await webhook.send(event_of(release, step))
    except BadInput as error:
        warnings.warn(f"The webhook was not delivered: {error}", SwapgateWarning, stacklevel=1)
        delivered = False
    why, by = f"The webhook was {'' if delivered else 'not '}delivered.", GATEWAY if step.action == "stop" else None
    await asyncio.to_thread(note, store, release, "webhook", why, {"delivered": delivered}, by)
