"""Writes a program of randomly mixed forms, and what it must print: generate.py PROGRAM EXPECTED.

Each case is a site, in some macros, in some functions, under a kernel whose launch is in some macros too. It is
launched once to pass and once to fail.
"""

import os
import random
import sys
from pathlib import Path

CASES = 60

PROLOGUE = r"""#include <cassert>
#include <cstdio>
#include <culprit/culprit.h>
#define CHECK(c) assert(c)
#define DIE __trap()
#define REQUIRE(c) do { if (!(c)) DIE; } while (0)
#define PASTE(a, b) a##b
#define SAME(...) __VA_ARGS__
#define BLOCK(...) do { __VA_ARGS__; } while (0)
#define EITHER(...) if (n % 2) { __VA_ARGS__; } else { __VA_ARGS__; }
#define NAMED(...) do { static_assert(sizeof #__VA_ARGS__ > 1, ""); __VA_ARGS__; } while (0)
#define LAUNCH(k, ...) k<<<1, 2>>>(__VA_ARGS__)
#define CONFIGURATION <<<1, 2>>>
void attempt(void (*launch)(int), int n) {
  try {
    launch(n);
    std::puts("passed");
  } catch (...) {
    const culprit::failure_report report = culprit::last_report();
    std::printf("%s at %u from %u\n", report.type.c_str(), report.line, (*report.launch).line);
  }
}"""

SITES = [
    ("assertion_error", "assert(n < 2)"),
    ("assertion_error", "assert(n\n < 2)"),
    ("assertion_error", "CHECK(n != 2)"),
    ("assertion_error", "PASTE(as, sert)(2 > n)"),
    ("assertion_error", 'CULPRIT_ASSERT(n < 2, "%d", n)'),
    ("trap_error", "REQUIRE(n < 2)"),
    ("trap_error", "if (n > 1) DIE"),
    ("trap_error", 'if (n > 1) asm("trap;")'),
    ("throw", "if (n > 1) throw n"),
]
# In these, @ is the name that is defined or launched, and $ is the body.
FUNCTIONS = [
    ("__device__ void @(int n) {$}", "@(n)"),
    ("template <class T> __device__ void @(T n) {$}", "@(n), @(n + 0L)"),
    ("struct @ { __device__ @(int n) {$} };", "(void)@{int(n)}"),
    ("__device__ void @(int m) { [](int n) {$}(m); }", "@(n)"),
]
KERNELS = [
    ("__global__ void @(int n) {$}", "@"),
    ("template <class T> static __global__ void @(T n) {$}", "@"),
    ("template <int N> __global__ void @(int n) {$}", "@<3>"),
    ("namespace inner { __global__ void @(int n) {$} }", "inner::@"),
]
LAUNCHES = ["@<<<1, 2>>>(n)", "@ << <1, 2>> >(n)", "@<<<1,\n dim3(2), 0, 0>>>(n)", "LAUNCH(@, n)", "@ CONFIGURATION(n)"]
WRAPPERS = ["SAME", "BLOCK", "EITHER", "NAMED"]


class Program:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = PROLOGUE.split("\n")
        self.calls: list[str] = []
        self.expected: list[str] = []

    def define(self, form: str, name: str, statement: str) -> int:
        """Adds a function whose body is `statement` in random macros. Returns the statement's first line."""
        wrappers = self.random.choices(WRAPPERS, k=self.random.randrange(4))
        head, tail = form.replace("@", name).split("$")
        self.lines += [head, *(f"{wrapper}(" for wrapper in wrappers)]
        line = len(self.lines) + 1
        self.lines += (statement + ")" * len(wrappers) + ";").split("\n")
        self.lines.append(f'static_assert(__LINE__ == {len(self.lines) + 1}, ""); {tail}')
        return line

    def add_case(self, number: int) -> None:
        error, statement = self.random.choice(SITES)
        lines = []
        for depth, (form, use) in enumerate(
            [*self.random.choices(FUNCTIONS, k=self.random.randrange(3)), self.random.choice(KERNELS)]
        ):
            name = f"f{number}_{depth}"
            lines.append(self.define(form, name, statement))
            statement = use.replace("@", name)
        launch = self.random.choice(LAUNCHES).replace("@", statement)
        launch_line = self.define("void @(int n) {$}", f"launch{number}", launch)
        self.calls.append(f"attempt(launch{number}, 1); attempt(launch{number}, 2);")
        self.expected += ["passed", f"{error} at {lines[0]} from {launch_line}"]


def main() -> None:
    program = Program(int(os.environ.get("PROPERTY_SEED", "1")))
    for number in range(CASES):
        program.add_case(number)
    Path(sys.argv[1]).write_text("\n".join([*program.lines, "int main() {", *program.calls, "}\n"]))
    Path(sys.argv[2]).write_text("\n".join(program.expected) + "\n")


if __name__ == "__main__":
    main()
