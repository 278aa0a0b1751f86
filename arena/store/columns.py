"""Column types that behave alike on SQLite and PostgreSQL."""

import base64
import secrets
import time
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, DateTime, Dialect, Text, TypeDecorator


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """Ids sort by creation, so one serves as a list's cursor; and they need no sequence."""
    number = (time.time_ns() // 1000) << 28 | secrets.randbits(28)
    return base64.b32hexencode(number.to_bytes(10)).decode().lower()


class Moment(TypeDecorator[datetime]):
    """Stored in UTC without a zone, since SQLite has none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Words(TypeDecorator[str]):
    """PostgreSQL refuses NUL, and neither database takes half a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class Typed(TypeDecorator[Any]):
    """JSON that is read into a Pydantic model, a dataclass, or a list of them.

    Only an assignment to the column is saved. A change inside its value is not noticed.
    """

    impl = JSON
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__(none_as_null=True)
        self.shape, self._adapter = shape, TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        if value is None:
            return None
        return self._adapter.dump_python(value, mode="json", warnings="error")

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)

    def compare_values(self, x: Any, y: Any) -> bool:
        """A value that is assigned back to its own column may have been changed in place."""
        return x is None if x is y else bool(x == y)
