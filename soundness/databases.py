"""Stores on a PostgreSQL server, each in a database of its own."""

import uuid
from contextlib import contextmanager


class Databases:
    def __init__(self, server, admin):
        self._server, self._admin, self.made = server, admin, []

    def new(self):
        """The URL of an empty database."""
        self._admin.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        self.made.append(name)
        return f"{self._server.rpartition('/')[0]}/{name}"

    def in_use(self, url):
        connected = "SELECT 1 FROM pg_stat_activity WHERE datname = %s"
        return self._admin.execute(connected, [url.rpartition("/")[2]]).fetchone() is not None


@contextmanager
def databases_on(server):
    """Drops at the end every database that it made."""
    import psycopg

    with psycopg.connect(server, autocommit=True) as admin:
        databases = Databases(server, admin)
        try:
            yield databases
        finally:
            for name in databases.made:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
