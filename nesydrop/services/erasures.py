"""The record of erased people, which can recognise an identifier and does not hold it."""

import hmac
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from nesydrop.services.store import Record, Store

ERASED = "data/erased.json"


@dataclass(frozen=True)
class ErasedPeople:
    key: str = ""
    digests: frozenset[str] = frozenset()
    epoch: str = ""
    """It changes as each erasure ends, which tells workers to empty their caches."""

    @classmethod
    def read(cls, store: Store) -> "ErasedPeople":
        record = store.read_json(ERASED)
        return cls(record["key"], frozenset(record["digests"]), record["epoch"]) if record else cls()

    def __contains__(self, student: object) -> bool:
        return bool(self.digests) and _digest(self.key, str(student)) in self.digests


def record_erased(store: Store, people: Collection[str]) -> None:
    def add(record: Record | None) -> Record:
        record = record or {"key": secrets.token_hex(32), "digests": [], "epoch": ""}
        return record | {
            "digests": sorted({*record["digests"], *(_digest(record["key"], p) for p in people)})
        }

    store.update_json(ERASED, add)


def begin_epoch(store: Store) -> None:
    store.update_json(ERASED, lambda record: record and record | {"epoch": secrets.token_hex(8)})


def _digest(key: str, student: str) -> str:
    return hmac.digest(key.encode(), student.encode(), "sha256").hex()
