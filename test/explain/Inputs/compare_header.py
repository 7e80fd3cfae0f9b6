"""Checks that `culprit explain` knows every code of the installed headers, by name, with the header's number.

Usage: compare_header.py CULPRIT cuda|opencl_host|opencl_device < HEADER_TEXT
"""

import re
import subprocess
import sys

# Sticky, though the toolkit's header does not say that the process must be restarted.
STICKY_HARDWARE_ERRORS = {"cudaErrorECCUncorrectable", "cudaErrorNvlinkUncorrectable"}
# Negative constants that are limits, states or list terminators.
NOT_CODES = re.compile(r"CL_(\w+_MIN_(10_)?EXP|BUILD_(NONE|ERROR|IN_PROGRESS)|\w+_LIST_END_\w+)")

# Name to number, and whether it kills the context where the header tells.
Codes = dict[str, tuple[int, bool | None]]


def cuda_codes(text: str) -> Codes:
    body = re.split(r"enum __device_builtin__ cudaError\s*\{", text)[1].split("};")[0]
    codes: Codes = {}
    for comment, name, number in re.findall(r"(.*?)\b(cuda\w+)\s*=\s*(\d+)", body, re.DOTALL):
        codes[name] = (int(number), "relaunched" in comment or name in STICKY_HARDWARE_ERRORS)
    return codes


def opencl_codes(text: str, prefix: str) -> Codes:
    defines = re.findall(rf"#define\s+({prefix}\w+)\s+(-\d+)\s", text)
    return {name: (int(number), None) for name, number in defines if not NOT_CODES.fullmatch(name)}


def main() -> int:
    culprit, family = sys.argv[1:]
    text = sys.stdin.read()
    codes = cuda_codes(text) if family == "cuda" else opencl_codes(text, "CL_" if family == "opencl_host" else "CLK_")
    wrong = 0
    for name, (number, kills) in codes.items():
        answer = subprocess.run([culprit, "explain", name], capture_output=True, text=True, check=False).stdout
        if not answer.startswith(f"{name} ({number}),") or kills not in (None, "kills the context: yes" in answer):
            print(f"the header has {name} = {number}, kills the context: {kills}; explain says:\n{answer}")
            wrong += 1
    print(f"{len(codes)} codes, {wrong} wrong")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
