"""Live turns, a page at a time."""

from sqlalchemy import select

from swapgate.store.database import Store
from swapgate.store.feedback import feedback
from swapgate.store.turns import LiveTurn, decode_turn, live_turns


def page_of_turns(store: Store, skip: int, limit: int, disliked: bool = False) -> list[LiveTurn]:
    """Newest first. With `disliked`, only those that a user said were bad."""
    query = select(live_turns.c.record).order_by(live_turns.c.at.desc()).offset(skip).limit(limit)
    if disliked:
        query = query.where(live_turns.c.id.in_(select(feedback.c.turn).where(~feedback.c.ok)))
    with store.read() as connection:
        return [decode_turn(record) for record in connection.scalars(query)]
