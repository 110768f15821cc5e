"""Stand-ins for Claude Code and Codex, as executables: `python -m swapgate.emulator.cli_programs FOLDER`."""

import shlex
import sys
from pathlib import Path

_PROGRAMS = {"claude-code": "claude", "codex": "codex"}


def install(folder: Path, old: bool = False) -> dict[str, Path]:
    """Each engine kind's executable. `old` ones give a login or credit notice as the answer, and exit 0."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in _PROGRAMS.values():
        code = (
            f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
            f"from swapgate.emulator.cli_{name} import main; sys.exit(main(sys.argv[1:], old={old}))"
        )
        # Without site-packages, Python starts in a fraction of the time.
        python = shlex.join([sys.executable, "-I", "-S", "-X", "utf8", "-c", code])
        (folder / name).write_text(f'#!/bin/sh\nexec {python} "$@"\n')
        (folder / name).chmod(0o755)
    return {kind: folder / name for kind, name in _PROGRAMS.items()}


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    print(*install(Path(sys.argv[1])).values(), sep="\n")
