"""Each tool in an environment of its own, installed as a user would install it."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "swapgate-peers")
PYTHON_PEERS = {
    "pydantic-evals": ["pydantic-evals==2.85.0", "pydantic-ai-slim[openai]"],
    "inspect": ["inspect-ai==0.3.299", "openai"],
    "litellm": ["uv"],
}
LITELLM = "litellm[proxy]==1.117.1"
PROMPTFOO = "promptfoo@0.126.0"
# pycld2 0.42 has no wheel for a Python after 3.13.
_WHEELS = ("--only-binary", ":all:", "--no-binary", "pycld2")


@cache
def bin_of(tool: str) -> Path:
    """The folder of a tool's programs. Peers are kept between runs; swapgate is built anew from this checkout."""
    home = FOLDER / tool
    if tool == "promptfoo":
        home.mkdir(parents=True, exist_ok=True)
        install = ["npm", "install", "--prefix", home, "--engine-strict", "--no-audit", "--no-fund", PROMPTFOO]
        subprocess.run(install, check=True, stdout=sys.stderr)
        return home / "node_modules" / ".bin"
    if tool not in PYTHON_PEERS or not (home / "bin" / "pip").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
    ours = [*_WHEELS, "--constraint", ROOT / "constraints.txt", ROOT, *tool.split("+")[1:]]
    wanted = PYTHON_PEERS.get(tool, ours)
    subprocess.run([home / "bin" / "pip", "install", "--quiet", *wanted], check=True, stdout=sys.stderr)
    if tool == "litellm":
        # The extra asks for versions of two packages, both unused here, that an index may lack.
        install = [home / "bin" / "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", home]
        subprocess.run([*install, "--overrides", "-", LITELLM], input=b"litellm-enterprise\nfastapi-sso", check=True)
    return home / "bin"


def size_mb(tool: str) -> float:
    """What the install added, without the pip that every environment begins with."""
    (packages,) = [*(FOLDER / tool).glob("node_modules"), *(FOLDER / tool).glob("lib/*/site-packages")]
    added = [path for path in packages.iterdir() if path.name.partition("-")[0] != "pip"]
    return sum(file.lstat().st_size for path in added for file in (path, *path.rglob("*"))) / 1e6
