"""What the host pays: for launches, graphs, failures, allocations, memory, starting up and sitting idle."""

import statistics

from builds import BLOCKING, DEFERRED, NATIVE, NONE, PYTORCH, STATUS, SYNC, TRAP, Variant
from results import Table, Target, difference, measured, ratio
from turns import Bench, Timing, times
from workers import Reply, Worker

LAUNCH_VARIANTS = [NONE, NATIVE, TRAP, PYTORCH, DEFERRED, BLOCKING, SYNC, STATUS]
GRAPH_VARIANTS = [NONE, NATIVE, PYTORCH, DEFERRED, BLOCKING, SYNC, STATUS]
IDLE_VARIANTS = [NATIVE, DEFERRED, SYNC]
MIB = 1 << 20
# More than the runtime remembers, so that its history is full before memory is first measured.
WARM_UP_LAUNCHES = 20_000


def launch_table(title: str, timings: dict[Variant, Timing]) -> Table:
    plain = times(timings).get(NATIVE)
    rows = {
        variant.label: measured({"µs": timing.us, "over native": ratio(timing.us, plain), "spread, %": timing.spread})
        for variant, timing in timings.items()
    }
    return Table(title, rows)


def launch(bench: Bench) -> None:
    # Two processes of one program can differ by as much as the targets allow, so those compared run three times.
    with bench.crew("launch", LAUNCH_VARIANTS + [NATIVE, DEFERRED, BLOCKING, SYNC] * 2) as crew:
        timings = bench.take_turns(crew, "loop", bench.size(1000, 20), bench.size(31, 3))
        compared = [member for member in crew if member[0] in (NATIVE, DEFERRED)]
        alternating = bench.take_turns(compared, "streams", bench.size(1000, 20), bench.size(15, 3))
    us = times(timings)
    bench.section.tables["us"] = launch_table("Time per launch in a launch-bound loop", timings)
    bench.section.tables["streams"] = launch_table("The same, alternating over four streams", alternating)
    bench.section.targets = [
        Target("launch-bound loop: deferred over plain CUDA", ratio(us.get(DEFERRED), us.get(NATIVE)), 1.05),
        Target("launch-bound loop: sync over CUDA_LAUNCH_BLOCKING=1", ratio(us.get(SYNC), us.get(BLOCKING)), 1.02),
    ]


def graph(bench: Bench) -> None:
    with bench.crew("graph", GRAPH_VARIANTS) as crew:
        timings = bench.take_turns(crew, "replay", bench.size(30, 2), bench.size(15, 3))
    bench.section.tables["us"] = launch_table("Time per kernel in a replayed graph of 50", timings)


def failure(bench: Bench) -> None:
    blocks = bench.size(65536, 16)
    with bench.crew("failure", [SYNC, DEFERRED]) as crew:
        one = times(bench.take_turns(crew, "one", 4, bench.size(101, 3)))
        every = times(bench.take_turns(crew, "all", blocks, bench.size(7, 1)))
    rows = {}
    for variant, most_us in ((SYNC, 150), (DEFERRED, 2000)):
        every_ms = ratio(every.get(variant), 1000)
        rows[variant.label] = measured({"one block, µs": one.get(variant), f"{blocks * 256:,} threads, ms": every_ms})
        bench.section.targets += [
            Target(f"one block fails, {variant.check}: µs to the caught exception", one.get(variant), most_us),
            Target(f"{blocks * 256:,} threads fail, {variant.check}: ms", every_ms, 20),
        ]
    bench.section.tables["latency"] = Table("From the launch to the caught exception, with log=silent", rows)


def idle(bench: Bench) -> None:
    with bench.crew("idle", IDLE_VARIANTS) as crew:
        # What follows the very first launch is start-up, which has a section of its own.
        crew = [member for member, _ in bench.ask_all(crew, "sleep", bench.size(200, 1))]
        replies = bench.ask_all(crew, "sleep", bench.size(3000, 50))
    percent = {variant: reply["percent"] for (variant, _), reply in replies}
    rows = {variant.label: {"% of a core": value} for variant, value in percent.items()}
    bench.section.tables["percent"] = Table("Processor time of a program that sleeps after a launch and a wait", rows)
    bench.section.targets = [
        Target(f"idle program, {variant.check}: % of a core", percent.get(variant), 1) for variant in (SYNC, DEFERRED)
    ]


