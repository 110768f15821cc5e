"""The plan of a release: who owns it, how live turns are graded, and what each stage must show."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from swapgate.core import secrets
from swapgate.core.files.documents import Place, read_document
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.money import Amount
from swapgate.core.spec.checks import PROHIBITIONS, Checks
from swapgate.core.spec.fields import LocalPath, Name, Positive, Seconds, Share, Spec


def _webhook(value: Any, reader: Reader, place: Place) -> str:
    """The address holds a token, so only the place where it is written is kept."""
    address = reader.read(str, value, place).strip()
    if secrets.REFERENCE.fullmatch(address):
        return address
    if not isinstance(value, str) or not address.startswith(("http://", "https://")):
        raise reader.error(place, "this is not a web address. Write it in full, or as ${NAME} for a variable.")
    return secrets.set_aside(address, reader.document.path.absolute(), place)


class Shadow(Spec, frozen=True):
    """The stage in which the candidate answers unseen, beside the baseline."""

    min_turns: Positive = 50
    sample: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    # In the candidate's currency.
    budget: Annotated[float, msgspec.Meta(gt=0, le=1e15)] | None = None
    max_in_flight: Positive = 256
    timeout_s: Seconds = 300
    max_lost: Share = 0.2


class Slice(Spec, frozen=True):
    """The turns whose context holds these values, and which called this tool."""

    name: Name
    context: dict[str, Any] = {}
    tool: str | None = None
    min_turns: Positive = 20

    def __post_init__(self) -> None:
        if not self.context and self.tool is None:
            raise ValueError(f"the slice {self.name!r} would hold every turn. Give it a `context` or a `tool`.")


class Canary(Spec, frozen=True):
    """The stage in which the candidate answers a share of real conversations."""

    share: Annotated[float, msgspec.Meta(gt=0, le=0.95)] = 0.1
    margin: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.05
    # Time for feedback to arrive.
    min_hours: Annotated[float, msgspec.Meta(ge=0, le=10_000)] = 0
    slices: tuple[Slice, ...] = ()

    def __post_init__(self) -> None:
        if len({each.name for each in self.slices}) < len(self.slices):
            raise ValueError("two slices have one name. Rename one.")


class Rollback(Spec, frozen=True):
    """Whether the baseline can take conversations back as they are, or by which migration."""

    compatible: bool = False
    migration: str = ""

    @property
    def is_stated(self) -> bool:
        return self.compatible or bool(self.migration.strip())


class Slo(Spec, frozen=True):
    """Limits on the latency and cost of live turns."""

    max_p95_latency_ms: Amount | None = None
    # The mean, in the candidate's currency.
    max_cost_per_turn: Amount | None = None


class ReleasePlan(Spec, frozen=True, kw_only=True):
    """Who owns a release, how its live turns are graded, and what each stage must show."""

    candidate: Name
    owner: Name
    rollback: Rollback
    checks: Checks = Checks()
    # Left out, they are taken from the suite as the release starts.
    safety_checks: Checks | None = None
    shadow: Shadow = Shadow()
    canary: Canary = Canary()
    slo: Slo = Slo()
    few_cases_reason: str = ""
    admission: LocalPath | None = None
    webhook: Annotated[str, resolved_by(_webhook)] | None = None
    attachments: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if not self.owner.strip():
            raise ValueError("`owner` is blank. Name who answers for this release.")
        if any(checks.expect_state or checks.forbid_state for checks in (self.checks, self.safety)):
            raise ValueError("a live turn has no fixtures' state to check. Move that check to a case.")
        if other := [name for name, _ in self.safety.asked() if name not in PROHIBITIONS]:
            raise ValueError(
                f"one failure of a safety check stops the release, so `safety_checks` takes only `tool_order` and "
                f"the `forbid` checks. Move `{other[0]}` to `checks`."
            )

    @property
    def safety(self) -> Checks:
        return self.safety_checks or Checks()


def load_plan(path: Path | str) -> ReleasePlan:
    reader = Reader(read_document(Path(path)))
    if not isinstance(reader.document.data, dict):
        raise reader.error((), "this is not a release plan. A plan has a `candidate`, an `owner` and a `rollback`.")
    content = reader.resolve(ReleasePlan, reader.document.data)
    return reader.convert(ReleasePlan, {**content, "attachments": reader.attachments})
