"""Creating the tables of a new store, and migrating those of an old one."""

import pkgutil
from importlib import import_module
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect
lazy from alembic import command, config

from swapgate.core.errors import BadInput

# The newest revision under `migrations/versions`.
REVISION = "0001"

metadata = MetaData()
_version = Table("alembic_version", metadata, Column("version_num", String(32), primary_key=True))


def revision_of(connection: Connection) -> str | None:
    return connection.scalar(_version.select()) if inspect(connection).has_table(_version.name) else None


def all_tables() -> MetaData:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return metadata


def bring_up_to_date(connection: Connection) -> None:
    """Run inside one write transaction, so that a crash or a second process never meets half a schema."""
    revision = revision_of(connection)
    if revision is None:
        all_tables().create_all(connection, checkfirst=False)
        connection.execute(_version.insert(), {"version_num": REVISION})
    elif revision > REVISION:
        raise BadInput("This store was written by a newer swapgate. Upgrade swapgate to open it.")
    elif revision < REVISION:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", f"{__package__}:migrations")
        command.upgrade(settings, "head")
