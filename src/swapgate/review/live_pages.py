"""Live turns, making cases of them, and the release that they are evidence for."""

from datetime import UTC, datetime
from typing import Any

from swapgate.agent.live import history_of
from swapgate.bench.authoring.capturing import capture_turn
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import Bundle
from swapgate.core.trial import Slot, Trial
from swapgate.release.status import current_status
from swapgate.report.release import evidence_notes, evidence_rows, findings, who_answers
from swapgate.review.pages import Asked, Done, Page
from swapgate.review.shelf import Shelf
from swapgate.store.browsing import page_of_turns
from swapgate.store.documents import get_document
from swapgate.store.feedback import feedback_on
from swapgate.store.release_turns import pairs_of
from swapgate.store.turns import get_turn

_TURNS_A_PAGE = 25
_PAIRS_A_PAGE = 10


def live_page(shelf: Shelf, asked: Asked) -> Page:
    """The newest turns or, given an id, one turn with all that came before it."""
    store, disliked, turn_id = shelf.store, bool(asked.text("disliked")), asked.text("id")
    if not turn_id:
        turns = page_of_turns(store, asked.skip(_TURNS_A_PAGE), _TURNS_A_PAGE + 1, disliked)
    elif found := get_turn(store, turn_id):
        turns = [found]
    else:
        raise BadInput(f"The store has no live turn {turn_id!r}. It may be older than the gateway keeps them.")
    bundles = {name: get_document(store, name, Bundle) for name in {turn.document for turn in turns} if name}
    entries = [
        {
            "record": record,
            "at": datetime.fromtimestamp(record.at, UTC).isoformat(),
            "row": Trial(Slot(record.bundle, "", 1), (record.turn,), ()).measure(),
            "currency": bundles[record.document].currency if record.document else None,
            "history": history_of(store, record) if turn_id else (),
        }
        for record in turns[:_TURNS_A_PAGE]
    ]
    content = {
        "section": "Live turns",
        "entries": entries,
        "disliked": disliked,
        "feedback": feedback_on(store, [turn.id for turn in turns]),
        "suites": shelf.writable_suites(),
        "simulated": any(engine.simulated for bundle in bundles.values() for engine in bundle.engines),
        "page": asked.pager(_TURNS_A_PAGE, len(turns) > _TURNS_A_PAGE),
    }
    return Page("live.html", content)


def capture(shelf: Shelf, asked: Asked) -> Done:
    into = next((path for path in shelf.writable_suites() if str(path) == asked.form.get("suite")), None)
    if into is None:
        raise BadInput("That is not a suite that these pages may write to. Start again with: view --suite FILE")
    captured = capture_turn(shelf.store, asked.text("id"), into)
    return Done(
        f"Added the case {captured.case['id']} to {into}. Personal numbers and emails masked: {captured.masked}. "
        "Read it for names, and add the checks that a right answer must pass."
    )


def release_page(shelf: Shelf, asked: Asked) -> Page:
    content: dict[str, Any] = {"section": "Release", "status": (status := current_status(shelf.store))}
    if status:
        pairs = pairs_of(shelf.store, status.release, _PAIRS_A_PAGE + 1, asked.skip(_PAIRS_A_PAGE))
        content |= {
            "headline": who_answers(status),
            "findings": list(findings(status)),
            "evidence": [(each.stage, evidence_rows(each), evidence_notes(each)) for each in status.evidence],
            "pairs": pairs[:_PAIRS_A_PAGE],
            "simulated": status.synthetic,
            "page": asked.pager(_PAIRS_A_PAGE, len(pairs) > _PAIRS_A_PAGE),
        }
    return Page("release.html", content)
