"""What --bounds costs on the host and in memory: following allocations and blocks, and the room that takes."""

from builds import BOUNDS, IMITATION, NONE, Variant
from results import Table, Target, complete, difference, measured, ratio
from turns import Bench, times

MIB = 1 << 20
# What --bounds may take whatever the program allocates: the status array, the table's directory, and padding.
CONSTANT_MIB = 16


def growth_with_live(few: dict[Variant, float], many: dict[Variant, float]) -> float | None:
    """How a call's cost grows under --bounds, once the growth of the driver's own part is taken out."""
    return ratio(difference(many.get(BOUNDS), difference(many.get(IMITATION), few.get(IMITATION))), few.get(BOUNDS))


def allocation(bench: Bench) -> None:
    counts = [bench.size(count, count // 100) for count in (1_000, 10_000, 100_000)]
    patterns = {"pair": "cudaMalloc and cudaFree", "use": "cudaMalloc, a launch and cudaFree"}
    us: dict[str, list[dict[Variant, float]]] = {word: [] for word in patterns}
    with bench.crew("allocation", [NONE, IMITATION, BOUNDS]) as crew:
        bench.ask_all([member for member in crew if member[0] == IMITATION], "imitate", 1)
        for count in counts:
            # One at a time: two contexts that both use the GPU would wait for each other's time slices.
            crew = [filled for member in crew for filled, _ in bench.ask_all([member], "live", count)]
            for word in patterns:
                us[word].append(times(bench.take_turns(crew, word, bench.size(500, 5), bench.size(9, 1))))
    for word, pattern in patterns.items():
        rows = {
            f"{count:,} live": {variant.label: value for variant, value in row.items()}
            for count, row in zip(counts, us[word], strict=True)
        }
        bench.section.tables[word] = Table(f"Microseconds for {pattern}", rows)
        measure = f"--bounds, {pattern}: {counts[-1]:,} live over {counts[0]:,}"
        bench.section.targets.append(Target(measure, growth_with_live(us[word][0], us[word][-1]), 1.25))


def pool(bench: Bench) -> None:
    counts = [bench.size(count, count // 100) for count in (1_000, 10_000, 100_000)]
    patterns = {"mark": "mark_freed and mark_allocated", "use": "the same and a launch"}
    rows: dict[str, dict[str, float | None]] = {}
    with bench.crew("pool", [BOUNDS]) as crew:
        for count in counts:
            bench.ask_all(crew, "live", count)
            rows[f"{count:,} live"] = {
                pattern: times(bench.take_turns(crew, word, bench.size(2000, 5), bench.size(9, 1))).get(BOUNDS)
                for word, pattern in patterns.items()
            }
    bench.section.tables["us"] = Table("Microseconds", {name: measured(row) for name, row in rows.items()})
    few, *_, many = rows.values()
    bench.section.targets = [
        Target(f"{pattern}: {counts[-1]:,} live over {counts[0]:,}", ratio(many[pattern], few[pattern]), 1.25)
        for pattern in patterns.values()
    ]


def mib_taken(bench: Bench, variant: Variant, buffer_bytes: int) -> float | None:
    """In a process of its own, since CUDA tells only what the whole device has left."""
    with bench.crew("allocation", [variant]) as crew:
        bench.ask_all(crew, "size", buffer_bytes)
        count = min(bench.size(512 * MIB, 8 * MIB) // buffer_bytes, bench.size(100_000, 100))
        return next((reply["bytes"] / MIB for _, reply in bench.ask_all(crew, "fill", count)), None)


def footprint(bench: Bench) -> None:
    rows = {}
    growth = []
    for buffer_bytes in (512, 4096, 65536, MIB, 2 * MIB):
        plain, checked = (mib_taken(bench, variant, buffer_bytes) for variant in (NONE, BOUNDS))
        rows[f"buffers of {buffer_bytes:,} bytes"] = measured({NONE.label: plain, BOUNDS.label: checked})
        growth.append(ratio(difference(checked, CONSTANT_MIB), plain))
    bench.section.tables["mib"] = Table("MiB of device memory", rows)
    measure = f"--bounds, less {CONSTANT_MIB} MiB, over unchecked: worst"
    bench.section.targets = [Target(measure, max(complete(growth), default=None), 1.05)]
