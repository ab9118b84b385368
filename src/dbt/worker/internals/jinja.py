"""Jinja's compiled code, by its source. The code depends on nothing else but the kind of
environment: what a template sees is bound when it is rendered."""

import marshal
from types import CodeType
from typing import Any

from dbt_common.clients import jinja

from . import lessons

MOST_TEMPLATES = 4000

Key = tuple[str, str, str]
compiled: dict[Key, CodeType] = {}


def remember(key: Key, code: bytes) -> None:
    if len(compiled) >= MOST_TEMPLATES:
        compiled.clear()
    compiled[key] = marshal.loads(code)


def install() -> None:
    compile_template = jinja.MacroFuzzEnvironment.compile

    def compile_once(self: Any, source: object, *args: Any, **options: Any) -> Any:
        if not isinstance(source, str) or args or options or jinja.MACRO_DEBUGGING:
            return compile_template(self, source, *args, **options)
        # Constants are folded, and what an undefined one folds to differs while parsing.
        key = (type(self).__name__, self.undefined.__qualname__, source)
        if key not in compiled:
            compiled[key] = compile_template(self, source)
            lessons.note(remember, key, marshal.dumps(compiled[key]))
        return compiled[key]

    jinja.MacroFuzzEnvironment.compile = compile_once
