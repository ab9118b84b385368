"""dbt's log, the same lines for less work."""

import functools
import logging
import os
from typing import Any

from dbt_common.events import functions, logger

LEVELS = {"debug": logging.DEBUG, "info": logging.INFO}


def install() -> None:
    write_line, find_secrets = logger._Logger.write_line, functions.env_secrets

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

    logger._Logger.write_line = write_line_if_shown
    functions.env_secrets = lambda: secrets_among(len(os.environ))
