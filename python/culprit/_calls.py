"""Finds the line of Python behind a launch that the runtime could not ask about.

The runtime asks only while the launching thread holds the interpreter's lock, which torch.ops gives up for each call.
"""

from __future__ import annotations

from collections.abc import Iterable
from types import FrameType

from culprit._errors import Report


def add_python_call(report: Report, frames: Iterable[tuple[FrameType, int]]) -> None:
    """`frames` are the calls that were under way when the failure was reported, innermost first, each with its line."""
    # A report has the host's callers only if it was made within the call that launched.
    if "python" in report or not any(call["side"] == "host" for call in report.get("callers", [])):
        return
    for frame, line in frames:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("culprit", "torch"):
            file, function = frame.f_code.co_filename, frame.f_code.co_name
            report["python"] = {"function": function, "file": file, "line": line, "side": "host"}
            report["message"] += f"\n  called from Python at {file}:{line}, in {function}"
            return
