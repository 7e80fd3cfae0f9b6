"""The functions that raise failures as their classes."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import ContextDecorator
from types import TracebackType
from typing import Any, TypeVar

from culprit._bridge import as_report, library, with_size
from culprit._errors import Error, Report
from culprit._scopes import Scope, error_of_call, wait_for_all_failures, wait_for_failure

Function = TypeVar("Function", bound=Callable[..., Any])


def check() -> None:
    """Waits for each device on which a checked kernel has run, and raises a failure that is pending."""
    if failure := wait_for_failure():
        raise failure


def configure(text: str) -> None:
    """Changes run-time options, such as "check=deferred". A bad one raises InvalidArgument, and changes nothing."""
    if not isinstance(text, str):
        raise TypeError(f"the options must be a str, not {type(text).__name__}")
    scope = Scope()
    if failure := error_of_call(library().culprit_python_configure(*with_size(text)), scope):
        raise failure


def last_report() -> Report | None:
    """The report of the last failure that this thread was told of."""
    return as_report(library().culprit_python_last_report())


class checked(ContextDecorator):  # noqa: N801
    """Labels the work inside, waits for it at the end, and raises any failure as its class.

    That holds whether the extension threw the failure, PyTorch raised an error of its own for it, or nothing has
    noticed it yet. It may also decorate a function.
    """

    def __init__(self, label: str | None = None) -> None:
        if callable(label):
            raise TypeError("culprit.checked needs its parentheses: @culprit.checked()")
        self.label = label
        self.scopes: list[Scope] = []

    def __call__(self, function: Function) -> Function:
        suspends = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        if any(test(function) for test in suspends):
            raise TypeError("culprit.checked cannot decorate a coroutine or a generator; use `with` inside it")
        return super().__call__(function)

    def _recreate_cm(self) -> checked:
        # A decorated function may run on several threads at once.
        return checked(self.label)

    def __enter__(self) -> None:
        self.scopes.append(Scope())
        if self.label is not None:
            library().culprit_python_push_label(*with_size(str(self.label)))

    def __exit__(
        self, kind: type[BaseException] | None, exception: BaseException | None, traceback: TracebackType | None
    ) -> None:
        scope = self.scopes.pop()
        if self.label is not None:
            library().culprit_python_pop_label()
        # Ctrl-C and sys.exit() must not have to wait for a kernel.
        if exception is not None and not isinstance(exception, Exception):
            return
        cause = scope.cause_of(exception) if exception and not isinstance(exception, Error) else None
        swallowed = scope.swallowed_failure()
        pending = wait_for_all_failures()
        if isinstance(exception, Error):
            return
        if cause:
            # The exception that it replaces says nothing more, but for where it was raised.
            raise cause.with_traceback(traceback) from None
        if swallowed or pending:
            raise swallowed or pending[0]