def footprint(bench: Bench, worker: Worker, variant: Variant) -> Reply:
    """MiB pinned, on the device, and resident on the host."""
    sizes: Reply = {}
    with bench.tolerating(variant):
        sizes |= worker.ask("pinned")
    sizes |= worker.ask("measure")
    return {name: size / MIB for name, size in sizes.items()}


def warm_up(bench: Bench, worker: Worker, variant: Variant) -> None:
    worker.ask("launch", bench.size(WARM_UP_LAUNCHES, 20))
    if variant == DEFERRED:
        worker.ask("fail", 10)


def memory(bench: Bench) -> None:
    # The base has no asserts, since the driver reserves memory for native ones. CUDA reports the whole device's use,
    # so one process runs at a time.
    held: dict[Variant, Reply] = {NONE: {}, DEFERRED: {}}
    for variant in held:
        with bench.tolerating(variant), bench.process("memory", variant) as worker:
            warm_up(bench, worker, variant)
            held[variant] = footprint(bench, worker, variant)
    rows = {variant.label: row for variant, row in held.items()}
    bench.section.tables["mib"] = Table("MiB in use after launches, and for culprit failures too", rows)
    bench.section.targets = [
        Target(f"{kind} memory added, MiB", difference(held[DEFERRED].get(kind), held[NONE].get(kind)), limit)
        for kind, limit in (("device", 8), ("pinned", 1))
    ]


def soak(bench: Bench) -> None:
    launches, failures = bench.size(10_000_000, 200), bench.size(100_000, 20)
    stages = ["warmed up", f"after {launches:,} launches", f"after {failures:,} failures"]
    rows: dict[str, Reply] = {stage: {} for stage in stages}
    with bench.tolerating(DEFERRED), bench.process("memory", DEFERRED) as worker:
        warm_up(bench, worker, DEFERRED)
        rows[stages[0]] = footprint(bench, worker, DEFERRED)
        worker.ask("launch", launches, extra_seconds=launches * 10e-6)
        rows[stages[1]] = footprint(bench, worker, DEFERRED)
        worker.ask("fail", failures, extra_seconds=failures * 500e-6)
        rows[stages[2]] = footprint(bench, worker, DEFERRED)
    bench.section.tables["mib"] = Table("MiB in use under check=deferred", rows)
    for kind in ("device", "pinned"):
        growth = difference(rows[stages[2]].get(kind), rows[stages[0]].get(kind))
        measure = f"{kind} memory's growth over {launches:,} launches and {failures:,} failures, MiB"
        bench.section.targets.append(Target(measure, growth, 0))


def start_once(bench: Bench, variant: Variant) -> Reply:
    with bench.process("startup", variant) as worker:
        reply = worker.ask("run")
    return {
        "to main": reply["main_at"] / 1000 - worker.started_at * 1000,
        "context": reply["context"] / 1000,
        "first launch": reply["first_launch"] / 1000,
        "driver loaded before main": reply["driver_loaded"],
    }


def startup(bench: Bench) -> None:
    runs: dict[Variant, list[Reply]] = {NATIVE: [], SYNC: []}
    # An idle process keeps the driver initialised, as persistence mode would.
    with bench.crew("startup", [NATIVE]):
        for variant in [NATIVE, SYNC] * bench.size(5, 2):
            with bench.tolerating(variant):
                runs[variant].append(start_once(bench, variant))
    rows = {
        variant.label: {part: statistics.median(run[part] for run in replies) for part in replies[0]}
        for variant, replies in runs.items()
        if replies
    }
    bench.section.tables["ms"] = Table("Start-up, in milliseconds", rows)
    # Creating the context is the driver's work, and varies by more than the whole target.
    ours = {label: row["to main"] + row["first launch"] for label, row in rows.items()}
    added = difference(ours.get(SYNC.label), ours.get(NATIVE.label))
    early = sum(run["driver loaded before main"] for run in runs[SYNC]) if runs[SYNC] else None
    bench.section.targets = [
        Target("start-up: ms added before main and at the first launch", added, 10),
        Target("start-up: runs that loaded the driver before the program's first call", early, 0),
    ]
