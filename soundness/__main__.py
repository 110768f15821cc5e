"""Runs the trials at their full counts, and prints what each counted."""

import argparse
import tempfile
import warnings
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from soundness import full_disk
from soundness.crowd import share_one_store
from soundness.databases import databases_on
from soundness.fuzz import fuzz
from soundness.kills import kill_chat, kill_compare, kill_serve
from soundness.mistakes import make_mistakes
from soundness.provider import Provider
from soundness.site import Site
from soundness.soak import soak

parser = argparse.ArgumentParser("python -m soundness")
parser.add_argument("parts", nargs="*", help="compare, chat, serve, disk, crowd, mistakes, fuzz, soak. All by default.")
parser.add_argument("--kills", type=int, default=100)
parser.add_argument("--seconds", type=int, default=600, help="Of the soak.")
parser.add_argument("--every", type=int, default=1, help="Make only every Nth of the mistakes.")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--disk", type=Path, help="A small file system to fill. Else a limit on file size stands in.")
parser.add_argument("--postgres", metavar="URL", help="A server to keep the stores on, for kills and the crowd.")
given = parser.parse_args()

disk = full_disk.SmallDisk(given.disk) if given.disk else full_disk.SizeLimit()
parts = {
    "compare": [partial(kill_compare, kills=given.kills, seed=given.seed)],
    "chat": [partial(kill_chat, kills=given.kills, seed=given.seed)],
    "serve": [partial(kill_serve, kills=given.kills, seed=given.seed)],
    "disk": [partial(trial, disk=disk) for trial in full_disk.TRIALS],
    "crowd": [partial(share_one_store, cases=1000)],
    "mistakes": [partial(make_mistakes, every=given.every, seed=given.seed)],
    "fuzz": [partial(fuzz, seed=given.seed)],
    "soak": [partial(soak, seconds=given.seconds, seed=given.seed)],
}
if unknown := set(given.parts) - set(parts):
    parser.error(f"there is no part {unknown.pop()}")
warnings.filterwarnings("ignore", "Results are kept in a new store")
for name in given.parts or parts:
    for trial in parts[name]:
        on_server = given.postgres and name in ("compare", "chat", "serve", "crowd")
        with (
            tempfile.TemporaryDirectory(dir=given.disk if name == "disk" else None) as folder,
            Provider() as provider,
            databases_on(given.postgres) if on_server else nullcontext() as databases,
        ):
            print(f"{trial.func.__name__}: {dict(trial(Site(Path(folder), provider, databases)))}", flush=True)
