"""What regrading changed, in the terminal."""

from collections import Counter

from rich.console import Console

from swapgate.bench.offline.regrading import Flip, Regraded
from swapgate.core.wording import count, some
from swapgate.report.console import indented, text
from swapgate.report.plain import clipped

_FLIPS_SHOWN = 30


def print_flips(console: Console, results: Regraded) -> None:
    parent = results.run.parent if results.run else None
    totals = Counter(f"{flip.before} → {flip.after}" for flip in results.flipped)
    summary = ", ".join(f"{number:,} {change}" for change, number in totals.most_common())
    headline = f"{count(len(results.flipped), 'verdict')} flipped since run {parent}"
    console.print()
    console.print(text((headline, "bold"), f": {summary}" if summary else "."))
    alike: dict[tuple[object, ...], list[Flip]] = {}
    for flip in results.flipped:
        alike.setdefault((flip.case_id, flip.bundle, flip.before, flip.after, flip.checks), []).append(flip)
    for flips in list(alike.values())[:_FLIPS_SHOWN]:
        flip, numbers = flips[0], some([str(flip.trial) for flip in flips])
        change = (f"{flip.before} → {flip.after}", "green" if flip.after == "passed" else "red")
        where = (f"  {flip.bundle}, {'trials' if len(flips) > 1 else 'trial'} {numbers}", "dim")
        why = f"  {', '.join(flip.checks)}{f': {clipped(flip.evidence, 120)}' if flip.evidence else ''}"
        console.print(indented(text(change, "  ", (flip.case_id, "bold"), where, why)))
    if len(alike) > _FLIPS_SHOWN:
        console.print(indented(text(f"… and {len(alike) - _FLIPS_SHOWN:,} more. --json lists them all.")))
    for reason in dict.fromkeys(results.left_out.values()):
        ids = [case_id for case_id, why in results.left_out.items() if why == reason]
        console.print(text((f"Left out for every bundle, as {reason}: {some(ids)}.", "yellow")))
