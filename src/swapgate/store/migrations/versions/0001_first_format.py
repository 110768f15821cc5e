"""The first format. Every store is created at this revision or a later one, so nothing leads up to it."""

revision = "0001"
down_revision = None
