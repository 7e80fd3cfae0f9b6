"""What a run measured, as plain data, and its JSON and Markdown forms."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Table:
    title: str
    # Row label to column label to value. What was not measured is absent.
    rows: dict[str, dict[str, float]]

    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))


@dataclass
class Target:
    measure: str
    # None where it could not be measured, which is neither met nor missed.
    value: float | None
    limit: float
    at_least: bool = False

    def verdict(self) -> str:
        if self.value is None:
            return "NOT MEASURED"
        met = self.value >= self.limit if self.at_least else self.value <= self.limit
        return "met" if met else "MISSED"


@dataclass
class Section:
    machine: str = ""
    seconds: float = 0
    tables: dict[str, Table] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # Why it was not run, if it needs something that is not installed.
    skipped: str = ""


Results = dict[str, Section]


def ratio(value: float | None, base: float | None) -> float | None:
    return None if value is None or not base else value / base


def difference(value: float | None, base: float | None) -> float | None:
    return None if value is None or base is None else value - base


def complete(values: list[float | None]) -> list[float]:
    """All the values, or none if one is missing: a summary of the rest would flatter."""
    present = [value for value in values if value is not None]
    return present if len(present) == len(values) else []


def geometric_mean(values: list[float | None]) -> float | None:
    present = complete(values)
    return math.prod(present) ** (1 / len(present)) if present else None


def measured(row: dict[str, float | None]) -> dict[str, float]:
    return {column: value for column, value in row.items() if value is not None}


def save(results: Results, path: Path) -> None:
    data = {name: asdict(section) for name, section in results.items()}
    path.write_text(json.dumps(data, indent=1) + "\n")


def load(path: Path) -> Results:
    try:
        return {
            name: Section(
                data["machine"],
                data["seconds"],
                {key: Table(**table) for key, table in data["tables"].items()},
                [Target(**target) for target in data["targets"]],
                data["errors"],
                data.get("skipped", ""),
            )
            for name, data in json.loads(path.read_text()).items()
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a results file of this benchmark: {error!r}") from error


def format_number(value: float | None) -> str:
    if value is None:
        return "-"
    if value == round(value) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"


def markdown(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    ruled = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in ruled)


def format_section(name: str, section: Section) -> str:
    parts = [f"## {name} ({section.machine}; {section.seconds:.0f} s)"]
    for table in section.tables.values():
        columns = table.columns()
        body = [[label, *(format_number(row.get(column)) for column in columns)] for label, row in table.rows.items()]
        if columns:
            parts.append(f"{table.title}\n\n{markdown([['', *columns], *body])}")
    if section.skipped:
        parts.append(f"Skipped: {section.skipped}")
    parts += [f"ERROR: {error}" for error in section.errors]
    return "\n\n".join(parts) + "\n"


def format_targets(results: Results) -> str:
    lines = [["measure", "value", "target", "verdict"]]
    for name, section in results.items():
        for target in section.targets:
            bound = f"at {'least' if target.at_least else 'most'} {target.limit:g}"
            lines.append([target.measure, format_number(target.value), bound, target.verdict()])
        if section.skipped:
            lines.append([f"the section '{name}'", "-", "-", "SKIPPED"])
        if section.errors:
            lines.append([f"errors in the section '{name}'", str(len(section.errors)), "none", "FAILED"])
    return f"## targets\n\n{markdown(lines)}"
