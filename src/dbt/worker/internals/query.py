"""`dbt show --inline-direct`, with values as the cursor gives them, and always rolled back.

dbt's own preview passes every number through a float. Installed only in the child that needs it.
"""

import contextlib
import contextvars
import datetime
import decimal
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dbt.adapters.factory import get_adapter
from dbt.adapters.sql import SQLConnectionManager
from dbt.task.show import ShowTaskDirect

from ..channel import Channel

BINARY = (bytes, bytearray, memoryview)
KINDS: list[tuple[Any, str]] = [
    *((bool, "boolean"), (int, "integer"), (decimal.Decimal, "decimal"), (float, "float")),
    *((str, "text"), (datetime.datetime, "timestamp"), (datetime.date, "date")),
    *((datetime.time, "time"), (BINARY, "binary"), ((Mapping, list, tuple), "nested")),
]


def is_zoned(value: object) -> bool:
    return isinstance(value, datetime.datetime) and value.tzinfo is not None


def kind_of(value: object) -> "str | None":
    if value is None:
        return None
    if is_zoned(value):
        return "timestamp_zoned"
    return next((name for types, name in KINDS if isinstance(value, types)), "other")


def as_json(value: Any) -> object:
    """In the forms of warehouse/query.h."""
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= 2**53 else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(decimal.Decimal(value))
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, (datetime.date, datetime.time)):
        moment: Any = value
        return (moment.astimezone(datetime.timezone.utc) if is_zoned(value) else value).isoformat()
    if isinstance(value, BINARY):
        return f"\\x{bytes(value).hex()}"
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, (list, tuple)) else str(value)


def type_name(connections: Any, code: object) -> "str | None":
    with contextlib.suppress(Exception):  # not every adapter knows its codes
        return str(connections.data_type_code_to_name(code))
    return None


def fetch(adapter: Any, sql: str, limit: int) -> tuple[list[dict[str, Any]], Sequence[Any]]:
    connections = adapter.connections
    with adapter.connection_named("query"):
        if not isinstance(connections, SQLConnectionManager):  # BigQuery has no cursors
            table = adapter.execute(sql, fetch=True, limit=limit)[1]
            return [{"name": name, "type": None} for name in table.column_names], table.rows
        try:
            cursor = connections.add_query(sql, auto_begin=True)[1]
            with connections.exception_handler(sql):
                described = list(cursor.description or ())
                rows = cursor.fetchmany(limit) if described else []
        finally:
            connections.rollback_if_open()
        return [{"name": it[0], "type": type_name(connections, it[1])} for it in described], rows


def install(channel: Channel) -> None:
    def run(task: Any) -> None:
        adapter = get_adapter(task.config)
        # A driver that waits for its server does not notice an interrupt, so this thread must.
        running = ThreadPoolExecutor(1).submit(
            contextvars.copy_context().run, fetch, adapter, task.args.inline_direct, task.args.limit
        )
        try:
            columns, rows = running.result()
        except KeyboardInterrupt:
            with adapter.connection_named("cancel"):
                adapter.cancel_open_connections()
            raise
        for index, column in enumerate(columns):
            column["kind"] = next(filter(None, (kind_of(row[index]) for row in rows)), None)
        channel.send("table", columns=columns, rows=[[as_json(it) for it in row] for row in rows])

    ShowTaskDirect.run = run
