"""Finding out why an agent is silent."""

from typing import Any

from swapgate.agent.doctor import TIMEOUT_S, Diagnosis, diagnose
from swapgate.api import PathLike
from swapgate.core.calling import synchronous
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import Bundle, load_bundle


async def doctor_async(
    bundle: PathLike | Bundle,
    *,
    context: dict[str, Any] | None = None,
    timeout_s: float | None = None,
    store: PathLike | None = None,
) -> Diagnosis:
    """Probe each engine with one tiny real turn, and the store with a write. No tool runs."""
    if timeout_s is not None and not 0 < timeout_s <= 3600:
        raise BadInput("--timeout is a number of seconds, above 0 and up to 3600.")
    loaded = bundle if isinstance(bundle, Bundle) else load_bundle(bundle)
    return await diagnose(loaded, store, context or {}, timeout_s or TIMEOUT_S)


doctor = synchronous(doctor_async)
