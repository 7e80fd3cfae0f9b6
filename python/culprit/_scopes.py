"""Decides which failure a stretch of Python code has ended in. `checked` and the pytest plugin both ask."""

from __future__ import annotations

import ctypes
import traceback
from dataclasses import dataclass

from culprit._bridge import as_report, library
from culprit._calls import add_python_call
from culprit._errors import Error, KernelError, LaunchError, Report, error_of

REPORTS_KEPT = 64
"""By the runtime."""

raised_as_class: set[int] = set()
"""The numbers of the kept reports that this package has raised, or has answered for with another error."""


@dataclass
class Recalled:
    number: int
    report: Report
    is_this_threads: bool


def is_quoted_by(report: Report, exception: BaseException) -> bool:
    # Only the first line is compared, since a layer on the way may have indented the rest, or re-encoded it.
    return report["message"].partition("\n")[0] in str(exception)


def is_cuda_error(exception: BaseException) -> bool:
    """Whether it may be what a layer has made of a code that culprit gave it."""
    text = str(exception).lower()
    return any(sign in text for sign in ("cuda", "device-side assert", "unspecified launch failure", "illegal memory"))


class Scope:
    """It starts when it is made."""

    def __init__(self) -> None:
        self.first_number: int = library().culprit_python_count_of_reports()

    def reports(self) -> list[Recalled]:
        """Those made since the start that have not been raised as their class, oldest first."""
        count = library().culprit_python_count_of_reports()
        oldest_kept = count - REPORTS_KEPT
        raised_as_class.difference_update([number for number in list(raised_as_class) if number < oldest_kept])
        found = []
        for number in range(max(self.first_number, oldest_kept), count):
            is_this_threads = ctypes.c_bool()
            report = as_report(library().culprit_python_recall_report(number, ctypes.byref(is_this_threads)))
            if report and number not in raised_as_class:
                found.append(Recalled(number, report, is_this_threads.value))
        return found

    def raise_once(self, recalled: Recalled) -> Error:
        raised_as_class.add(recalled.number)
        return error_of(recalled.report)

    def cause_of(self, exception: BaseException) -> Error | None:
        """The failure that another layer has raised `exception` for."""
        newest_first = self.reports()[::-1]
        # Another thread's report is the cause where autograd has run the work, or where both threads were waiting.
        likeliest_first = sorted(newest_first, key=lambda one: not one.is_this_threads)
        quoted = [one for one in likeliest_first if is_quoted_by(one.report, exception)]
        if quoted:
            cause = next((one for one in quoted if one.report["message"] in str(exception)), quoted[0])
            add_python_call(cause.report, reversed(list(traceback.walk_tb(exception.__traceback__))))
            return self.raise_once(cause)
        if likeliest_first and is_cuda_error(exception):
            return self.raise_once(likeliest_first[0])
        return None

    def swallowed_failure(self) -> Error | None:
        """The first failed kernel or refused launch that this thread was told of, and that went no further."""
        own = [one for one in self.reports() if one.is_this_threads]
        own = [one for one in own if isinstance(error_of(one.report), (KernelError, LaunchError))]
        raised_as_class.update(one.number for one in own)
        return error_of(own[0].report) if own else None


def error_of_call(text: bytes | None, scope: Scope) -> Error | None:
    """For what a function of the runtime has returned. `scope` began just before the call."""
    report = as_report(text)
    if not report:
        return None
    raised_as_class.update(one.number for one in scope.reports() if one.is_this_threads)
    return error_of(report)


def wait_for_failure() -> Error | None:
    """Waits for all checked work, and takes its first failure."""
    scope = Scope()
    return error_of_call(library().culprit_python_check(), scope)


def wait_for_all_failures() -> list[Error]:
    """As wait_for_failure(), but leaves none pending for later code to be blamed for."""
    failures: list[Error] = []
    # A lost context gives its first cause at every wait.
    while all(one.context_alive for one in failures) and (failure := wait_for_failure()):
        failures.append(failure)
    return failures
