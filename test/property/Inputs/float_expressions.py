"""Writes a program of random floating-point statements. float_trials.h says what the program does with them.

Usage: float_expressions.py PROGRAM. PROPERTY_SEED picks another program.
"""

import os
import random
import sys
from pathlib import Path

FUNCTIONS = 60


class Body:
    """Later statements use the variables of earlier ones, so that a product is often added in another statement."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.inputs = -1
        self.variables: list[str] = []
        self.unused: list[str] = []

    def leaf(self) -> str:
        if self.unused and self.rng.random() < 0.6:
            return self.unused.pop(self.rng.randrange(len(self.unused)))
        if self.variables and self.rng.random() < 0.15:
            return self.rng.choice(self.variables)
        self.inputs += 1
        return f"in[{self.inputs}]"

    def expression(self, depth: int) -> str:
        if depth == 0 or (depth < 3 and self.rng.random() < 0.55):
            return self.leaf()
        if self.rng.random() < 0.1:
            return f"sqrt({self.expression(depth - 1)})"
        return f"({self.expression(depth - 1)} {self.rng.choice('****+++--/')} {self.expression(depth - 1)})"

    def text(self) -> str:
        lines = []
        for number in range(self.rng.randint(1, 4)):
            lines.append(f"const T t{number} = {self.expression(3)};")
            self.variables.append(f"t{number}")
            self.unused.append(f"t{number}")
        lines += [f"out[{i}] = {name};" for i, name in enumerate(self.unused)]
        return "".join(f"    {line}\n" for line in lines)


def main() -> None:
    rng = random.Random(int(os.environ.get("PROPERTY_SEED", "1")))
    text = '#include "float_trials.h"\n\n'
    for number in range(FUNCTIONS):
        text += (
            f"struct f{number} {{\n  template <class T> __host__ __device__ static void run(const T* in, T* out) {{\n"
        )
        text += Body(rng).text() + "  }\n};\n"
    calls = "".join(
        f"  try_function<f{n}, {'double' if n % 4 == 0 else 'float'}>(count > 1);\n" for n in range(FUNCTIONS)
    )
    Path(sys.argv[1]).write_text(f"{text}\nint main(int count, char**) {{\n{calls}  return summarise();\n}}\n")


if __name__ == "__main__":
    main()
