"""What checks cost inside kernels: asserts against their baselines, --bounds against compute-sanitizer, arithmetic."""

import statistics

from builds import (
    BLOCKING,
    BOUNDS,
    CALLERS,
    DEFERRED,
    INF,
    NAN,
    NATIVE,
    NONE,
    OVERFLOW,
    PYTORCH,
    SANITIZER,
    SANITIZER_BUILT_IN,
    STATUS,
    SYNC,
    TRAP,
    Variant,
)
from results import Table, Target, complete, geometric_mean, measured, ratio
from turns import Bench, Crew, Timing, times

PLAIN_KERNELS = ["gather", "stencil", "gemm", "spmv", "reduction", "scan", "histogram", "filter"]
SPAN_KERNELS = ["span_gather", "span_stencil", "span_gemm", "span_spmv"]
KERNELS = PLAIN_KERNELS + SPAN_KERNELS
MEAN = "geometric mean"
ASSERT_VARIANTS = [NONE, NATIVE, TRAP, PYTORCH, STATUS, BLOCKING, DEFERRED, SYNC, CALLERS]
BOUNDS_VARIANTS = [NONE, BOUNDS, SANITIZER_BUILT_IN, SANITIZER]
ARITHMETIC_VARIANTS = [NONE, NAN, INF, OVERFLOW]

# Kernel to variant to microseconds.
Times = dict[str, dict[Variant, float]]


def scale(bench: Bench) -> int:
    return bench.size(1, 1024)


def agrees(bench: Bench, variant: Variant, kernel: str, output_hash: float, hashes: dict[str, float]) -> bool:
    """The first variant to run a kernel sets the hash that the others must match."""
    if hashes.setdefault(kernel, output_hash) == output_hash:
        return True
    bench.note(variant, f"{kernel}: its output differs from the first variant's")
    return False


def time_kernels(
    bench: Bench, crew: Crew, names: list[str], hashes: dict[str, float]
) -> dict[str, dict[Variant, Timing]]:
    """A variant is timed on a kernel only if its output was right."""
    bench.ask_all(crew, "scale", scale(bench))
    timings = {}
    for kernel in names:
        answers = bench.ask_all(crew, kernel, 0)
        right = [member for member, reply in answers if agrees(bench, member[0], kernel, reply["hash"], hashes)]
        timings[kernel] = bench.take_turns(right, kernel, bench.size(6, 1), bench.size(15, 1))
    return timings


def ratios(us: Times, variant: Variant, base: Variant) -> list[float | None]:
    return [ratio(row.get(variant), row.get(base)) for row in us.values()]


def ratio_table(title: str, us: Times, variants: list[Variant], base: Variant) -> Table:
    rows = {}
    for variant in variants:
        values = ratios(us, variant, base)
        rows[variant.label] = measured({**dict(zip(us, values, strict=True)), MEAN: geometric_mean(values)})
    return Table(title, rows)


def time_table(us: Times, variants: list[Variant]) -> Table:
    rows = {variant.label: measured({kernel: us[kernel].get(variant) for kernel in us}) for variant in variants}
    return Table("Microseconds per kernel, by CUDA events", rows)


def kernels(bench: Bench) -> None:
    # The two that the target compares run twice each, which shows the noise.
    with bench.crew("kernels", [*ASSERT_VARIANTS, NATIVE, DEFERRED]) as crew:
        timings = time_kernels(bench, crew, KERNELS, {})
    us = {kernel: times(timing) for kernel, timing in timings.items()}
    over_native = ratio_table("Kernel time over native assert", us, [DEFERRED, CALLERS, TRAP], NATIVE)
    for variant in (NATIVE, DEFERRED):
        spreads = {kernel: timing[variant].spread for kernel, timing in timings.items() if variant in timing}
        over_native.rows[f"spread of {variant.label}, %"] = measured(spreads)
    bench.section.tables = {
        "us": time_table(us, ASSERT_VARIANTS),
        "over_none": ratio_table("Kernel time over no checks", us, ASSERT_VARIANTS[1:], NONE),
        "over_native": over_native,
    }
    ours = ratios(us, DEFERRED, NATIVE)
    plain, spans = ours[: len(PLAIN_KERNELS)], ours[len(PLAIN_KERNELS) :]
    lost = sum(DEFERRED not in row for row in us.values()) if all(NATIVE in row for row in us.values()) else None
    bench.section.targets = [
        Target("kernels, deferred over native assert: geometric mean", geometric_mean(ours), 0.90),
        Target("the same, with asserts in the kernel", geometric_mean(plain), 0.90),
        Target("the same, with asserts in a span class", geometric_mean(spans), 1.0),
        Target("kernels, deferred over native assert: worst", max(complete(ours), default=None), 1.15),
        Target("kernels that run with native asserts, but are refused or wrong with culprit's", lost, 0),
    ]


def time_under_sanitizer(bench: Bench, variant: Variant, us: Times, hashes: dict[str, float]) -> None:
    """The requests go on the command line, as the program is not the process that we start."""
    rounds = 3
    requests = ["scale", str(scale(bench))]
    for kernel in KERNELS:
        requests += [kernel, "0", *[kernel, "1"] * rounds]
    with bench.tolerating(variant), bench.process("kernels", variant, requests) as worker:
        worker.receive()
        for kernel in KERNELS:
            right = agrees(bench, variant, kernel, worker.receive()["hash"], hashes)
            samples = [worker.receive()["us"] for _ in range(rounds)]
            if right:
                us[kernel][variant] = statistics.median(samples)


def bounds(bench: Bench) -> None:
    hashes: dict[str, float] = {}
    with bench.crew("kernels", [NONE, BOUNDS]) as crew:
        us = {kernel: times(timing) for kernel, timing in time_kernels(bench, crew, KERNELS, hashes).items()}
    for variant in (SANITIZER_BUILT_IN, SANITIZER):
        time_under_sanitizer(bench, variant, us, hashes)
    bench.section.tables = {
        "us": time_table(us, BOUNDS_VARIANTS),
        "over_none": ratio_table("Kernel time over no checks", us, BOUNDS_VARIANTS[1:], NONE),
    }
    ours = ratios(us, BOUNDS, NONE)
    bench.section.targets = [
        Target(
            "--bounds over unchecked: geometric mean of the eight", geometric_mean(ours[: len(PLAIN_KERNELS)]), 1.15
        ),
        Target("the same, through a span class", geometric_mean(ours[len(PLAIN_KERNELS) :]), 1.30),
    ]


def arithmetic(bench: Bench) -> None:
    with bench.crew("kernels", ARITHMETIC_VARIANTS) as crew:
        us = {kernel: times(timing) for kernel, timing in time_kernels(bench, crew, KERNELS, {}).items()}
    bench.section.tables = {
        "us": time_table(us, ARITHMETIC_VARIANTS),
        "over_none": ratio_table("Kernel time over no checks", us, ARITHMETIC_VARIANTS[1:], NONE),
    }
    bench.section.targets = [
        Target("--nan over unchecked: geometric mean", geometric_mean(ratios(us, NAN, NONE)), 1.30),
        Target("--overflow over unchecked: geometric mean", geometric_mean(ratios(us, OVERFLOW, NONE)), 1.15),
    ]
