"""Alembic's revisions. A new store is made at the newest one, so Alembic loads only for an older store."""
