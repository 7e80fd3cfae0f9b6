"""Runs the variants of a program side by side. One that fails is noted and left out; the others go on."""

import contextlib
import os
import random
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from builds import Toolchain, Variant
from results import Section
from workers import BenchError, Reply, Worker

Crew = list[tuple[Variant, Worker]]


@dataclass(frozen=True)
class Timing:
    """Microseconds: the median over a variant's processes of each one's median."""

    us: float
    # The gap between its fastest and slowest process, in percent. A smaller difference between variants is noise.
    spread: float | None


@dataclass
class Bench:
    """What a section measures with, and where it writes."""

    tools: Toolchain
    section: Section
    timeout: float
    small: bool

    def size(self, full: int, small: int) -> int:
        return small if self.small else full

    def note(self, variant: Variant, problem: object) -> None:
        text = f"{variant.label}: {problem}"
        if text not in self.section.errors:
            self.section.errors.append(text)

    @contextlib.contextmanager
    def tolerating(self, variant: Variant, request: str = "") -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            self.note(variant, f"{request}: {error}" if request else error)

    @contextlib.contextmanager
    def process(self, program: str, variant: Variant, arguments: Sequence[str] = ()) -> Iterator[Worker]:
        worker = Worker([*self.tools.run_command(program, variant), *arguments], variant.environment(), self.timeout)
        try:
            yield worker
        except KeyboardInterrupt:
            worker.give_up("interrupted")
            raise
        finally:
            if problem := worker.close():
                self.note(variant, problem)

    @contextlib.contextmanager
    def crew(self, program: str, variants: Sequence[Variant]) -> Iterator[Crew]:
        """A process, with its context, for each entry of `variants`."""
        with contextlib.ExitStack() as stack:
            crew: Crew = []
            for variant in variants:
                with self.tolerating(variant):
                    crew.append((variant, stack.enter_context(self.process(program, variant))))
            try:
                yield [member for member, _ in self.ask_all(crew, "start", 0)]
            finally:
                # Lets them all tear down their contexts at once.
                for _, worker in crew:
                    worker.stdin.close()

    def ask_all(self, crew: Crew, word: str, number: int) -> list[tuple[tuple[Variant, Worker], Reply]]:
        """Asks everyone at once, so it is not for timing. Returns those that answered."""
        for _, worker in crew:
            worker.send(word, number)
        answers = []
        for variant, worker in crew:
            with self.tolerating(variant, word):
                # The driver serves one process at a time.
                answers.append(((variant, worker), worker.receive(extra_seconds=len(crew))))
        return answers

    def take_turns(self, crew: Crew, word: str, number: int, rounds: int) -> dict[Variant, Timing]:
        """Times one request, one process at a time, on one core, in a new order each round.

        Drift in clocks and temperature then falls on every variant alike. A first round warms up and is dropped.
        """
        cores = os.sched_getaffinity(0)
        samples: dict[Worker, list[float]] = {worker: [] for _, worker in crew}
        failed: set[Variant] = set()
        order = random.Random(0)
        for finished_rounds in range(rounds + 1):
            # A thread inherits its parent's cores, and the first round may start threads.
            if finished_rounds == 1:
                for worker in samples:
                    worker.run_on({max(cores)})
            for variant, worker in order.sample(crew, len(crew)):
                if variant in failed:
                    continue
                try:
                    samples[worker].append(worker.ask(word, number)["us"])
                except BenchError as error:
                    self.note(variant, f"{word}: {error}")
                    failed.add(variant)
        for worker in samples:
            worker.run_on(cores)
        medians: dict[Variant, list[float]] = {}
        for variant, worker in crew:
            if variant not in failed:
                medians.setdefault(variant, []).append(statistics.median(samples[worker][1:]))
        return {variant: summarise(values) for variant, values in medians.items()}


def summarise(medians: list[float]) -> Timing:
    middle = statistics.median(medians)
    return Timing(middle, 100 * (max(medians) - min(medians)) / middle if len(medians) > 1 and middle else None)


def times(timings: dict[Variant, Timing]) -> dict[Variant, float]:
    return {variant: timing.us for variant, timing in timings.items()}
