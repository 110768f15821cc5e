"""A run, its cases and its reading queue, and the reviews made there."""

from typing import Any

from swapgate.core.errors import BadInput
from swapgate.core.trial import Measurement
from swapgate.report.html import link, overview, side_by_side
from swapgate.report.reviews import spelt, taught_in_words
from swapgate.review.pages import Asked, Done, Page
from swapgate.review.shelf import OpenRun, Shelf
from swapgate.store.trials import get_trial

_CASES_A_PAGE = 100
_TRIALS_A_PAGE = 10


def _filters(asked: Asked) -> dict[str, Any]:
    return {name: asked.text(name) for name in ("q", "group", "check")} | {"only": asked.query.get("only", [])}


def _filtered(run: OpenRun, chosen: dict[str, Any]) -> list[str]:
    ids = run.grid.select(chosen["group"], chosen["check"], chosen["only"])
    if words := chosen["q"].strip():
        matching = run.matching(words)
        return [case_id for case_id in ids if case_id in matching]
    return ids


def _common(run: OpenRun) -> dict[str, Any]:
    return {"run": run.run, "grid": run.grid, "simulated": run.run.simulated}


def run_page(shelf: Shelf, asked: Asked) -> Page:
    run, chosen, skip = shelf.open(asked.run), _filters(asked), asked.skip(_CASES_A_PAGE)
    ids = _filtered(run, chosen)
    content = {
        "chosen": chosen,
        "found": len(ids),
        "case_ids": ids[skip : skip + _CASES_A_PAGE],
        "page": asked.pager(_CASES_A_PAGE, skip + _CASES_A_PAGE < len(ids), len(ids)),
    }
    return Page("run.html", overview(run.grid, run) | content)


def case_page(shelf: Shelf, asked: Asked) -> Page:
    run, case_id, chosen, skip = shelf.open(asked.run), asked.text("id"), _filters(asked), asked.skip(_TRIALS_A_PAGE)
    rows = run.rows_of(case_id)
    # Those with a failure first, or they could be many pages away.
    numbers = list(dict.fromkeys(row.trial for row in sorted(rows, key=lambda row: (row.success, row.trial))))
    wanted = set(numbers[skip : skip + _TRIALS_A_PAGE])
    ids = _filtered(run, chosen)
    at = ids.index(case_id) if case_id in ids else -2
    content = {
        "case": run.grid.cases[case_id],
        "pairs": side_by_side(run, [row for row in rows if row.trial in wanted]),
        "reviewed": run.reviewed(),
        "chosen": chosen,
        "source": bool(asked.text("source")),
        "neighbours": [ids[n] if 0 <= n < len(ids) else None for n in (at - 1, at + 1)],
        "page": asked.pager(_TRIALS_A_PAGE, skip + _TRIALS_A_PAGE < len(numbers), len(numbers)),
    }
    return Page("case.html", _common(run) | content)


def _next_unread(run: OpenRun, after: int = 0) -> int:
    """A place in the queue, counted from 1. One past its end when all is read."""
    reviews = run.reviews()
    unread = [place for place, item in enumerate(run.queue, 1) if item.answer not in reviews]
    return next((place for place in unread if place > after), unread[0] if unread else len(run.queue) + 1)


def queue_page(shelf: Shelf, asked: Asked) -> Page:
    run = shelf.open(asked.run)
    queue, reviews = run.queue, run.reviews()
    at = min(max(asked.number("at", 0), 0) or _next_unread(run), len(queue) + 1)
    tiers: dict[str, list[int]] = {}
    for place, item in enumerate(queue, 1):
        tier = tiers.setdefault(item.reason, [place, 0, 0])
        tier[1] += item.answer in reviews
        tier[2] += 1
    content = {"at": at, "size": len(queue), "tiers": tiers, "read": sum(tier[1] for tier in tiers.values())}
    if at > len(queue):
        return Page("queue.html", overview(run.grid, run) | content | {"item": None})
    item, grid = queue[at - 1], run.grid
    others = [row for row in grid.rows[item.row.case_id] if row.bundle != item.row.bundle and row.success]
    others.sort(key=lambda row: row.bundle != run.run.baseline)
    shown = [item.row, *others[: not item.row.success]]
    sides = [(row, get_trial(shelf.store, run.run.id, row), reviews.get(run.answer_of(row))) for row in shown]
    return Page(
        "queue.html", _common(run) | content | {"item": item, "sides": sides, "alike": len(run.alike(item.row))}
    )


def _named_rows(run: OpenRun, asked: Asked) -> list[Measurement]:
    return run.rows_of(asked.text("case"), asked.text("bundle"), asked.number("trial", 1))


def mark(shelf: Shelf, asked: Asked) -> Done:
    run = shelf.open(asked.run)
    review = run.mark(_named_rows(run, asked), asked.form.get("label", ""), asked.form.get("note"))
    message = save_example(shelf, asked).message if asked.form.get("save") else None
    at = None if asked.form.get("stay") else asked.number("at", 0)
    go = link("runs", run.run.id, "queue", at=_next_unread(run, at)) if at else None
    return Done(message or f"{review.case_id}: {spelt(review.label)}.", go)


def clear(shelf: Shelf, asked: Asked) -> Done:
    run = shelf.open(asked.run)
    return Done(f"{run.clear(_named_rows(run, asked)).case_id}: the review is cleared.")


def save_example(shelf: Shelf, asked: Asked) -> Done:
    """Into the first suite given at the start that has this question, or else into the run's own."""
    run = shelf.open(asked.run)
    rows, refusals = _named_rows(run, asked), []
    for suite in [*shelf.given_suites, None]:
        try:
            return Done(taught_in_words(run.teach(rows, suite)))
        except BadInput as error:
            refusals.append(str(error))
    raise BadInput(" ".join(dict.fromkeys(refusals)))
