import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.context import ContextOption, parse_context
from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.agent.doctor import Finding
lazy from swapgate.api.diagnosing import doctor
lazy from swapgate.cli.output import print_json
lazy from swapgate.core.money import format_money
lazy from swapgate.report.console import open_console, text
lazy from swapgate.report.plain import milliseconds


def command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE")],
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="Wait longer for a slow engine.")] = None,
    context: ContextOption = "{}",
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name why the agent is silent, and print the cure. Each engine gets one tiny real turn; no tool runs."""
    with redirect_stdout(sys.stderr):
        diagnosis = doctor(bundle, context=parse_context(context), timeout_s=timeout, store=store)
    if as_json:
        print_json(diagnosis)
    else:
        for finding in diagnosis.findings:
            _show(finding)
    raise typer.Exit(0 if diagnosis.healthy else 1)


def _show(finding: Finding) -> None:
    figures = [milliseconds(finding.latency_ms)] if finding.latency_ms is not None else []
    if finding.cost:
        figures.append(format_money(finding.cost, finding.currency) + " notional" * finding.notional)
    mark = ("✗ ", "red") if finding.cause else ("✓ ", "green")
    named = f"{finding.cause}: " if finding.cause and not finding.message.startswith(finding.cause) else ""
    took = f" ({', '.join(figures)})" if figures and not finding.cause else ""
    lines = [text(mark, (finding.part, "bold"), f"  {named}{finding.message}", (took, "dim"))]
    lines += (text(f"  {remark}") for remark in finding.remarks)
    if finding.fix:
        lines.append(text((f"  {finding.fix}", "cyan")))
    for line in lines:
        # A command that was wrapped cannot be pasted.
        open_console().print(line, soft_wrap=True)
