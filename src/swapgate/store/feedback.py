"""What users said of live turns. The latest word on a turn stands."""

import time
from collections.abc import Collection

from sqlalchemy import Boolean, Column, Double, String, Table, select

from swapgate.store.database import Store
from swapgate.store.schema import metadata
from swapgate.store.turns import live_turns

feedback = Table(
    "feedback",
    metadata,
    Column("turn", String, primary_key=True),
    Column("ok", Boolean, nullable=False),
    Column("at", Double, nullable=False, index=True),
)


def save_feedback(store: Store, turn_id: str, ok: bool) -> None:
    row = {"turn": turn_id, "ok": ok, "at": time.time()}
    with store.write() as connection:
        connection.execute(store.insert_if_new(feedback), row)
        connection.execute(feedback.update().where(feedback.c.turn == turn_id).values(row))


def feedback_on(store: Store, turn_ids: Collection[str]) -> dict[str, bool]:
    with store.read() as connection:
        rows = connection.execute(select(feedback.c.turn, feedback.c.ok).where(feedback.c.turn.in_(turn_ids)))
        return {row.turn: row.ok for row in rows}


def delete_orphaned_feedback(store: Store) -> None:
    with store.write() as connection:
        connection.execute(feedback.delete().where(~select(1).where(live_turns.c.id == feedback.c.turn).exists()))
