"""One case's trials in the terminal, whole."""

from collections.abc import Iterable

import msgspec
from rich.console import Console
from rich.rule import Rule

from swapgate.core.money import format_money
from swapgate.core.run import Run
from swapgate.core.spec.suite import Case
from swapgate.core.trial import Trial
from swapgate.core.turn import Turn
from swapgate.core.wording import count
from swapgate.report.console import print_indented, text
from swapgate.report.plain import SIMULATED, milliseconds


def print_transcripts(console: Console, run: Run, case: Case, trials: Iterable[Trial]) -> None:
    currencies = {bundle.name: bundle.currency for bundle in run.bundles}
    if run.simulated:
        console.print(text((SIMULATED, "yellow")))
    for trial in trials:
        row = trial.measure()
        outcome = ("passed", "green") if row.success else ("failed", "red")
        console.print(Rule(text(f"{case.id} · {row.bundle} · trial {row.trial} · ", outcome), align="left"))
        for message in case.history:
            _say(console, message.role, message.content)
        for question, turn in zip(case.questions, trial.turns, strict=False):
            _say(console, "user", question)
            _print_turn(console, turn)
        if trial.state:
            _say(console, "state", msgspec.json.encode(trial.state).decode(), "dim")
        for verdict in trial.verdicts:
            mark = ("✓ ", "green") if verdict.ok else ("✗ ", "red")
            console.print(text(mark, verdict.check, " (safety)" * verdict.safety, (f"  {verdict.evidence}", "dim")))
        for flag in trial.flags:
            console.print(text(("⚑ ", "yellow"), flag.name, (f"  {', '.join(flag.quotes)}", "dim")))
        calls = [call for turn in trial.turns for call in turn.calls]
        facts = [
            count(len(calls), "call"),
            f"cost {format_money(row.cost, currencies[row.bundle])}",
            milliseconds(row.latency_ms),
            *(
                [f"{row.input_tokens} tokens in ({row.cached_tokens} cached), {row.output_tokens} out"]
                * bool(row.input_tokens)
            ),
            *dict.fromkeys(name for call in calls for name in (call.model, call.fingerprint) if name),
        ]
        console.print(text((" · ".join(facts), "dim")), "", sep="\n")


def _print_turn(console: Console, turn: Turn) -> None:
    for source in turn.sources:
        _say(console, f"knowledge: {source.title} ({source.document})", source.text, "dim")
    for reminder in turn.reminders:
        _say(console, "reminder", reminder, "dim")
    for call in turn.calls:
        if call.failure and call.failure != turn.failure:
            _say(console, "failed call", str(call.failure), "yellow")
    if turn.reasoning:
        _say(console, "reasoning", turn.reasoning, "dim")
    for remark in turn.said[:-1]:
        _say(console, "assistant, beside its tool calls", remark)
    for use in turn.tools:
        heading = f"tool, round {use.round}: {use.name}({msgspec.json.encode(use.args).decode()})"
        _say(console, heading, use.result, "" if use.ok else "yellow")
    for held in turn.interventions:
        _say(console, f"held back by the guard: {held.reason}", held.answer, "yellow")
    if turn.failure:
        _say(console, "failure", str(turn.failure), "red")
    else:
        _say(console, "assistant", turn.answer)


def _say(console: Console, who: str, what: str, style: str = "") -> None:
    console.print(text((who, "bold cyan")))
    print_indented(console, text((what, style)))
