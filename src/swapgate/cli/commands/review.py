from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, RunName, StoreOption
lazy from swapgate.api.reviewing import add_review, clear_review, review_queue, review_scores, save_example
lazy from swapgate.cli.output import print_json
lazy from swapgate.report.console import indented, open_console, table, text
lazy from swapgate.report.plain import SIMULATED, harmless
lazy from swapgate.report.reviews import (
    AGREEMENT_HEADERS,
    NO_DECISION,
    agreement_rows,
    reviewed_rows,
    spelt,
    taught_in_words,
)

command = typer.Typer(help="Label answers, and teach the checks from them.", no_args_is_help=True)
CaseId = Annotated[str, typer.Argument(metavar="CASE")]
BundleName = Annotated[str | None, typer.Option("--bundle", help="Needed where the case has several answers.")]
TrialNumber = Annotated[int | None, typer.Option("--trial", help="Needed where the bundle has several answers.")]
SuiteFile = Annotated[Path | None, typer.Option("--suite", help="The suite to add to. Else the run's own.")]
_LABELS = "bench_error, length, substantive, wrongly_passed or rightly_passed."


@command.command()
def queue(
    run: RunName = "latest",
    limit: Annotated[int, typer.Option(min=1, help="How many to print.")] = 20,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the answers that have no review yet. The first are the most telling."""
    unread = review_queue(run, limit=limit, store=store)
    if as_json:
        print_json({"queue": unread})
        return
    console = open_console()
    for item in unread:
        hint = f", suggested: {item.suggested}" if item.suggested else ""
        console.print(text((item.case_id, "bold"), f"  {item.bundle}, trial {item.trial}: {spelt(item.reason)}{hint}"))
        for check, evidence in item.failed.items():
            console.print(indented(text((check, "red"), f"  {evidence}")))
        console.print(indented(text(item.answer)), "", sep="\n")
    how = f"Label one with: swapgate review mark {run} CASE LABEL\nLABEL is {_LABELS}"
    console.print(text(how if unread else "The queue is read."))
    if any(item.synthetic for item in unread):
        console.print(SIMULATED)


@command.command()
def mark(
    run: RunName,
    case: CaseId,
    label: Annotated[str, typer.Argument(help=_LABELS)],
    bundle: BundleName = None,
    trial: TrialNumber = None,
    note: Annotated[str | None, typer.Option(help="What you noticed.")] = None,
    save_it: Annotated[bool, typer.Option("--save", help="Also save the answer as an example.")] = False,
    suite: SuiteFile = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Label an answer. The label holds wherever it was given to this question."""
    made = add_review(run, case, label, bundle=bundle, trial=trial, note=note, store=store)
    taught = None
    if save_it or suite:
        taught = save_example(made.run, case, bundle=made.bundle, trial=made.trial, suite=suite, store=store)
    if as_json:
        print_json({"review": made, "example": taught})
        return
    print(harmless(f"{case}, {made.bundle}, trial {made.trial}: {spelt(made.label)}."))
    if taught:
        print(harmless(taught_in_words(taught)))


@command.command()
def save(
    run: RunName,
    case: CaseId,
    bundle: BundleName = None,
    trial: TrialNumber = None,
    suite: SuiteFile = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a reviewed answer among its case's examples."""
    taught = save_example(run, case, bundle=bundle, trial=trial, suite=suite, store=store)
    if as_json:
        print_json({"example": taught})
    else:
        print(harmless(taught_in_words(taught)))


@command.command()
def clear(
    run: RunName,
    case: CaseId,
    bundle: BundleName = None,
    trial: TrialNumber = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take a review back. An example saved from it stays in the suite."""
    cleared = clear_review(run, case, bundle=bundle, trial=trial, store=store)
    if as_json:
        print_json({"cleared": cleared})
    else:
        print("The review is cleared.")


@command.command()
def summary(run: RunName = "latest", store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Print raw and reviewed counts, and each check's agreement."""
    scores = review_scores(run, store=store)
    if as_json:
        print_json(scores)
        return
    console = open_console()
    console.print(table(["Successes", *scores.bundles], reviewed_rows(scores)))
    if scores.checks:
        console.print("", table(AGREEMENT_HEADERS, agreement_rows(scores)), "", NO_DECISION, sep="\n")
    if scores.synthetic:
        console.print(SIMULATED)
