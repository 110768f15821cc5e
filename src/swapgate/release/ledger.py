"""Taking a step: the stage and its line in the ledger change together, or not at all."""

import getpass
import os
import socket
import time
from typing import Any

import msgspec
from sqlalchemy import Connection

from swapgate.core.release import UNDER_WAY, Action, Release, Stage, Standing, Step, Tally
from swapgate.release.evidence import evidence_of
from swapgate.store.database import Store
from swapgate.store.releases import add_step, changing, save_standing, standing_in
from swapgate.store.runs import now

GATEWAY = "gateway"


def signature(by: str | None = None) -> str:
    """Who takes a step: the name given, or else the login, and the machine."""
    try:
        return f"{by or getpass.getuser()}@{socket.gethostname()}"
    except KeyError, OSError:
        return f"uid {os.getuid()}@{socket.gethostname()}"


def take_step(
    connection: Connection, standing: Standing, action: Action, why: str, to: Stage, by: str | None = None
) -> Step:
    """Move the release to a stage, on the figures of the last one that it was in."""
    figures = msgspec.to_builtins(evidence_of(standing, next(reversed(standing.tallies))))
    standing.stage = to
    if to in UNDER_WAY:
        standing.tallies[to] = Tally(time.time())
    step = Step(standing.release.id, now(), action, to, signature(by), why, figures)
    save_standing(connection, standing)
    add_step(connection, step)
    return step


def note(
    store: Store, release: Release, action: Action, why: str, figures: dict[str, Any], by: str | None = None
) -> None:
    """Add a line that moves nothing."""
    with changing(store) as connection:
        standing = standing_in(connection)
        stage = standing.stage if standing and standing.release.id == release.id else "rolled_back"
        add_step(connection, Step(release.id, now(), action, stage, signature(by), why, figures))
