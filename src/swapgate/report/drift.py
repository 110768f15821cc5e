"""What `watch` and `blame` found, in words and in the terminal."""

from swapgate.core.watch import Drift
from swapgate.core.wording import count, some
from swapgate.report.explain import changes_in_words
from swapgate.report.plain import SIMULATED, percent
lazy from swapgate.bench.drift.blaming import Blame
lazy from swapgate.report.console import badge, indented, open_console, table, text

_COLOURS = {"steady": "green", "reference": "green", "warning": "yellow", "no_reference": "yellow", "drift": "red"}


def drift_in_words(drift: Drift) -> list[str]:
    """The finding first, then its details."""
    earlier = count(drift.earlier_runs, "earlier run")
    lines = [f"A safety check failed: {some(list(drift.unsafe))}."] if drift.unsafe else []
    if drift.status == "no_reference":
        lines.append("This bundle has no history on these cases, so nothing was run. Take one with `watch --init`.")
    elif drift.status == "reference":
        lines.append("Three reference runs are stored. Later runs are tested against them.")
    elif drift.p is None or drift.threshold is None:
        lines.append("Too many trials were lost to test for drift.")
    elif drift.status == "drift":
        recent = "This run fails" if drift.window == 1 else f"The last {drift.window} runs fail"
        lines.append(f"{recent} more than those before (p = {drift.p:.2g}, alarm at {drift.threshold:.2g}).")
    else:
        hint = "Worth a look, but no alarm" if drift.status == "warning" else "No drift"
        lines.append(f"{hint} against {earlier} (p = {drift.p:.2g}, alarm at {drift.threshold:.2g}).")
    for label, cases in (
        ("Cases that moved", drift.moved),
        ("Never failed before, and failed twice now", drift.confirmed),
        ("Failed for the first time, and not confirmed", drift.unconfirmed),
        ("Named before, and still failing", drift.still_failing),
        ("Lost to faults, and left out", drift.lost),
        ("New or edited, with no history yet", drift.untested),
    ):
        if cases:
            lines.append(f"{label}: {some(list(cases), 20)}.")
    return lines + [f"Shift in {shift}." for shift in drift.shifts]


def drift_finding(drift: Drift) -> tuple[str, list[str]]:
    """A badge, and its sentences."""
    return "unsafe" if drift.unsafe else drift.status.replace("_", " "), drift_in_words(drift)


def print_drift(drift: Drift) -> None:
    _print_finding(*drift_finding(drift), "red" if drift.unsafe else _COLOURS[drift.status])


def blame_finding(blame: Blame) -> tuple[str, list[str]]:
    lines = [blame.explanation]
    for label, names in (
        ("Moved by the change", blame.moved_by_change),
        ("Moved by the provider", blame.moved_by_provider),
        ("The bundles differ in", changes_in_words(blame.changes)),
    ):
        if names:
            lines.append(f"{label}: {some(names, 20)}.")
    return blame.cause, lines + [SIMULATED] * blame.synthetic


def print_blame(blame: Blame) -> None:
    _print_finding(*blame_finding(blame), {"noise": "green", "unknown": "yellow"}.get(blame.cause, "red"))
    if rates := blame.pass_rates:
        rows = [
            [f"{side} bundle", percent(rates[f"{side}_then"]), percent(rates[f"{side}_now"])] for side in ("old", "new")
        ]
        open_console().print(
            "", table([f"Pass rate on {count(blame.cases, 'case')}", "In its run", "Today"], rows), sep=""
        )


def _print_finding(word: str, lines: list[str], colour: str) -> None:
    console = open_console()
    console.print()
    console.print(text(badge(word, colour), f" {lines[0]}"))
    for line in lines[1:]:
        console.print(indented(text(line)))
