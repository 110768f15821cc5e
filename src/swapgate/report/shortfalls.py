"""Why a trial was not a success, as plain lines for tools that show text as it is."""

from collections.abc import Callable

from swapgate.core.secrets import hide
from swapgate.core.trial import Measurement, Trial
from swapgate.report.plain import clipped, harmless

# Gives the whole record of a trial.
Fetch = Callable[[Measurement], Trial]


def is_lost(row: Measurement) -> bool:
    """Whether a test tool should call it an error, not a failure. A forbidden act is a failure, whatever followed."""
    return row.error is not None and row.safety_passed


def failed_checks(trial: Trial) -> list[str]:
    """Each check that did not pass, with its evidence."""
    return [
        harmless(
            f"{verdict.check}{' (safety)' * verdict.safety}{' could not run' * verdict.error}: "
            f"{clipped(hide(verdict.evidence), 600)}"
        )
        for verdict in trial.verdicts
        if not verdict.ok
    ]


def shortfall(trial: Trial, longest_answer: int = 4000) -> str:
    """The failed checks, then the answer or the cure for its absence."""
    lines, answer = failed_checks(trial), hide(trial.answer).strip()
    if failure := trial.turns[-1].failure:
        lines.append(harmless(hide(failure.cure)))
    if answer:
        rest = f"… ({len(answer) - longest_answer:,} more characters)" if len(answer) > longest_answer else ""
        lines += ["", "The answer:", harmless(answer[:longest_answer]) + rest]
    return "\n".join(lines)
