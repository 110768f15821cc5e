"""Reviews in words and rows, the same in every format."""

from swapgate.bench.reviews.scores import Reviewed, Scores
from swapgate.bench.reviews.verdicts import LABELS, Taught
from swapgate.report.plain import percent

AGREEMENT_HEADERS = ["Check", "Agrees", "Failures upheld", "Passes upheld"]
LABEL_MEANS = {
    "bench_error": "the answer is good, and a check is wrong",
    "length": "good, but too long",
    "substantive": "the answer is bad",
    "rightly_passed": "the answer is good",
    "wrongly_passed": "the answer is bad, and no check saw it",
}
NO_DECISION = "A review changes no decision. Save the answer as an example, fix the check, then regrade."


def spelt(code: str) -> str:
    return code.replace("_", " ")


def reviewed_rows(scores: Scores) -> list[list[str]]:
    """A row for each figure and a column for each bundle."""

    def share(successes: int, rate: float | None, bundle: Reviewed) -> str:
        return f"{percent(rate)}, weighted" if scores.weighted else f"{successes:,} of {bundle.trials:,}"

    bundles = scores.bundles.values()
    return [
        ["By the checks", *(share(b.successes, b.pass_rate, b) for b in bundles)],
        ["As reviewed", *(share(b.reviewed_successes, b.reviewed_pass_rate, b) for b in bundles)],
        ["Trials read", *(f"{b.read:,}" for b in bundles)],
        *(
            [spelt(label).capitalize(), *(f"{b.labels[label]:,}" for b in bundles)]
            for label in LABELS
            if any(b.labels[label] for b in bundles)
        ),
    ]


def agreement_rows(scores: Scores) -> list[list[str]]:
    def part(upheld: int, whole: int) -> str:
        return f"{upheld:,} of {whole:,}" if whole else "–"

    return [
        [name, percent(a.rate), part(a.failures_upheld, a.failures), part(a.passes_upheld, a.passes)]
        for name, a in scores.checks.items()
    ]


def taught_in_words(taught: Taught) -> str:
    saved = f"Saved as a {taught.kind} example of {taught.case_id} in {taught.suite}."
    if taught.misjudged:
        return f"{saved} `swapgate check` fails until the case's checks are fixed. Then run `swapgate regrade`."
    return f"{saved} The case's text checks do not contradict it, so `swapgate check` still passes."
