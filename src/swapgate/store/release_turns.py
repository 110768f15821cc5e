"""What a release keeps of live turns: shadow pairs, the side that each turn was on, and each conversation's outcome."""

from collections.abc import Awaitable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Boolean, Column, Connection, Index, Integer, LargeBinary, String, Table, bindparam, select

from swapgate.core.release import UNDER_WAY, Stage
from swapgate.core.secrets import scrub
from swapgate.core.trial import Verdict
from swapgate.core.turn import Record, Turn
from swapgate.store.advisory import lock_transaction
from swapgate.store.database import Store
from swapgate.store.feedback import feedback
from swapgate.store.releases import releases
from swapgate.store.schema import metadata
from swapgate.store.turns import LiveTurn, decode_turn, live_turns
from swapgate.store.writer import Row

pairs = Table(
    "shadow_pairs",
    metadata,
    Column("turn", String, primary_key=True),
    Column("release", String, nullable=False),
    Column("differs", Boolean, nullable=False),
    Column("record", LargeBinary, nullable=False),
)
placements = Table(
    "release_turns",
    metadata,
    Column("turn", String, primary_key=True),
    Column("release", String, nullable=False),
    Column("stage", String, nullable=False),
    Column("unit", String, nullable=False),
    Column("on_candidate", Boolean, nullable=False),
    Column("complained", Boolean, nullable=False),
    sqlite_with_rowid=False,
)
# A unit is a conversation in one stage of one release, by a hash. `faults` counts its failed turns and complaints.
units = Table(
    "release_units",
    metadata,
    Column("unit", String, primary_key=True),
    Column("release", String, nullable=False),
    Column("faults", Integer, nullable=False),
    sqlite_with_rowid=False,
)
# Where a dialogue with no id stood after a turn, by a hash. `spare` falls by one each time that it is continued.
dialogues = Table(
    "release_dialogues",
    metadata,
    Column("turn", String, primary_key=True),
    Column("release", String, nullable=False),
    Column("said", String, nullable=False),
    Column("identity", String, nullable=False),
    Column("spare", Integer, nullable=False),
    Index("release_dialogues_by_said", "said", "spare", "turn"),
    sqlite_with_rowid=False,
)

_KEYS_AT_ONCE = 2000
_KEYS: Any = bindparam("keys", expanding=True)
_STORED = select(live_turns.c.id).where(live_turns.c.id.in_(_KEYS))
_FAULTS = select(units.c.unit, units.c.faults).where(units.c.unit.in_(_KEYS))
_SET_FAULTS = units.update().where(units.c.unit == bindparam("key"))
_UNCOUNTED = (
    select(placements)
    .join(feedback, feedback.c.turn == placements.c.turn)
    .where(feedback.c.turn.in_(_KEYS), feedback.c.ok == placements.c.complained)
)
_FLIP = placements.update().where(placements.c.turn.in_(_KEYS)).values(complained=~placements.c.complained)
_ALIKE = dialogues.alias()
_NEXT_ALIKE = (
    select(_ALIKE.c.turn)
    .where(_ALIKE.c.said == bindparam("so_far"))
    .order_by(_ALIKE.c.spare.desc(), _ALIKE.c.turn.desc())
    .limit(1)
    .scalar_subquery()
)
_CONTINUE = (
    dialogues.update()
    .where(dialogues.c.turn == _NEXT_ALIKE)
    .values(spare=dialogues.c.spare - 1)
    .returning(dialogues.c.identity)
)


class Placement(NamedTuple):
    turn: str
    release: str
    stage: Stage
    unit: str
    on_candidate: bool
    complained: bool = False


class Shadowed(Record, frozen=True):
    """The candidate's turn beside a served one, with the checks that each side failed."""

    candidate: Turn
    baseline_failed: tuple[Verdict, ...] = ()
    candidate_failed: tuple[Verdict, ...] = ()


class Pair(msgspec.Struct, frozen=True):
    """`served` holds the user's message and the baseline's turn."""

    served: LiveTurn
    candidate: Turn
    baseline_failed: tuple[Verdict, ...]
    candidate_failed: tuple[Verdict, ...]


