"""What the compiler made of the kernels: registers and PTX. It needs no GPU."""

import re

from builds import CALLERS, DEFERRED, NATIVE, NONE, PYTORCH, STATUS, TRAP, Variant
from results import Table, Target
from turns import Bench

VARIANTS = [NONE, NATIVE, TRAP, PYTORCH, STATUS, DEFERRED, CALLERS]
NO_SITE = "no_site_"


def plain_name(mangled: str) -> str:
    """`name` or `name<N>`, which is all that these kernels need."""
    head = re.match(r"_Z(\d+)", mangled)
    if not head:
        return mangled
    end = head.end() + int(head[1])
    argument = re.match(r"ILi(\d+)E", mangled[end:])
    return mangled[head.end() : end] + (f"<{argument[1]}>" if argument else "")


def parse_registers(ptxas_output: str) -> dict[str, int]:
    found = re.findall(r"Compiling entry function '(\w+)'.*?Used (\d+) registers", ptxas_output, re.DOTALL)
    return {plain_name(name): int(count) for name, count in reversed(found)}


def largest_block(registers: int) -> int:
    """From sm_70 on, a multiprocessor has four files of 16,384 registers, and gives a thread eight at a time."""
    per_warp = 32 * 8 * -(-registers // 8)
    return min(1024, 4 * (16384 // per_warp) * 32)


def parse_ptx(text: str) -> dict[str, str]:
    """Each kernel's PTX, without the function's position in the file, which its labels carry."""
    entries = re.finditer(r"\.entry (\w+)\(.*?(?=\.entry |\.func |\0|\Z)", text, re.DOTALL)
    bodies = {plain_name(entry[1]): entry[0][: entry[0].rfind("}")] for entry in entries}
    return {name: re.sub(r"(\$L__BB|__local_depot)\d+", r"\1", body) for name, body in bodies.items()}


def ptx_of(bench: Bench, variant: Variant) -> dict[str, str]:
    return parse_ptx(bench.tools.built("resources", variant).read_bytes().decode("latin-1"))


def compare_registers(bench: Bench) -> int | None:
    """The number of kernels for which some block size is launched with native asserts and refused with culprit's."""
    used: dict[Variant, dict[str, int]] = {}
    for variant in VARIANTS:
        with bench.tolerating(variant):
            bench.tools.built("resources", variant)
            used[variant] = parse_registers(bench.tools.log("resources", variant).read_text())
    native, ours = used.get(NATIVE, {}), used.get(DEFERRED, {})
    rows: dict[str, dict[str, float]] = {}
    for kernel in native:
        if not kernel.startswith(NO_SITE):
            rows[kernel] = {variant.label: counts[kernel] for variant, counts in used.items() if kernel in counts}
            rows[kernel]["largest block, native"] = largest_block(native[kernel])
            if kernel in ours:
                rows[kernel]["with culprit"] = largest_block(ours[kernel])
    bench.section.tables["registers"] = Table(f"Registers per thread for {bench.tools.arch}, from ptxas -v", rows)
    if not native or not native.keys() <= ours.keys():
        bench.note(DEFERRED, "ptxas did not report every kernel")
        return None
    return sum(largest_block(ours[kernel]) < largest_block(count) for kernel, count in native.items())


def compare_ptx(bench: Bench) -> int | None:
    """The number of kernels that reach no site and yet changed."""
    with bench.tolerating(DEFERRED):
        native, ours = ptx_of(bench, NATIVE), ptx_of(bench, DEFERRED)
        untouched = [kernel for kernel in native if kernel.startswith(NO_SITE)]
        if not untouched or not native.keys() <= ours.keys():
            bench.note(DEFERRED, "the objects do not hold every kernel's PTX")
        elif native["gather"] == ours["gather"]:
            bench.note(DEFERRED, "a kernel with asserts has the same PTX too, so nothing was instrumented")
        else:
            return sum(native[kernel] != ours[kernel] for kernel in untouched)
    return None


def code(bench: Bench) -> None:
    bench.section.targets = [
        Target("kernels whose largest block is smaller than with native asserts", compare_registers(bench), 0),
        Target("kernels that reach no site, but whose PTX changed", compare_ptx(bench), 0),
    ]
