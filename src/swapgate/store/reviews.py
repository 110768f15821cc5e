"""Reviews. Each belongs to an answer to a question, whichever run gave it. The latest word stands."""

from typing import Literal

import msgspec
from sqlalchemy import Column, LargeBinary, String, Table, select

from swapgate.core.secrets import scrub
from swapgate.store.database import Store
from swapgate.store.schema import metadata

Label = Literal["bench_error", "length", "substantive", "wrongly_passed", "rightly_passed"]


class Review(msgspec.Struct, frozen=True, gc=False):
    """A person's verdict on an answer.

    `run`, `bundle` and `trial` say where the answer was read. `saved_in` is the suite that has it as an example.
    """

    case_id: str
    input_hash: str
    answer_digest: str
    label: Label
    note: str
    at: str
    run: str
    bundle: str
    trial: int
    saved_in: str | None = None


reviews = Table(
    "reviews",
    metadata,
    Column("case_id", String, primary_key=True),
    Column("input_hash", String, primary_key=True),
    Column("answer_digest", String, primary_key=True),
    Column("record", LargeBinary, nullable=False),
)

_decode = msgspec.json.Decoder(Review).decode


def _key(review: Review) -> dict[str, str]:
    return {column.name: getattr(review, column.name) for column in reviews.primary_key}


def save_review(store: Store, review: Review) -> None:
    record = {"record": msgspec.json.encode(scrub(review))}
    with store.write() as connection:
        connection.execute(store.insert_if_new(reviews), _key(review) | record)
        connection.execute(reviews.update().filter_by(**_key(review)).values(record))


def delete_review(store: Store, review: Review) -> None:
    with store.write() as connection:
        connection.execute(reviews.delete().filter_by(**_key(review)))


def all_reviews(store: Store) -> list[Review]:
    with store.read() as connection:
        return [_decode(record) for record in connection.scalars(select(reviews.c.record))]
