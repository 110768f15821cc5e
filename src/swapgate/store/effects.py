"""The effects ledger: each call of a write tool, recorded before it runs and again after."""

from collections.abc import Awaitable
from typing import Any, Literal

import msgspec
from sqlalchemy import Column, Connection, Double, LargeBinary, String, Table, bindparam, func, select

from swapgate.core.secrets import scrub
from swapgate.store.database import Store
from swapgate.store.releases import releases
from swapgate.store.schema import metadata

EffectOutcome = Literal["unknown", "done", "failed", "not_run"]


class Effect(msgspec.Struct, frozen=True, kw_only=True):
    """One call of a write tool.

    `key` is the idempotency key that the tool was given. `release` is set only for a candidate's call.
    """

    key: str
    at: str
    turn: str
    conversation: str | None
    bundle: str
    release: str | None
    tool: str
    args: dict[str, Any]
    # Unknown until the tool has answered, and for ever if it never does.
    outcome: EffectOutcome = "unknown"
    result: str | None = None


effects = Table(
    "effects",
    metadata,
    Column("key", String, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("release", String, index=True),
    Column("outcome", String, nullable=False, index=True),
    Column("record", LargeBinary, nullable=False),
)

_STAGE = select(releases.c.stage).where(releases.c.id == bindparam("release"))
_BEGIN = effects.insert()
_END = effects.update().where(effects.c.key == bindparam("effect"))


def begin_effect(store: Store, effect: Effect, at: float) -> Awaitable[bool]:
    """Record a call that is about to run. False, and no record, if it is a candidate's that has been stopped."""
    row = {"key": effect.key, "at": at, "release": effect.release} | _state(effect)

    def begin(connection: Connection) -> bool:
        if effect.release and connection.scalar(_STAGE, {"release": effect.release}) == "rolled_back":
            return False
        connection.execute(_BEGIN, row)
        return True

    return store.writer.run(begin)


def end_effect(store: Store, effect: Effect) -> Awaitable[int]:
    row = {"effect": effect.key} | _state(effect)
    return store.writer.run(lambda connection: connection.execute(_END, row).rowcount)


def withdraw_effect(store: Store, effect: Effect) -> Awaitable[int]:
    """Take back the record of a call that was refused after all."""
    deletion = effects.delete().where(effects.c.key == effect.key)
    return store.writer.run(lambda connection: connection.execute(deletion).rowcount)


def _state(effect: Effect) -> dict[str, str | bytes]:
    return {"outcome": effect.outcome, "record": msgspec.json.encode(scrub(effect))}


def effects_of(store: Store, *, release: str | None = None, unknown: bool = False) -> list[Effect]:
    """Oldest first: all, or those of one release's candidate, or those of unknown outcome."""
    query = select(effects.c.record).order_by(effects.c.at)
    if release:
        query = query.where(effects.c.release == release)
    if unknown:
        query = query.where(effects.c.outcome == "unknown")
    with store.read() as connection:
        return [msgspec.json.decode(record, type=Effect) for record in connection.scalars(query)]


def delete_settled_effects(store: Store, before: float) -> None:
    """Those of unknown outcome stay, and so do those of the latest release that has not been finished."""
    unfinished = select(releases.c.id).where(releases.c.stage != "finished")
    latest = unfinished.order_by(releases.c.number.desc()).limit(1).scalar_subquery()
    spared = func.coalesce(effects.c.release, "") == func.coalesce(latest, "-")
    with store.write() as connection:
        connection.execute(effects.delete().where(effects.c.at < before, effects.c.outcome != "unknown", ~spared))
