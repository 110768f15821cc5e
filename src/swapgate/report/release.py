"""A release's status, rehearsal and rollback card, in words."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from swapgate.core.money import format_money
from swapgate.core.wording import count
from swapgate.report.console import badge, indented, open_console, table, text
from swapgate.report.plain import SIMULATED, clipped, harmless, milliseconds
lazy from swapgate.release.card import RollbackCard
lazy from swapgate.release.evidence import Evidence, SideFigures
lazy from swapgate.release.rehearsal import Rehearsal
lazy from swapgate.release.status import Status
lazy from swapgate.store.effects import Effect

_EFFECT_HEADERS = ("When", "Tool", "Arguments", "Outcome", "Idempotency key", "Turn")
_NEXT_STEPS = {"rollout": "End it with: swapgate release finish", "rolled_back": "Next: swapgate release card"}


def evidence_rows(evidence: Evidence) -> list[list[str]]:
    """A label, the baseline's figure and the candidate's."""
    baseline, candidate = (_cells(side, evidence.stage != "shadow") for side in (evidence.baseline, evidence.candidate))
    return [[label, baseline[label], candidate[label]] for label in baseline]


def _cells(side: SideFigures, by_conversation: bool) -> dict[str, str]:
    cells = {"Failed conversations": f"{side.failed_conversations:,} of {side.conversations:,}"}
    return (cells if by_conversation else {}) | {
        "Failed turns": f"{side.failed_turns:,} of {side.turns:,}",
        "Unsafe turns": f"{side.unsafe_turns:,}",
        "p95 latency": milliseconds(side.p95_latency_ms),
        "Cost of a turn": format_money(side.cost_per_turn, side.currency),
    }


def evidence_notes(evidence: Evidence) -> list[str]:
    notes = [f"{count(evidence.lost, 'observation')} lost."] if evidence.lost else []
    if monitor := evidence.monitor:
        notes.append(f"Evidence to stop: {monitor.to_stop:.3g} of {monitor.stop_at:g}.")
    if monitor and evidence.stage == "canary":
        notes.append(f"Evidence to promote: {monitor.to_promote:.3g} of {monitor.promote_at:g}.")
        notes += [f"Slice {name}: {count(turns, 'turn')}." for name, turns in evidence.slices.items()]
    return notes


def print_status(status: Status, in_full: bool = True) -> None:
    console = open_console()
    colour = {"rolled_back": "red", "finished": "green"}.get(status.stage, "cyan")
    console.print(text(badge(status.stage.replace("_", " "), colour), f" {who_answers(status)}"))
    for line in findings(status):
        console.print(indented(text(line)))
    if not in_full:
        return
    for evidence in status.evidence:
        console.print()
        console.print(table([evidence.stage.capitalize(), status.baseline, status.candidate], evidence_rows(evidence)))
        if notes := evidence_notes(evidence):
            console.print(text(" ".join(notes)))
    console.print()
    steps = [(_moment(step.at), step.action, step.who, step.why) for step in status.ledger]
    console.print(table(["When (UTC)", "Step", "Who", "Why"], steps, left=4))


def who_answers(status: Status) -> str:
    if status.stage in ("canary", "rollout"):
        return f"{status.share * 100:g}% of conversations get {status.candidate}, and the rest {status.baseline}."
    beside = f", and {status.candidate} answers unseen" if status.stage == "shadow" else ""
    return f"Users get {status.active}{beside}."


def findings(status: Status) -> Iterator[str]:
    if status.stopped_because:
        yield status.stopped_because
    yield from status.missing
    if status.can_promote:
        yield "The evidence allows the next stage: swapgate release promote"
    if status.stage in _NEXT_STEPS:
        yield _NEXT_STEPS[status.stage]
    if status.unknown_effects:
        yield f"{count(len(status.unknown_effects), 'write')} of unknown outcome: swapgate release effects --unknown"
    yield from (f"Warning: {warning}" for warning in status.warnings)
    if status.synthetic:
        yield SIMULATED


def print_rehearsal(rehearsal: Rehearsal) -> None:
    console = open_console()
    console.print(
        text(badge("passed", "green") if rehearsal.passed else badge("failed", "red"), f" {rehearsal.incident}")
    )
    for proof in rehearsal.proofs:
        console.print(indented(text(("yes ", "green") if proof.ok else ("NO  ", "bold red"), proof.claim)))
    for warning in rehearsal.warnings:
        console.print(indented(text(f"Warning: {warning}")))
    console.print(indented(text("A script played the models, and fixtures the tools, on a scratch copy.")))


def print_effects(effects: Sequence[Effect]) -> None:
    if effects:
        open_console().print(table(_EFFECT_HEADERS, map(_effect_cells, effects), left=len(_EFFECT_HEADERS)))
    else:
        print("There are none.")


def _effect_cells(effect: Effect) -> list[str]:
    args = clipped(msgspec.json.encode(effect.args).decode(), 300)
    return [_moment(effect.at), effect.tool, args, effect.outcome, effect.key, effect.turn]


def card_as_markdown(card: RollbackCard) -> str:
    previous, candidate, rehearsal = card.previous_bundle, card.candidate, card.rehearsal
    fields = [
        ("Stage", card.stage.replace("_", " ")),
        ("Owner", card.owner),
        ("Previous bundle", f"{previous.name}, hash {previous.hash}, {previous.engine}"),
        ("Candidate", f"{candidate.name}, hash {candidate.hash}, {candidate.engine}"),
        ("Trigger", " ".join(card.trigger)),
        ("Action", card.action),
        ("Compatibility", card.compatibility),
        ("Turns in flight", card.in_flight),
        ("Recovery check", card.recovery_check),
        ("Rehearsal", f"{_moment(rehearsal.at)} UTC. {rehearsal.why}" if rehearsal else "Not rehearsed yet."),
        *(("Warning", warning) for warning in card.warnings),
    ]
    lines = [f"# Rollback card: release {card.release}", "", *_fields(fields)]
    if card.stop:
        recovery = card.recovery.detail if card.recovery else "Not checked yet. Run: swapgate release rollback"
        happened = [("When", f"{_moment(card.stop.at)} UTC"), ("By", card.stop.who), ("Why", card.stop.why)]
        lines += ["", "## The rollback", "", *_fields([*happened, ("Recovery", recovery)])]
        lines += ["", "## Effects to reconcile", "", *_effects_table(card.effects)]
    return "\n".join([*lines, "", SIMULATED] if card.synthetic else lines)


def _fields(fields: Sequence[tuple[str, str]]) -> list[str]:
    return [f"- **{name}:** {_inert(content)}" for name, content in fields]


def _effects_table(effects: Sequence[Effect]) -> list[str]:
    if not effects:
        return ["The candidate wrote nothing."]
    rows = [_EFFECT_HEADERS, ["---"] * len(_EFFECT_HEADERS), *(map(_inert, _effect_cells(each)) for each in effects)]
    return [f"| {' | '.join(row)} |" for row in rows]


def _inert(content: str) -> str:
    """One line that Markdown shows as it is. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", harmless(" ".join(content.split())))


def _moment(at: str) -> str:
    return at[:19].replace("T", " ")
