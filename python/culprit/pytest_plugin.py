"""Makes a kernel's failure fail the test that launched it, with the report, and no other test.

After each step of a test it waits for the checked work, so that nothing stays pending. A failure that the test has
caught, as with pytest.raises, is the test's own business.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Generator
from typing import Any

import pytest

from culprit._bridge import library
from culprit._errors import Error
from culprit._installation import tool
from culprit._scopes import Scope, wait_for_all_failures


class Watch:
    def __init__(self) -> None:
        self.scope = Scope()
        self.is_context_lost = False

    def end_step(self, node: pytest.Item | pytest.Collector, exception: BaseException | None) -> Error | None:
        """Returns the failure that is to take the place of the step's outcome, or None."""
        if self.is_context_lost or not library().culprit_python_has_checked_code():
            return None
        is_other_layers = isinstance(exception, Exception) and not isinstance(exception, Error)
        cause = self.scope.cause_of(exception) if exception and is_other_layers else None
        pending = wait_for_all_failures()
        self.scope = Scope()
        if any(not failure.context_alive for failure in pending):
            self.is_context_lost = True
            node.session.shouldfail = (
                f"culprit: the CUDA context was lost in {node.nodeid}, so no later test can use the GPU"
            )
        if cause and exception:
            return cause.with_traceback(exception.__traceback__)
        if not pending or isinstance(exception, Error):
            return None
        pending[0].__context__ = exception
        return pending[0]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        # pytest keeps the exceptions of a unittest.TestCase apart, and puts the first in `call` for the report.
        of_unittest = getattr(item, "_excinfo", None)
        outcome = of_unittest[0] if of_unittest else call.excinfo
        if failure := self.end_step(item, outcome.value if outcome else None):
            call.excinfo = as_raised(failure)
            if of_unittest:
                of_unittest[0] = call.excinfo
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        """Importing a module of tests may launch kernels too."""
        report = (yield).get_result()
        if (failure := self.end_step(collector, None)) and not report.failed:
            report.outcome, report.longrepr, report.result = (
                "failed",
                f"culprit.{type(failure).__name__}: {failure}",
                [],
            )


def as_raised(failure: Error) -> pytest.ExceptionInfo[BaseException]:
    __tracebackhide__ = True
    try:
        raise failure
    except Error:
        return pytest.ExceptionInfo.from_current()


def warn_of_bad_options() -> None:
    """The runtime ends a process for these as checked code is loaded. By then pytest hides what it prints."""
    if options := os.environ.get("CULPRIT_OPTIONS"):
        command = [tool(), f"--defaults={options}", "flags", "--prefix"]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
        print(answer.stderr.replace("--defaults", "CULPRIT_OPTIONS"), end="", file=sys.stderr)


def pytest_configure(config: pytest.Config) -> None:
    warn_of_bad_options()
    config.pluginmanager.register(Watch(), "culprit-watch")
