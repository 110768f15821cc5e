"""Engines that are known to be down, so that one process's finding spares the next its wait."""

from collections.abc import Mapping

from sqlalchemy import Column, Double, Integer, String, Table, select

from swapgate.core.turn import Record
from swapgate.store.database import Store
from swapgate.store.schema import metadata


class Outage(Record, frozen=True):
    """`faults` counts failed requests in a row. The engine is passed over for `pause_s`, which ends at `until`."""

    faults: int
    pause_s: float = 0.0
    until: float = 0.0


outages = Table(
    "outages",
    metadata,
    Column("account", String, primary_key=True),
    Column("faults", Integer, nullable=False),
    Column("pause_s", Double, nullable=False),
    Column("until", Double, nullable=False),
)


def read_outages(store: Store) -> dict[str, Outage]:
    with store.read() as connection:
        return {account: Outage(*figures) for account, *figures in connection.execute(select(outages))}


def save_outages(store: Store, changes: Mapping[str, Outage | None]) -> None:
    """None says that the engine works again."""
    with store.write() as connection:
        for account, outage in sorted(changes.items()):
            connection.execute(outages.delete().where(outages.c.account == account))
            if outage:
                row = {"account": account, "faults": outage.faults, "pause_s": outage.pause_s, "until": outage.until}
                connection.execute(store.insert_if_new(outages), row)
