"""on_failure and on_log."""

from __future__ import annotations

import atexit
import ctypes
import functools
import json
import sys
import traceback
from collections.abc import Callable

from culprit._bridge import Callback, library
from culprit._calls import add_python_call
from culprit._errors import Report


class Slot:
    """One of the runtime's callbacks. Its C function is never replaced, since another thread may be in it."""

    def __init__(self, setter: str) -> None:
        self.setter = setter
        self.take: Callable[[str], object] | None = None
        self.c_function = Callback(self.call)

    def call(self, text: int, size: int) -> bool:
        try:
            if take := self.take:
                take(ctypes.string_at(text, size).decode(errors="backslashreplace"))
        except BaseException:
            traceback.print_exc()
            return False
        return take is not None

    def set(self, take: Callable[[str], object] | None) -> None:
        end_callbacks_at_exit()
        self.take = take
        getattr(library(), self.setter)(self.c_function if take else None)


@functools.cache
def end_callbacks_at_exit() -> None:
    """The runtime's own handler runs after the interpreter has gone."""
    atexit.register(library().culprit_python_end_callbacks)


failure_slot = Slot("culprit_python_on_failure")
log_slot = Slot("culprit_python_on_log")


def require_callable(function: object) -> None:
    if function is not None and not callable(function):
        raise TypeError(f"a callback must be a function or None, not {type(function).__name__}")


def on_failure(function: Callable[[Report], object] | None) -> None:
    """Has `function` called once with the report of each failure. A new one replaces the old, and None clears it."""

    def take(text: str) -> None:
        report = json.loads(text)
        add_python_call(report, traceback.walk_stack(sys._getframe()))
        if function:
            function(report)

    require_callable(function)
    failure_slot.set(take if function else None)


def on_log(function: Callable[[str], object] | None) -> None:
    """Gives `function` each message that would go to stderr. A new one replaces the old, and None clears it."""
    require_callable(function)
    log_slot.set(function)
