from typing import Annotated, Any

import typer

from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.results import runs
lazy from swapgate.cli.output import print_json
lazy from swapgate.report.console import open_console, table


def command(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list.")] = 20,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the stored runs, newest first."""
    entries = [
        {
            "run": listed.run.id,
            "kind": listed.run.kind,
            "created_at": listed.run.created_at,
            "suite": listed.run.suite.name,
            "state": "finished" if listed.run.finished else listed.run.stop.cause if listed.run.stop else "unfinished",
            "simulated": listed.run.simulated,
            "bundles": {
                name: {"trials": listed.trials.get(name, 0), "successes": listed.successes.get(name, 0)}
                for name in (bundle.name for bundle in listed.run.bundles)
            },
        }
        for listed in runs(limit=limit, store=store)
    ]
    if as_json:
        print_json({"runs": entries})
    elif not entries:
        print("No runs yet. Make one with `swapgate run` or `swapgate compare`, or try `swapgate demo`.")
    else:
        open_console().print(table(["Run", "Kind", "Suite", "State", "Successes"], map(_cells, entries), left=5))


def _cells(entry: dict[str, Any]) -> list[str]:
    counts = ", ".join(f"{name} {count['successes']}/{count['trials']}" for name, count in entry["bundles"].items())
    return [entry["run"], entry["kind"], entry["suite"], entry["state"], counts + " (simulated)" * entry["simulated"]]
