"""What has once fitted one of dbt's JSON schemas fits it again."""

import hashlib
import pickle
from typing import Any

from dbt_common.dataclass_schema import dbtClassMixin

from . import lessons

MOST_REMEMBERED = 20_000

valid: set[bytes] = set()


def remember(digest: bytes) -> None:
    if len(valid) >= MOST_REMEMBERED:
        valid.clear()
    valid.add(digest)


def install() -> None:
    validate = dbtClassMixin.validate.__func__

    def validate_once(cls: type, data: Any) -> None:
        try:
            digest = hashlib.sha256(pickle.dumps((cls, data))).digest()
        except Exception:  # Jinja left an object of its own in the data
            validate(cls, data)
            return
        if digest not in valid:
            validate(cls, data)
            remember(digest)
            lessons.note(remember, digest)

    dbtClassMixin.validate = classmethod(validate_once)
