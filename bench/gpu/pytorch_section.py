"""What a checked extension costs the PyTorch program that loads it."""

import dataclasses
import importlib.util
import sys

from builds import DEFERRED, NATIVE
from host_sections import launch_table
from results import Target, ratio
from turns import Bench, times

VARIANTS = [NATIVE, DEFERRED]
# Two Python processes can differ by as much as the target allows.
PROCESSES = 5
# The first import of PyTorch reads gigabytes from disk.
IMPORT_SECONDS = 120


def reason_to_skip() -> str:
    return "" if importlib.util.find_spec("torch") else f"PyTorch is not installed for {sys.executable}"


def pytorch(bench: Bench) -> None:
    bench = dataclasses.replace(bench, timeout=max(bench.timeout, IMPORT_SECONDS))
    with bench.crew("extension", VARIANTS * bench.size(PROCESSES, 1)) as crew:
        timings = bench.take_turns(crew, "steps", bench.size(20, 2), bench.size(81, 3))
        # If culprit did not see PyTorch's waits, the time would leave out what seeing them costs.
        if not bench.ask_all([member for member in crew if member[0] == DEFERRED][:1], "fail", 0):
            timings.pop(DEFERRED, None)
    us = times(timings)
    bench.section.tables["us"] = launch_table("Time per launch-bound PyTorch step, by the extension's build", timings)
    over_plain = ratio(us.get(DEFERRED), us.get(NATIVE))
    bench.section.targets = [Target("PyTorch step: deferred over an extension from plain nvcc", over_plain, 1.03)]
