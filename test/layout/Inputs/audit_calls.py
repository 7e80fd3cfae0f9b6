"""Reads the CUDA runtime's headers against calls.def and unhandled_calls.txt, and fails where they disagree.

Each call that may launch, wait, record, copy, fill, free or make a graph must be in one of the two. Calls go by the
names of their symbols, since that is what a shim wraps: in CUDA 12, cudaStreamGetCaptureInfo is a macro for
cudaStreamGetCaptureInfo_v2.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# The last declares the calls that nvcc makes for `<<<...>>>`.
HEADERS = ["cuda_runtime_api.h", "cuda_*_interop.h", "cuda_profiler_api.h", "crt/device_functions.h"]
TELLING_NAME = re.compile(r"Launch|Synchronize|Query|Memcpy|Memset|Malloc|Free|Record|Reset|Exit|Wait|Flush|Async")
TELLING_PARAMETER = re.compile(r"cudaStream_t|CUstream_st|cudaEvent_t|cudaGraph(Exec|Node)?_t|cudaHostFn_t|Callback")


@dataclass(frozen=True)
class Call:
    # What --default-stream per-thread adds to its name, or "none".
    suffix: str
    parameters: str

    def parameter_count(self) -> int:
        return 0 if self.parameters.strip() in ("", "void") else self.parameters.count(",") + 1


def without_comments(source: Path) -> str:
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", source.read_text(errors="replace"), flags=re.DOTALL)


def read_header(header: Path) -> dict[str, Call]:
    # What follows this line is for the build of cudart itself.
    text = without_comments(header).partition("\n#if defined(__CUDA_API_VERSION_INTERNAL)\n")[0]
    macros = re.findall(r"#\s*define +(cuda\w+) +(?:__CUDART_API_(PTSZ|PTDS)\()?(cuda\w+)", text)
    renamed = {name: (symbol, f"_{suffix.lower()}" if suffix else "none") for name, suffix, symbol in macros}
    declared = dict(re.findall(r"\bCUDARTAPI\s+(\w+)\s*\(([^;{]*)\)\s*;", text))
    calls = {}
    for name, parameters in declared.items():
        symbol, suffix = renamed.get(name, (name, "_ptsz" if f"{name}_ptsz" in declared else "none"))
        if not name.endswith("_ptsz"):
            calls[symbol] = Call(suffix, parameters)
    return calls


def read_toolkit(include: Path) -> tuple[str, dict[str, Call]]:
    """Its name, such as "CUDA 12.9", and its calls."""
    version = int(re.findall(r"#define CUDART_VERSION +(\d+)", without_comments(include / HEADERS[0]))[0])
    headers = [header for pattern in HEADERS for header in sorted(include.glob(pattern))]
    calls = {name: call for header in headers for name, call in read_header(header).items()}
    return f"CUDA {version // 1000}.{version % 1000 // 10}", calls


def read_rows(table: Path) -> dict[str, Call]:
    rows = re.findall(r"^CULPRIT_CALL\((\w+), (\w+), \w+,\s*\(([^)]*)\)", without_comments(table), re.MULTILINE)
    return {name: Call(suffix, parameters) for name, suffix, parameters in rows}


def read_unhandled(listing: Path) -> dict[str, bool]:
    """For each name, whether its paragraph gives a reason."""
    names = {}
    for paragraph in listing.read_text().split("\n\n"):
        for name in re.sub(r"#.*", "", paragraph).split():
            names[name] = paragraph.startswith("#")
    return names


def needs_decision(name: str, call: Call) -> bool:
    return bool(TELLING_NAME.search(name) or TELLING_PARAMETER.search(call.parameters))


def compare_row(row: Call, call: Call) -> Iterator[str]:
    if row.suffix != call.suffix:
        yield f"its row has the suffix {row.suffix}, and the header {call.suffix}"
    # A row with parameters of type `word` has as many as the toolkit with the most.
    spare = row.parameter_count() - call.parameter_count()
    if spare < 0 or (spare > 0 and not re.search(r"\bword\b", row.parameters)):
        yield f"its row has {row.parameter_count()} parameters, and the header {call.parameter_count()}"


def compare_toolkit(calls: dict[str, Call], rows: dict[str, Call], unhandled: dict[str, bool]) -> Iterator[str]:
    for name, call in sorted(calls.items()):
        if name in rows:
            yield from (f"{name}: {fault}" for fault in compare_row(rows[name], call))
        elif name not in unhandled and needs_decision(name, call):
            yield f"{name}: give it a row in calls.def, or a reason in unhandled_calls.txt"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("common", type=Path, help="the folder of calls.def and unhandled_calls.txt")
    parser.add_argument("include", type=Path, nargs="+", help="the folder of a toolkit's headers")
    parser.add_argument("--find-stale", action="store_true", help="fail for a name that none of the toolkits has")
    arguments = parser.parse_args()
    rows = read_rows(arguments.common / "calls.def")
    unhandled = read_unhandled(arguments.common / "unhandled_calls.txt")

    faults = [f"{name}: it has a row, yet is listed as unhandled" for name in unhandled if name in rows]
    faults += [f"{name}: it is listed with no reason" for name, has_reason in unhandled.items() if not has_reason]
    undeclared = {*rows, *unhandled}
    for include in arguments.include:
        toolkit, calls = read_toolkit(include)
        print(f"{toolkit}: {len(calls)} calls, {len(calls.keys() & rows.keys())} with a row")
        faults += [f"{toolkit}: {fault}" for fault in compare_toolkit(calls, rows, unhandled)]
        undeclared -= calls.keys()
    if arguments.find_stale:
        faults += [f"{name}: no toolkit has it" for name in sorted(undeclared)]
    print(*faults, f"{len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
