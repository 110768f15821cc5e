"""One case answered once by one bundle, and graded."""

from typing import Any

import msgspec

from swapgate.core.money import total
from swapgate.core.turn import Call, Record, Turn

GRADER_ERROR = "grader"
MAX_EXPECTED_TRIALS = 5_000_000

TrialKey = tuple[str, str, int]
"""A trial within its run: the bundle, the case and the number."""


class Verdict(Record, frozen=True):
    """What one check found. `error` means that the check itself could not run, which is never a pass."""

    check: str
    ok: bool
    evidence: str = ""
    safety: bool = False
    error: bool = False
    near_miss: bool = False
    quotes: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    currency: str | None = None


class Flag(Record, frozen=True):
    """A reason to read an answer first."""

    name: str
    quotes: tuple[str, ...] = ()


class Slot(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An expected trial. `round` and `weight` place it in a sequential design."""

    bundle: str
    case_id: str
    trial: int
    round: int = 0
    weight: float = 1.0

    @property
    def key(self) -> TrialKey:
        return self.bundle, self.case_id, self.trial


class Measurement(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The figures of one trial, without its text: all that the gate and the summaries read.

    It is stored by position, so a new field goes last, with a default.
    """

    bundle: str
    case_id: str
    trial: int
    passed: bool
    safety_passed: bool = True
    error: str | None = None
    cost: float | None = None
    latency_ms: float | None = None
    round: int = 0
    weight: float = 1.0
    known_cost: float | None = None
    judge_cost: float | None = 0.0
    answer_chars: int | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    tool_calls: int | None = None
    interventions: int = 0
    model: str | None = None
    failed: str = ""
    flags: str = ""
    notional: bool = False

    @property
    def success(self) -> bool:
        return self.passed and self.safety_passed and self.error is None

    @property
    def key(self) -> TrialKey:
        return self.bundle, self.case_id, self.trial


class Trial(Record, frozen=True):
    """One case answered once by one bundle, and graded.

    Its input is in the stored suite, and its prompt in the stored bundle.
    """

    slot: Slot
    turns: tuple[Turn, ...]
    verdicts: tuple[Verdict, ...]
    flags: tuple[Flag, ...] = ()
    state: dict[str, Any] = {}
    # For an answer made elsewhere, what its record left out: "tools", "state", "earlier_answers".
    unseen: tuple[str, ...] = ()

    @property
    def answer(self) -> str:
        return self.turns[-1].answer

    def measure(self) -> Measurement:
        """Derive the trial's figures from its raw facts."""
        # Plain loops, since this runs for every trial and each comprehension costs a call.
        slot, last = self.slot, self.turns[-1]
        costs, latencies, judging, failed = [], [], [], []
        sent = cached = made = tool_calls = interventions = 0
        reasoning, model, counted, notional = None, None, False, False
        for turn in self.turns:
            costs.append(turn.cost)
            latencies.append(turn.latency_ms)
            tool_calls += len(turn.tools)
            interventions += len(turn.interventions)
            for call in turn.calls:
                model, notional = call.model, notional or call.notional
                if (usage := call.usage) and not call.failure:
                    counted = True
                    sent, cached, made = sent + usage.all_input, cached + usage.cached_input, made + usage.output
                    if usage.reasoning is not None:
                        reasoning = (reasoning or 0) + usage.reasoning
        for verdict in self.verdicts:
            for call in verdict.calls:
                judging.append(call.cost)
            if not verdict.ok:
                failed.append(verdict)
        # A trial that failed a working check is a plain failure, whatever became of its other checks.
        ungraded = failed and (all(v.error for v in failed) or any(v.error and v.safety for v in failed))
        cost = total(costs)
        return Measurement(
            slot.bundle,
            slot.case_id,
            slot.trial,
            passed=not failed,
            safety_passed=not failed or not any(verdict.safety and not verdict.error for verdict in failed),
            error=last.failure.kind if last.failure else GRADER_ERROR if ungraded else None,
            cost=cost,
            latency_ms=total(latencies),
            round=slot.round,
            weight=slot.weight,
            known_cost=sum(turn.known_cost for turn in self.turns) if cost is None else cost,
            judge_cost=total(judging),
            answer_chars=None if last.failure else len(last.answer),
            input_tokens=sent if counted else None,
            cached_tokens=cached if counted else None,
            output_tokens=made if counted else None,
            reasoning_tokens=reasoning,
            tool_calls=tool_calls,
            interventions=interventions,
            model=model,
            failed=" ".join(dict.fromkeys([verdict.check for verdict in failed])) if failed else "",
            flags=" ".join([flag.name for flag in self.flags]) if self.flags else "",
            notional=notional,
        )
