"""dbt's log, the same lines for less work."""

import functools
import logging
import os
from typing import Any

from dbt_common.events import base_types, functions, logger

LEVELS = {"debug": logging.DEBUG, "info": logging.INFO}
HEADER = {"level", "msg", "invocation_id", "extra", "ts", "pid", "thread", "code", "name"}


def install() -> None:
    write_line, find_secrets = logger._Logger.write_line, functions.env_secrets
    parse_dict = base_types.ParseDict

    def write_line_if_shown(log: Any, message: Any) -> None:
        """dbt formats each line before it asks whether the level lets it through."""
        level = LEVELS.get(message.info.level)
        is_hidden = level and log._python_logger and not log._python_logger.isEnabledFor(level)
        if not is_hidden or logger._is_print_event(message):
            write_line(log, message)

    @functools.lru_cache(maxsize=1)
    def secrets_among(_variables: int) -> Any:
        """dbt decodes the whole environment for each line."""
        return find_secrets()

    def fill(fields: dict[str, Any], message: Any) -> Any:
        """Every event has this header, and protobuf's general parser is slow."""
        if fields.keys() != {"info"} or fields["info"].keys() != HEADER:
            return parse_dict(fields, message)
        header = dict(fields["info"])
        try:
            message.info.ts.FromJsonString(header.pop("ts"))
            message.info.extra.update(header.pop("extra"))
            for name, value in header.items():
                setattr(message.info, name, value)
        except (TypeError, ValueError):
            return parse_dict(fields, message)
        return message

    base_types.ParseDict = fill
    logger._Logger.write_line = write_line_if_shown
    functions.env_secrets = lambda: secrets_among(len(os.environ))