def add_pairs(connection: Connection, release_id: str, by_turn: Mapping[str, Shadowed]) -> None:
    """A turn that was deleted while the candidate answered it gets no pair."""
    stored = {turn for keys in _in_parts(by_turn) for turn in connection.scalars(_STORED, keys)}
    rows = [
        {
            "turn": turn,
            "release": release_id,
            "differs": bool(pair.baseline_failed) != bool(pair.candidate_failed),
            "record": msgspec.json.encode(scrub(pair)),
        }
        for turn, pair in by_turn.items()
        if turn in stored
    ]
    if rows:
        connection.execute(pairs.insert(), rows)


def pairs_of(store: Store, release_id: str, limit: int, offset: int = 0) -> list[Pair]:
    """Those where one side alone failed come first, and then the newest."""
    chosen = (
        select(pairs.c.turn)
        .where(pairs.c.release == release_id)
        .order_by(pairs.c.differs.desc(), pairs.c.turn.desc())
        .limit(limit)
        .offset(offset)
    )
    query = (
        select(live_turns.c.record, pairs.c.record)
        .join(pairs, pairs.c.turn == live_turns.c.id)
        .where(pairs.c.turn.in_(chosen))
        .order_by(pairs.c.differs.desc(), pairs.c.turn.desc())
    )
    with store.read() as connection:
        return [
            Pair(decode_turn(served), *msgspec.structs.astuple(msgspec.json.decode(shadowed, type=Shadowed)))
            for served, shadowed in connection.execute(query)
        ]


def add_placements(connection: Connection, placed: Sequence[Placement]) -> None:
    if placed:
        connection.execute(placements.insert(), [placement._asdict() for placement in placed])


def dialogue_row(release_id: str, turn: str, said: str, identity: str) -> Row:
    return dialogues, {"turn": turn, "release": release_id, "said": said, "identity": identity, "spare": 1}


def continue_dialogue(store: Store, said: str) -> Awaitable[str | None]:
    """The identity of a dialogue that stood so. Of several, the latest of those that were continued least."""

    def take(connection: Connection) -> str | None:
        # Two replicas' groups could take the same rows in opposite orders.
        lock_transaction(connection, "dialogues")
        identity: str | None = connection.scalar(_CONTINUE, {"so_far": said})
        return identity

    return store.writer.run(take)


def take_new_feedback(connection: Connection, turns: Collection[str]) -> list[Placement]:
    """Those of these turns whose latest feedback changes whether they stand complained of, as they now stand."""
    changed = []
    for keys in _in_parts(turns):
        if rows := connection.execute(_UNCOUNTED, keys).all():
            connection.execute(_FLIP, {"keys": [row.turn for row in rows]})
            changed += [Placement(*row)._replace(complained=not row.complained) for row in rows]
    return changed


def faults_of(connection: Connection, wanted: Collection[str]) -> dict[str, int]:
    return {row.unit: row.faults for keys in _in_parts(wanted) for row in connection.execute(_FAULTS, keys)}


def save_faults(connection: Connection, release_id: str, before: Mapping[str, int], after: Mapping[str, int]) -> None:
    if new := [{"unit": key, "release": release_id, "faults": n} for key, n in after.items() if key not in before]:
        connection.execute(units.insert(), new)
    if changed := [{"key": key, "faults": after[key]} for key, n in before.items() if after[key] != n]:
        connection.execute(_SET_FAULTS, changed)


def _in_parts(keys: Collection[str]) -> Iterator[dict[str, list[str]]]:
    listed = list(keys)
    return ({"keys": listed[start : start + _KEYS_AT_ONCE]} for start in range(0, len(listed), _KEYS_AT_ONCE))


def delete_leftovers(store: Store) -> None:
    """Drop the pairs of turns that are gone, and what was kept only to count for a release that has ended."""
    under_way = select(releases.c.id).where(releases.c.stage.in_(UNDER_WAY))
    for deletion in (
        pairs.delete().where(~select(1).where(live_turns.c.id == pairs.c.turn).exists()),
        placements.delete().where(placements.c.release.not_in(under_way)),
        units.delete().where(units.c.release.not_in(under_way)),
        dialogues.delete().where(dialogues.c.release.not_in(under_way)),
    ):
        with store.write() as connection:
            connection.execute(deletion)
