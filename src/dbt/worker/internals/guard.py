"""A private compile must change nothing, and a caller's Jinja must learn no secret.

Installed only in the child that needs it.
"""

import datetime
import decimal
import functools
import re
import threading
import types
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import agate
import jinja2
from dbt.adapters.base import BaseRelation, Column
from dbt.adapters.contracts.connection import AdapterResponse
from dbt.adapters.contracts.relation import Path, Policy
from dbt.adapters.factory import get_adapter
from dbt.clients import jinja
from dbt.context import providers
from dbt.task.compile import CompileTask
from dbt_common.behavior_flags import Behavior, BehaviorFlagRendered
from dbt_common.clients.agate_helper import table_from_data_flat
from dbt_common.clients.jinja import MacroFuzzEnvironment
from dbt_common.exceptions import DbtRuntimeError

from ..channel import Channel

# dbt's objects lead to the credentials and to files, so a caller's Jinja sees only these.
DATA = (
    *(str, int, float, decimal.Decimal, Mapping, list, tuple, set, frozenset, range, Iterator),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo, re.Pattern, re.Match),
    *(jinja2.Undefined, jinja2.runtime.LoopContext, jinja2.utils.Namespace, jinja2.utils.Cycler),
    *(Column, BaseRelation, Path, Policy, AdapterResponse, Behavior, BehaviorFlagRendered),
    *(agate.MappedSequence, types.SimpleNamespace),
)
ADAPTER_READS = {
    *("Relation", "Column", "type", "dispatch", "quote", "quote_as_configured", "convert_type"),
    *("execute", "get_relation", "get_columns_in_relation", "get_missing_columns", "behavior"),
    *("check_schema_exists", "list_schemas", "verify_database", "escape_sql_string"),
}
ATTRIBUTES: list[tuple[Any, set[str]]] = [
    (providers.BaseDatabaseWrapper, ADAPTER_READS),
    (providers.RelationProxy, {"create"}),
    ((providers.ParseConfigObject, providers.RuntimeConfigObject), {"get", "require", "meta_get"}),
    (providers.Var, {"has_var"}),
    (agate.Table, {"columns", "rows", "column_names", "column_types"}),
]
WITHHELD = ("env_var", "write", "load_agate_table", "submit_python_job", "debug")
TARGET_KEYS = ("name", "target_name", "profile_name", "type", "database", "schema", "threads")

READ_AS = {
    "integer": int,
    "decimal": decimal.Decimal,
    "float": float,
    "date": datetime.date.fromisoformat,
    "timestamp": lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00")),
}


def is_visible(value: object, name: str) -> bool:
    kind = value if isinstance(value, type) else type(value)
    if issubclass(kind, ChainMap):  # the context, from dbt 1.12; its layers are not the caller's
        return name in ("get", "keys", "items", "values")
    return issubclass(kind, DATA) or any(
        issubclass(kind, kinds) and name in names for kinds, names in ATTRIBUTES
    )


def as_table(answer: dict[str, Any]) -> Any:
    names = [column["name"] for column in answer["columns"]]
    readers: list[Any] = [READ_AS.get(column["kind"]) for column in answer["columns"]]
    rows = [
        {
            name: readers[i](row[i]) if readers[i] and row[i] is not None else row[i]
            for i, name in enumerate(names)
        }
        for row in answer["rows"]
    ]
    return table_from_data_flat(rows, names)


class Guard:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.asking = threading.Lock()

    def refuse(self, name: str, *_args: object, **_options: object) -> NoReturn:
        reason = f"{name} is not allowed in a query's Jinja"
        self.channel.send("refused", reason=reason)
        raise DbtRuntimeError(reason)

    def ask(self, sql: str, *, run: bool) -> Any:
        with self.asking:
            self.channel.send("guard", sql=sql, run=run)
            answer = self.channel.receive()
        if not answer or not answer["admitted"]:
            raise DbtRuntimeError("the statement was refused")
        return answer

    def watch_statements(self, connections: Any) -> None:
        """Every statement of an adapter passes one of these two."""
        execute, add_query = connections.execute, getattr(connections, "add_query", None)

        def execute_if_admitted(sql: str, *args: Any, **options: Any) -> Any:
            answer = self.ask(sql, run=True)
            if "rows" in answer:  # plumbline has run it, on its read-only connection
                return AdapterResponse(_message="OK"), as_table(answer)
            return execute(sql, *args, **options)

        def add_query_if_admitted(sql: str, *args: Any, **options: Any) -> Any:
            if sql not in ("BEGIN", "COMMIT"):
                self.ask(sql, run=False)
            return add_query and add_query(sql, *args, **options)

        connections.execute = execute_if_admitted
        connections.add_query = add_query_if_admitted

    def narrow(self, context: dict[str, Any]) -> None:
        """The macros that the Jinja calls share this context."""
        for names in (context, context["builtins"], *getattr(context, "maps", ())[-1:]):
            names.update({name: functools.partial(self.refuse, f"{name}()") for name in WITHHELD})
            names["target"] = names["env"] = {key: names["target"].get(key) for key in TARGET_KEYS}
            names["dbt_metadata_envs"] = names["invocation_args_dict"] = {}
            names["flags"] = types.SimpleNamespace(**vars(names["flags"]))

    def confine_jinja(self) -> None:
        """Only while the caller's text is rendered: the project's own Jinja, such as a macro that
        names schemas, is handed dbt's objects on purpose."""
        render, is_safe = jinja.render_template, MacroFuzzEnvironment.is_safe_attribute
        rendering = threading.local()

        def render_confined(template: Any, context: dict[str, Any], node: Any = None) -> Any:
            if getattr(node, "resource_type", None) != "sql_operation":
                return render(template, context, node)
            self.narrow(context)
            was_confined, rendering.confined = getattr(rendering, "confined", False), True
            try:
                return render(template, context, node)
            finally:
                rendering.confined = was_confined

        def is_safe_and_visible(environment: Any, owner: object, name: str, value: object) -> bool:
            if getattr(rendering, "confined", False) and not is_visible(owner, name):
                self.refuse(f"the attribute {name} of {type(owner).__name__}")
            return bool(is_safe(environment, owner, name, value))

        jinja.render_template = render_confined
        MacroFuzzEnvironment.is_safe_attribute = is_safe_and_visible


def install(channel: Channel, distrust_inline: bool) -> None:
    """Takes hold once the project's own files have been parsed."""
    guard, initialize = Guard(channel), CompileTask._runtime_initialize

    def initialize_guarded(task: Any) -> None:
        guard.watch_statements(get_adapter(task.config).connections)
        if distrust_inline:
            guard.confine_jinja()
        initialize(task)

    CompileTask._runtime_initialize = initialize_guarded
