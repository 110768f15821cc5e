"""The entry point: finds the command, and turns errors into messages and exit codes."""

import gc
import os
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any
lazy import traceback

import typer

from swapgate.cli import commands
from swapgate.cli.streams import prepare_streams
from swapgate.core.errors import BadInput, SwapgateError, Unfinished
from swapgate.core.garbage import seldom_collected
from swapgate.core.version import VERSION
lazy from swapgate.core.secrets import hide
lazy from swapgate.report.plain import harmless

# The order of `--help`: from first steps to release.
_ORDER = (
    "demo init check run resume compare gate grade regrade runs show export report view review watch blame "
    "chat conversations doctor serve capture release emulate import schema"
).split()
_SHARED_OPTIONS = {"--store": 2, "--json": 1}


def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Change the model, prompt or tools behind an LLM agent, and know that it is safe."""
    if version:
        print(f"swapgate {VERSION}")
        raise typer.Exit


def build_app(only: str | None = None) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_root)
    modules = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    for name in [only] if only in modules else sorted(modules, key=_ORDER.index):
        module = import_module(f"{commands.__name__}.{modules[name]}")
        if isinstance(module.command, typer.Typer):
            app.add_typer(module.command, name=name)
        else:
            app.command(name, context_settings=getattr(module, "SETTINGS", None))(module.command)
    return app


@seldom_collected()
def main() -> None:
    prepare_streams()
    warnings.showwarning = _show_warning
    arguments = _command_first(sys.argv[1:])
    try:
        _require_working_folder()
        _require_text(arguments)
        build_app(arguments[0] if arguments else None)(arguments, prog_name="swapgate")
    except SwapgateError as error:
        _complain(f"Error: {error}")
        sys.exit(error.exit_code)
    except Exception as error:
        # Python's own exit code for a crash is 1, which here would read as "rejected".
        known = isinstance(error, OSError)
        _complain(f"Error: {error}" if known else f"{traceback.format_exc()}This is a fault in swapgate itself.")
        sys.exit(Unfinished.exit_code)
    finally:
        # The collection at exit then has nothing to look through.
        gc.freeze()


def _require_working_folder() -> None:
    try:
        os.getcwd()
    except FileNotFoundError:
        raise BadInput("The working folder has been deleted. Change to one that exists, with `cd`.") from None


def _require_text(arguments: list[str]) -> None:
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError:
            problem = f"The argument {argument[:80]!a} is not UTF-8 text."
            raise BadInput(f"{problem} Type it again, or rename the file, in a UTF-8 locale.") from None


def _command_first(arguments: list[str]) -> list[str]:
    """Let the options that every command shares come before the command too."""
    start = 0
    while start < len(arguments) and (name := arguments[start].partition("=")[0]) in _SHARED_OPTIONS:
        start += 1 if "=" in arguments[start] else _SHARED_OPTIONS[name]
    rest = arguments[start:]
    end = rest.index("--") if "--" in rest else len(rest)
    return [*rest[:end], *arguments[:start], *rest[end:]]


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    _complain(str(message) if category.__name__ == "StoreCreated" else f"Warning: {message}")


def _complain(message: str) -> None:
    colour = "red" if message.startswith("Error") else "yellow" if message.startswith("Warning") else None
    typer.secho(harmless(hide(message)), err=True, fg=None if "NO_COLOR" in os.environ else colour)
