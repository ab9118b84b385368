"""What setting up plugins and an adapter costs, without need."""

import inspect
import threading

from dbt.mp_context import get_mp_context
from dbt.plugins.manager import PluginManager
from dbt_common import behavior_flags


def calling_module() -> str:
    """dbt finds this with inspect.stack(), which resolves the path of every loaded module."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") in (__name__, behavior_flags.__name__):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")) if frame else "Unknown"


def install() -> None:
    plugins = PluginManager.get_prefixed_modules()  # the worker ends if a package is installed
    PluginManager.get_prefixed_modules = staticmethod(lambda: plugins)
    behavior_flags.BehaviorFlagRendered._default_source = staticmethod(calling_module)
    # Adapters lock their threads with a semaphore meant for processes. Making one starts a second
    # Python to track it, and a fork leaks it.
    context = get_mp_context()
    context.Lock = threading.Lock
    context.RLock = threading.RLock
