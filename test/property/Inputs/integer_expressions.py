"""Writes a program of random integer expressions, and what exact arithmetic says that --overflow must make of each.

Usage: integer_expressions.py PROGRAM EXPECTED. PROPERTY_SEED picks another program.
"""

import os
import random
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Type:
    name: str
    bits: int
    is_signed: bool

    def wrap(self, value: int) -> int:
        value %= 1 << self.bits
        return value - (1 << self.bits) if self.is_signed and value >> (self.bits - 1) else value


INT, UNSIGNED = Type("int", 32, True), Type("unsigned", 32, False)
LONG, UNSIGNED_LONG = Type("long", 64, True), Type("unsigned long", 64, False)
TYPES = [INT, INT, UNSIGNED, UNSIGNED, LONG, UNSIGNED_LONG, Type("short", 16, True), Type("unsigned char", 8, False)]
OPERANDS = 4


class ReportError(Exception):
    """Its text is the cause."""


@dataclass(frozen=True)
class Node:
    """An operator with its two operands, or else an operand of the kernel or a literal."""

    text: str
    type: Type
    operands: tuple["Node", ...] = ()

    def spell(self) -> str:
        return f"({self.operands[0].spell()} {self.text} {self.operands[1].spell()})" if self.operands else self.text


def common_type(a: Type, b: Type) -> Type:
    return max((INT, a, b), key=lambda one: (one.bits, not one.is_signed))


def make_node(rng: random.Random, types: list[Type], depth: int) -> Node:
    if depth == 0 or (depth < 3 and rng.random() < 0.35):
        which = rng.randrange(OPERANDS)
        return Node(f"v{which}", types[which])
    a = make_node(rng, types, depth - 1)
    b = Node(str(rng.choice([1, 3, 1000])), INT) if rng.random() < 0.15 else make_node(rng, types, depth - 1)
    return Node(rng.choice("++--***/%"), common_type(a.type, b.type), (a, b))


def require_exact(node: Node, value: int, exact: int, target: Type) -> None:
    """For an implicit conversion."""
    if node.text not in ("+", "-", "*") or target == node.type or target.bits < 32:
        return
    if exact != (target.wrap(value) if target.is_signed else value if target.bits > node.type.bits else exact):
        raise ReportError("overflow")


def evaluate(node: Node, values: dict[str, int], is_reduced: bool = False) -> tuple[int, int]:
    """Returns the value that C++ gives it, and the exact value of the sums and products of its own type."""
    if not node.operands:
        value = values[node.text] if node.text in values else int(node.text)
        return value, value
    results = []
    for side, operand in enumerate(node.operands):
        may_wrap = side == 0 if node.text == "%" else is_reduced and node.text != "/"
        value, exact = evaluate(operand, values, may_wrap)
        if not may_wrap:
            require_exact(operand, value, exact, node.type)
        results.append((node.type.wrap(value), exact if operand.type == node.type else value))
    (a, exact_a), (b, exact_b) = results
    if node.text in "/%":
        if b == 0:
            raise ReportError("division_by_zero")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        if quotient != node.type.wrap(quotient):
            raise ReportError("overflow")
        exact = quotient if node.text == "/" else a - quotient * b
    else:
        exact = {"+": exact_a + exact_b, "-": exact_a - exact_b, "*": exact_a * exact_b}[node.text]
    if node.type.is_signed and exact != node.type.wrap(exact):
        raise ReportError("overflow")
    # The manual says that an exact value is kept to this many bits.
    return node.type.wrap(exact), Type("__int128", 128, True).wrap(exact)


def outcome(node: Node, values: dict[str, int], target: Type | None) -> str:
    """A target of None stands for a pointer's offset."""
    try:
        value, exact = evaluate(node, values)
        if target:
            require_exact(node, value, exact, target)
        elif exact not in (value, LONG.wrap(value)):
            raise ReportError("overflow")
    except ReportError as report:
        return str(report)
    return str(LONG.wrap((target or LONG).wrap(value)))


def make_value(rng: random.Random, of: Type) -> int:
    size = rng.choice([0, 2, 4, 4, 8, 8, 15, 16, 31, 32, 63])
    return of.wrap(rng.choice([1, 1, 1, -1]) * rng.choice([rng.randrange(1 << size) + 1, 1 << size, (1 << size) - 1]))


PROGRAM = """#include <culprit/culprit.h>
#include <cstdio>

{kernels}
struct trial {{
  void (*kernel)(const long*, long*);
  unsigned long operands[4];
}};
const trial trials[] = {{
{trials}}};

int main() {{
  long* memory = nullptr;
  cudaMallocManaged(&memory, 5 * sizeof(long));
  for (const trial& one : trials) {{
    for (int i = 0; i < 4; ++i) memory[i] = one.operands[i];
    try {{
      one.kernel<<<1, 1>>>(memory, memory + 4);
      cudaDeviceSynchronize();
      std::printf("%ld\\n", memory[4]);
    }} catch (const culprit::arithmetic_error& error) {{
      std::printf("%s\\n", error.cause().c_str());
    }}
  }}
}}
"""


def main() -> None:
    rng = random.Random(int(os.environ.get("PROPERTY_SEED", "1")))
    kernels, trials, expected = "", "", ""
    for number in range(80):
        types = rng.choices(rng.choice([TYPES, [UNSIGNED, UNSIGNED, INT], [UNSIGNED_LONG, INT]]), k=OPERANDS)
        node, target = make_node(rng, types, 3), rng.choice([*TYPES[1:7], None, None])
        variables = "".join(f"[[maybe_unused]] const {one.name} v{i} = in[{i}]; " for i, one in enumerate(types))
        use = f"const {target.name} result = {node.spell()}; *out = result;" if target else ""
        use = use or f"*out = long((char*)out + {node.spell()}); *(unsigned long*)out -= (unsigned long)out;"
        kernels += f"__global__ void k{number}(const long* in, long* out) {{ {variables}{use} }}\n"
        for _ in range(25):
            values = {f"v{i}": make_value(rng, one) for i, one in enumerate(types)}
            trials += f"{{k{number}, {{{', '.join(f'{UNSIGNED_LONG.wrap(v)}ul' for v in values.values())}}}}},\n"
            expected += outcome(node, values, target) + "\n"
    Path(sys.argv[1]).write_text(PROGRAM.format(kernels=kernels, trials=trials))
    Path(sys.argv[2]).write_text(expected)


if __name__ == "__main__":
    main()
