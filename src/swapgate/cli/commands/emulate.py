from pathlib import Path
lazy from contextlib import suppress

from swapgate.cli.options import Port
lazy from swapgate.api.emulating import emulate


def command(script: Path, port: Port = 8765) -> None:
    """Serve a scripted stand-in for a provider, on loopback."""
    with suppress(KeyboardInterrupt):
        emulate(script, port=port, on_ready=lambda url: print(f"Emulating at {url} (Ctrl-C stops it)", flush=True))
