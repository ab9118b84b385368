"""Work that Python and dbt do at first use, and that a fork would therefore repeat every time.

A child notes each such call, and the parent makes it too, so that later children inherit the
result. None of them depends on the project's state or opens a connection.
"""

import contextlib
import importlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dbt_common import dataclass_schema
from mashumaro.core.meta.code.builder import CodeBuilder

noted: list[tuple[Callable[..., object], tuple[object, ...]]] = []


def note(function: Callable[..., object], *args: object) -> None:
    noted.append((function, args))


def build_serializer(step: str, cls: type, options: dict[str, Any]) -> None:
    getattr(CodeBuilder(cls, **options), step)()


def build_schema(cls: Any) -> None:
    cls.json_schema()


def install() -> None:
    create, build_json_schema = CodeBuilder.__init__, dataclass_schema.build_json_schema

    def create_noting(self: Any, cls: type, *args: Any, **options: Any) -> None:
        create(self, cls, *args, **options)
        if options.get("allow_postponed_evaluation") is False:  # a serializer's first use
            step = "add_pack_method" if "encoder" in options else "add_unpack_method"
            note(build_serializer, step, cls, options)

    def build_json_schema_noting(cls: type) -> Any:
        note(build_schema, cls)
        return build_json_schema(cls)

    CodeBuilder.__init__ = create_noting
    dataclass_schema.build_json_schema = build_json_schema_noting


def is_safe_to_import(module: str) -> bool:
    """Only dbt and what it stands on. A driver or a Python model's library may start threads or
    read its configuration when it is imported, and the user's own modules change."""
    package = module.partition(".")[0]
    stands_on = ("agate", "babel", "jinja2", "networkx", "pytz", "sqlparse", "duckdb")
    in_stdlib = package in getattr(sys, "stdlib_module_names", ())
    is_ours = package in ("dbt", "dbt_common", *stands_on) and ".plugins" not in module
    return in_stdlib or is_ours


@contextlib.contextmanager
def recorded(file: Path) -> Iterator[None]:
    noted.clear()
    patterns: dict[Any, Any] = re._cache  # type: ignore[attr-defined]
    old_modules, old_patterns = set(sys.modules), set(patterns)
    try:
        yield
    finally:
        modules = [name for name in list(sys.modules) if name not in old_modules]
        calls: list[object] = [
            (importlib.import_module, (name,)) for name in modules if is_safe_to_import(name)
        ]
        calls += [(re.compile, key[1:]) for key in list(patterns) if key not in old_patterns]
        save(file, calls + list(noted))


def save(file: Path, calls: list[object]) -> None:
    pickles = []
    for call in calls:
        with contextlib.suppress(Exception):  # a class that was made inside a function
            pickles.append(pickle.dumps(call))
    with contextlib.suppress(OSError):
        draft = file.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(pickles))
        os.replace(draft, file)


def replay(file: Path) -> None:
    if not file.exists():
        return
    for call in pickle.loads(file.read_bytes()):
        with contextlib.suppress(Exception):  # then the next child does it, as a cold dbt would
            function, args = pickle.loads(call)
            function(*args)
    file.unlink()
