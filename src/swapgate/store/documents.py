"""Suites and bundles, each kept whole and once, under the hash of its bytes."""

import msgspec
from sqlalchemy import Column, LargeBinary, String, Table, select

from swapgate.core.digest import digest_bytes
from swapgate.core.secrets import scrub
from swapgate.store.database import Store
from swapgate.store.schema import metadata

documents = Table(
    "documents",
    metadata,
    Column("id", String, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)


def put_document(store: Store, record: object) -> str:
    content = msgspec.json.encode(scrub(record))
    document_id = digest_bytes(content)
    with store.write() as connection:
        connection.execute(store.insert_if_new(documents), {"id": document_id, "content": content})
    return document_id


def get_document[T](store: Store, document_id: str, kind: type[T]) -> T:
    with store.read() as connection:
        content = connection.execute(select(documents.c.content).where(documents.c.id == document_id)).scalar_one()
    return msgspec.json.decode(content, type=kind)
