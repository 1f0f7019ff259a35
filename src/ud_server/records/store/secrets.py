"""The keys that every node on one store shares."""

import os

from attrs import frozen
from sqlalchemy import select

from ud_proto.records import Signer
from ud_server.records.store.database import Database
from ud_server.records.store.tables import settings


@frozen
class Secrets:
    log_signer: Signer
    url_key: bytes


def load_secrets(database: Database) -> Secrets:
    """The first node to open a store chooses them."""
    fresh = {
        "log_seed": os.urandom(32).hex(),
        "url_key": os.urandom(32).hex(),
    }
    with database.write() as transaction:
        transaction.run_many(
            transaction.insert(settings).on_conflict_do_nothing(),
            [{"name": name, "value": value} for name, value in fresh.items()],
        )
        stored = {row.name: row.value for row in transaction.rows(select(settings))}
    return Secrets(Signer(bytes.fromhex(stored["log_seed"])), bytes.fromhex(stored["url_key"]))
